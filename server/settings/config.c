/* Reads each setting from its flag, its environment variable or its default, all by one table. */
#include "server/settings/config.h"

#include "api/base/spelling.h"
#include "server/settings/resources.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

/* Above the longest default of the cloud balancers, which is 600 seconds. */
#define DEFAULT_IDLE_TIMEOUT 620

typedef enum value_kind { TEXT, LIST, COUNT, SIZE, REAL, SWITCH, ACTION } value_kind;

static const struct flag {
    const char *name, *value_name;
    value_kind kind;
    size_t offset;
    double least, most;
    const char *preset; /* the default, if it is the same on every machine */
    const char *help;
} flags[] = {
#define AT(member) offsetof(config, member)
    {"host", "ADDRESS", TEXT, AT(host), 0, 0, "127.0.0.1",
     "listen here; 0.0.0.0 or :: for everywhere"},
    {"port", "N", COUNT, AT(port), 0, 65535, "8080", "listen on this port; 0 picks a free one"},
    {"threads", "N", COUNT, AT(threads), 1, 1024, NULL,
     "compute on this many cores (the CPU limit)"},
    {"models", "DIR", TEXT, AT(models), 0, 0, NULL, "serve the model folders in here too"},
    {"max-body", "SIZE", SIZE, AT(max_body), 1, 0x1p50, "2G",
     "largest request body, also once inflated"},
    {"max-tensor", "SIZE", SIZE, AT(max_tensor), 1, 0x1p50, "2G",
     "largest input, padded input or output"},
    {"max-work", "N", REAL, AT(max_work), 1, 1e30, "2e12",
     "most work per request, in multiply-adds"},
    {"deadline", "SECONDS", REAL, AT(deadline), 1e-3, 1e6, "60",
     "longest a request may queue and compute"},
    {"memory", "SIZE", SIZE, AT(memory), 0x1p20, 0x1p50, NULL,
     "budget for all requests (half the memory limit)"},
    {"max-connections", "N", COUNT, AT(max_connections), 1, 1e6, NULL,
     "open connections (4096, fewer with little memory)"},
    {"timeout", "SECONDS", REAL, AT(timeout), 0.1, 1e6, "30", "patience with a slow client"},
    {"idle-timeout", "SECONDS", REAL, AT(idle_timeout), 0.1, 1e6, NULL,
     "keep a connection between requests (620)"},
    {"drain-delay", "SECONDS", REAL, AT(drain_delay), 0, 1e6, "0",
     "keep serving this long after SIGTERM"},
    {"cors-origin", "ORIGIN", LIST, AT(cors_origins), 0, 0, NULL,
     "also allow pages from here, or *; repeatable"},
    {"api-key-file", "FILE", TEXT, AT(api_key_file), 0, 0, NULL,
     "require the key in this file as a bearer token"},
    {"tls-cert", "FILE", TEXT, AT(tls_cert), 0, 0, NULL,
     "serve HTTPS with this PEM certificate chain"},
    {"tls-key", "FILE", TEXT, AT(tls_key), 0, 0, NULL, "and this PEM private key"},
    {"access-log", "", SWITCH, AT(access_log), 0, 0, NULL,
     "write a line of JSON per request to stdout"},
    {"check-health", "", ACTION, AT(check_health), 0, 0, NULL,
     "ask a running server's /healthz; exit 0 or 1"},
    {"flags-of", "PID", COUNT, AT(flags_of), 1, INT_MAX, NULL,
     "with --check-health, use that server's flags"},
    {"version", "", ACTION, AT(version), 0, 0, NULL, "print the version and instruction set"},
    {"help", "", ACTION, AT(help), 0, 0, NULL, "print this"},
#undef AT
};

/* Whether the flag needs no value after it. */
static bool is_boolean(const struct flag *f)
{
    return f->kind == SWITCH || f->kind == ACTION;
}

void config_print_help(void)
{
    for (const struct flag *f = flags; f < flags + COUNT_OF(flags); f++)
        printf("  --%s %-*s %s%s%s%s\n", f->name, 21 - (int)strlen(f->name), f->value_name, f->help,
               f->preset ? " (" : "", f->preset ? f->preset : "", f->preset ? ")" : "");
    puts("\nA SIZE is in bytes, or ends in K, M or G (powers of 1024).\n"
         "Each setting has a variable too: SAMEPAD_MAX_BODY for --max-body. A flag overrides it.\n"
         "PORT sets the port if neither --port nor SAMEPAD_PORT does.\n"
         "SAMEPAD_API_KEY holds a key itself. SAMEPAD_ISA forces avx2 or baseline kernels.");
}

