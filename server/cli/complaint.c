#include "server/cli/complaint.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

/* A message may quote a file, whose control characters a terminal would obey. */
__attribute__((format(printf, 1, 2))) static void print_line(const char *pattern, ...)
{
    char line[2048];
    va_list arguments;
    va_start(arguments, pattern);
    vsnprintf(line, sizeof line, pattern, arguments);
    va_end(arguments);
    for (unsigned char *c = (unsigned char *)line; *c; c++) {
        bool is_c1_control = c[0] == 0xc2 && c[1] >= 0x80 && c[1] <= 0x9f; /* in UTF-8 */
        if (is_c1_control)
            c[0] = c[1] = ' ';
        else if (*c < ' ' || *c == 0x7f)
            *c = ' ';
    }
    fprintf(stderr, "samepad: %s\n", line);
}

static bool starts_with_word(const char *message, const char *word)
{
    return text_starts(text_of(message), word) && strchr(" .", message[strlen(word)]);
}

static void blame_flag(const sp_error *error, const command_flag *flag)
{
    const char *message = error->message;
    bool lacks_value = !flag->value && error->code == SP_TYPE_ERROR;
    if (lacks_value)
        print_line("%s needs a value", flag->typed);
    else if (strcmp(flag->name, "input_shape") == 0)
        print_line("%s is written --input.shape", flag->typed);
    else if (flag->value && flag->value[0] == '@')
        print_line("%s %s: %s", flag->typed, flag->value, message);
    else if (flag->value && access(flag->value, R_OK) == 0)
        print_line("%s; to read that file, write %s @%s", message, flag->typed, flag->value);
    else if (starts_with_word(message, flag->name))
        print_line("%s%s", flag->typed, message + strlen(flag->name));
    else if (starts_with_word(message, error->field))
        print_line("--%s", message);
    else
        print_line("%s: %s", flag->typed, message);
}

void complaint_print(const sp_error *error, const command *c, const command_request *r)
{
    const char *name = error->field, *message = error->message;
    const command_flag *flag = command_find_flag(c, name);
    bool is_subject =
        r->is_model ? strcmp(name, "model") == 0 : form_find(&r->file_members, name) != NULL;
    bool is_in_file = r->file && (!r->route || is_subject);
    bool is_missing = *name && strstr(message, " needs ") && !(r->code && strstr(r->code, name));
    if (flag)
        blame_flag(error, flag);
    else if (is_in_file)
        print_line("%s: %s", r->file, message);
    else if (c->output && strcmp(name, "format") == 0)
        print_line("-o %s: %s", c->output, message);
    else if (is_missing && strcmp(name, "layer") != 0)
        print_line("%s (--%s)", message, name);
    else
        print_line("%s", message);
}