/* NaN if `value` is not a number, with a unit if `sized`. */
static double parse_number(const char *value, bool sized)
{
    static const char units[] = "KMGT";
    char *rest;
    double number = strtod(value, &rest);
    if (rest == value)
        return NAN;
    const char *unit = sized && *rest ? strchr(units, toupper((unsigned char)*rest)) : NULL;
    if (!unit)
        return *rest ? NAN : number;
    bool ends = !rest[1] || strcasecmp(rest + 1, "B") == 0 || strcasecmp(rest + 1, "i") == 0 ||
                strcasecmp(rest + 1, "iB") == 0;
    return ends ? floor(ldexp(number, 10 * (int)(unit - units + 1))) : NAN;
}

static bool append(const char **list, const char *value, sp_error *error)
{
    char *joined;
    if (asprintf(&joined, "%s,%s", *list ? *list : "", value) < 0)
        return sp_fail(error, SP_NO_MEMORY, NULL, "out of memory");
    free((void *)*list);
    *list = joined;
    return true;
}

/* `source` is how the user named the setting. */
static bool set(config *c, const struct flag *f, const char *source, const char *value,
                sp_error *error)
{
    void *member = (char *)c + f->offset;
    if (f->kind == TEXT) {
        *(const char **)member = value;
        return true;
    }
    if (f->kind == LIST)
        return append(member, value, error);
    if (is_boolean(f)) {
        *(bool *)member = strcmp(value, "1") == 0 || strcasecmp(value, "true") == 0;
        if (*(bool *)member || strcmp(value, "0") == 0 || strcasecmp(value, "false") == 0)
            return true;
        return sp_fail(error, SP_VALUE_ERROR, NULL, "%s must be 1 or 0, got \"%s\"", source, value);
    }
    double number = parse_number(value, f->kind == SIZE);
    if (!(number >= f->least && number <= f->most) || (f->kind != REAL && number != floor(number)))
        return sp_fail(error, SP_VALUE_ERROR, NULL, "%s must be %s from %.16g to %.16g, got \"%s\"",
                       source,
                       f->kind == SIZE    ? "a size such as 64M, in bytes"
                       : f->kind == COUNT ? "a whole number"
                                          : "a number",
                       f->least, f->most, value);
    if (f->kind == REAL)
        *(double *)member = number;
    else
        *(int64_t *)member = (int64_t)number;
    return true;
}

static bool has_variable(const struct flag *f)
{
    return f->kind != ACTION && f->offset != offsetof(config, flags_of);
}

/* Kubernetes and Docker's links set NAME_PORT to a URL for each service called NAME. */
static bool is_port_setting(const char *value)
{
    return value && *value && !text_starts(text_of(value), "tcp://");
}

static bool read_variable(config *c, const struct flag *f, sp_error *error)
{
    char name[64];
    snprintf(name, sizeof name, "SAMEPAD_%s", f->name);
    for (char *letter = name; *letter; letter++)
        *letter = (char)(*letter == '-' ? '_' : toupper((unsigned char)*letter));
    const char *value = has_variable(f) ? getenv(name) : NULL;
    if (f->offset == offsetof(config, port) && !is_port_setting(value)) {
        strcpy(name, "PORT"); /* as Cloud Run and Heroku set it */
        value = is_port_setting(getenv(name)) ? getenv(name) : NULL;
    }
    if (!value || !*value)
        return true;
    return set(c, f, name, value, error);
}

static const struct flag *find_flag(const char *argument, sp_error *error)
{
    text name = text_of(strcmp(argument, "-h") == 0 ? "help" : argument + strspn(argument, "-"));
    spelling guess = {.typed = text_split(&name, '=')};
    for (const struct flag *f = flags; f < flags + COUNT_OF(flags); f++) {
        if (argument[0] == '-' && text_is(guess.typed, f->name))
            return f;
        spelling_offer(&guess, f->name);
    }
    if (argument[0] != '-' && !guess.nearest)
        sp_fail(error, SP_VALUE_ERROR, NULL, "\"%s\" is not a flag; a verb comes before all flags",
                argument);
    else
        sp_fail(error, SP_VALUE_ERROR, NULL, "there is no flag %s; try --%s", argument,
                guess.nearest ? guess.nearest : "help");
    return NULL;
}

static bool read_flags(config *c, int argc, char **argv, bool given[], sp_error *error)
{
    bool has_verb = argc > 1 && strcmp(argv[1], "serve") == 0;
    for (int i = has_verb ? 2 : 1; i < argc; i++) {
        const struct flag *f = find_flag(argv[i], error);
        if (!f)
            return false;
        char source[64];
        snprintf(source, sizeof source, "--%s", f->name);
        const char *equals = strchr(argv[i], '=');
        const char *value = "1";
        if (equals)
            value = equals + 1;
        else if (!is_boolean(f))
            value = argv[++i];
        if (!value)
            return sp_fail(error, SP_VALUE_ERROR, NULL, "%s needs a value", source);
        if (!set(c, f, source, value, error))
            return false;
        given[f - flags] = true;
    }
    return true;
}

/* Reads the arguments that follow this program's name on another process's command line. An init
 * such as Docker's has them there too. A process that does not name this program has none. */
static bool borrow_flags(config *c, bool given[], sp_error *error)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/cmdline", (int)c->flags_of);
    FILE *file = fopen(path, "re");
    if (!file)
        return sp_fail(error, SP_VALUE_ERROR, NULL, "%s: %s", path, strerror(errno));
    size_t capacity = 0;
    ssize_t got = getdelim(&c->borrowed_flags, &capacity, 0xFF, file); /* a byte that UTF-8 lacks */
    fclose(file);
    size_t size = got > 0 ? (size_t)got : 0;

    char **argv = calloc(size + 1, sizeof *argv);
    if (!argv)
        return sp_fail(error, SP_NO_MEMORY, NULL, "out of memory");
    int argc = 0;
    for (size_t at = 0; at < size; at += strlen(c->borrowed_flags + at) + 1) {
        char *argument = c->borrowed_flags + at;
        if (argc > 0 || strcmp(basename(argument), program_invocation_short_name) == 0)
            argv[argc++] = argument;
    }
    bool read = read_flags(c, argc, argv, given, error);
    free(argv);
    return read;
}

static bool check_isa(sp_error *error)
{
    const char *forced = getenv("SAMEPAD_ISA");
    if (!forced || !*forced)
        return true;
    for (sp_isa isa = SP_ISA_BASELINE; isa < SP_ISA_COUNT; isa++)
        if (strcasecmp(forced, sp_isa_name(isa)) == 0)
            return true;
    return sp_fail(
        error, SP_VALUE_ERROR, NULL,
        "SAMEPAD_ISA must be baseline, avx2, avx512, avxvnni, avx512vnni or armdot, got \"%s\"",
        forced);
}

bool config_read(config *c, int argc, char **argv, sp_error *error)
{
    /* A connection holds about 80 kB outside the budget: let them have a sixth of the memory. */
    int64_t memory = resources_memory(""), connections = memory / (512 << 10);
    *c = (config){.threads = resources_cores(""),
                  .memory = memory / 2,
                  .max_connections = connections < 4096 ? connections : 4096};
    bool given[COUNT_OF(flags)] = {0};
    if (!read_flags(c, argc, argv, given, error))
        return false;
    if (c->flags_of && !c->check_health)
        return sp_fail(error, SP_VALUE_ERROR, NULL, "--flags-of goes with --check-health");
    if (c->flags_of && !borrow_flags(c, given, error))
        return false;
    for (const struct flag *f = flags; f < flags + COUNT_OF(flags); f++) {
        if (given[f - flags])
            continue;
        if (f->preset && !set(c, f, f->name, f->preset, error))
            return false;
        if (!read_variable(c, f, error))
            return false;
    }
    if (c->idle_timeout == 0)
        c->idle_timeout = fmax(DEFAULT_IDLE_TIMEOUT, c->timeout);
    if (!c->tls_cert != !c->tls_key)
        return sp_fail(error, SP_VALUE_ERROR, NULL, "--tls-cert and --tls-key go together");
    return check_isa(error);
}

bool config_is_command_setting(text name)
{
    static const char *const names[] = {"threads",  "models",     "memory",
                                        "max-body", "max-tensor", "max-work"};
    for (int i = 0; i < COUNT_OF(names); i++)
        if (text_is(name, names[i]))
            return true;
    return false;
}

bool config_read_for_command(config *c, int argc, char **argv, sp_error *error)
{
    int64_t memory = resources_memory("");
    *c = (config){.threads = resources_cores(""),
                  .memory = memory,
                  .max_body = memory,
                  .max_tensor = memory,
                  .max_work = INFINITY};
    bool given[COUNT_OF(flags)] = {0};
    if (!read_flags(c, argc, argv, given, error))
        return false;
    for (const struct flag *f = flags; f < flags + COUNT_OF(flags); f++) {
        bool is_open = !given[f - flags] && config_is_command_setting(text_of(f->name));
        if (is_open && !read_variable(c, f, error))
            return false;
    }
    return check_isa(error);
}

void config_free(config *c)
{
    free((void *)c->cors_origins);
    free(c->borrowed_flags);
}
