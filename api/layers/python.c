#include "api/layers/python.h"

#include <ctype.h>

enum { MOST_BRACKETS = 16, MOST_LIST_DEPTH = 4, MOST_LIST_ITEMS = 16, WORK_PER_BYTE = 500 };

typedef struct scanner {
    api_job *job;
    const char *at, *end;
} scanner;

/* ---- Tokens ---- */

/* Passes white space, comments and the backslash that continues a line. */
static void skip_blanks(scanner *s)
{
    while (s->at < s->end) {
        bool continues = *s->at == '\\' && s->at + 1 < s->end && is_space(s->at[1]);
        if (*s->at == '#') {
            const char *newline = memchr(s->at, '\n', (size_t)(s->end - s->at));
            s->at = newline ? newline : s->end;
        } else if (is_space(*s->at) || continues) {
            s->at++;
        } else {
            return;
        }
    }
}

/* Returns the first character of the next token, or NUL at the end. */
static char peek(scanner *s)
{
    skip_blanks(s);
    if (s->at == s->end)
        return '\0';
    return *s->at;
}

static bool take(scanner *s, char expected)
{
    if (peek(s) != expected)
        return false;
    s->at++;
    return true;
}

static bool is_one_of(char c, const char *set)
{
    return c && strchr(set, c);
}

/* Takes a run of letters, digits, underscores and dots, which may be empty. */
static text take_word(scanner *s)
{
    skip_blanks(s);
    const char *start = s->at;
    while (s->at < s->end && (isalnum((unsigned char)*s->at) || is_one_of(*s->at, "_.")))
        s->at++;
    return text_between(start, s->at);
}

static bool is_name(text word)
{
    return word.size > 0 && !is_digit(word.data[0]) && word.data[0] != '.';
}

/* Takes = but not ==. */
static bool take_equals_sign(scanner *s)
{
    return take(s, '=') && (s->at == s->end || *s->at != '=');
}

static bool refuse(scanner *s, const char *expected)
{
    arena *a = s->job->arena;
    const char *found = "the end";
    if (peek(s))
        found = text_format(a, "'%s'", text_excerpt(a, text_between(s->at, s->end)));
    return FAIL(s->job, SP_VALUE_ERROR, "layer",
                "layer must be one call, such as nn.Conv2d(3, 64, 7): expected %s, found %s",
                expected, found);
}

/* Passes the string whose quote is next. Returns false if it has no end. */
static bool skip_string(scanner *s)
{
    char quote = *s->at++;
    while (s->at < s->end && *s->at != quote)
        s->at += *s->at == '\\' && s->at + 1 < s->end ? 2 : 1;
    if (s->at == s->end)
        return false;
    s->at++;
    return true;
}

/* ---- Literals ----
 * Each function returns JSON, or NULL if what is next is not its kind of literal. */

static const char *read_literal(scanner *s, int depth);

/* No argument that samepad reads needs an escape, or a character outside ASCII. */
static const char *read_quoted(scanner *s)
{
    const char *start = s->at + 1;
    if (!skip_string(s))
        return NULL;
    for (const char *c = start; c < s->at - 1; c++)
        if (*c < ' ' || *c > '~' || is_one_of(*c, "\"\\"))
            return NULL;
    return text_format(s->job->arena, "\"%.*s\"", (int)(s->at - 1 - start), start);
}

static const char *read_list(scanner *s, int depth)
{
    char closer = *s->at++ == '(' ? ')' : ']';
    const char *items = "";
    for (int count = 0; !take(s, closer); count++) {
        const char *item = count < MOST_LIST_ITEMS ? read_literal(s, depth + 1) : NULL;
        if (!item)
            return NULL;
        if (count == 0 && closer == ')' && take(s, ')'))
            return item; /* (3) is 3, and (3,) is a tuple. */
        if (!take(s, ',') && peek(s) != closer)
            return NULL;
        items = text_format(s->job->arena, "%s%s%s", items, count ? ", " : "", item);
    }
    return text_format(s->job->arena, "[%s]", items);
}

static text take_digits(scanner *s)
{
    const char *start = s->at;
    while (s->at < s->end && is_digit(*s->at))
        s->at++;
    return text_between(start, s->at);
}

/* Python allows .5 and 5. as well, and JSON does not. */
static const char *read_decimal(scanner *s, bool negative)
{
    text whole = take_digits(s), fraction = text_of("");
    if (s->at < s->end && *s->at == '.') {
        s->at++;
        fraction = take_digits(s);
    }
    const char *exponent = s->at;
    if (s->at < s->end && is_one_of(*s->at, "eE")) {
        s->at += s->at + 1 < s->end && is_one_of(s->at[1], "+-") ? 2 : 1;
        if (take_digits(s).size == 0)
            return NULL;
    }
    if (whole.size + fraction.size == 0 || (whole.size > 1 && whole.data[0] == '0'))
        return NULL;
    return text_format(s->job->arena, "%s%s%.*s%s%.*s%.*s", negative ? "-" : "",
                       whole.size ? "" : "0", (int)whole.size, whole.data, fraction.size ? "." : "",
                       (int)fraction.size, fraction.data, (int)(s->at - exponent), exponent);
}

/* Python has no literal for infinity, so its usual spellings count as one. */
static const char *read_infinity(scanner *s, text word, bool negative)
{
    static const char *const names[] = {"inf", "math.inf", "np.inf", "numpy.inf", "torch.inf"};
    bool found = false;
    for (int i = 0; i < COUNT_OF(names); i++)
        found |= text_is(word, names[i]);
    if (text_is(word, "float") && take(s, '(') && is_one_of(peek(s), "'\"")) {
        const char *quoted = read_quoted(s);
        if (!quoted || !take(s, ')'))
            return NULL;
        bool has_minus = strcmp(quoted, "\"-inf\"") == 0;
        found = has_minus || strcmp(quoted, "\"inf\"") == 0;
        negative ^= has_minus;
    }
    if (!found)
        return NULL;
    return negative ? "\"-Infinity\"" : "\"Infinity\"";
}

static const char *read_literal(scanner *s, int depth)
{
    static const char *const constants[][2] = {
        {"True", "true"}, {"False", "false"}, {"None", "null"}};
    if (is_one_of(peek(s), "(["))
        return depth < MOST_LIST_DEPTH ? read_list(s, depth) : NULL;
    if (is_one_of(peek(s), "'\""))
        return read_quoted(s);
    bool negative = take(s, '-');
    if (is_digit(peek(s)) || peek(s) == '.')
        return read_decimal(s, negative);
    text word = take_word(s);
    for (int i = 0; i < COUNT_OF(constants) && !negative; i++)
        if (text_is(word, constants[i][0]))
            return constants[i][1];
    return read_infinity(s, word, negative);
}

/* ---- Arguments ---- */

/* Takes any expression, up to the comma or the bracket that ends it. */
static bool take_expression(scanner *s, text *source_out)
{
    static const char openers[] = "([{", closers[] = ")]}";
    char awaited[MOST_BRACKETS];
    int depth = 0;
    skip_blanks(s);
    const char *start = s->at, *end = s->at;
    for (char c; (c = peek(s)) && (depth > 0 || !is_one_of(c, ",)]}")); end = s->at) {
        if (is_one_of(c, "'\"")) {
            if (!skip_string(s))
                return refuse(s, "a closing quote");
            continue;
        }
        if (is_one_of(c, openers)) {
            if (depth == MOST_BRACKETS)
                return refuse(s, "at most 16 levels of brackets");
            awaited[depth++] = closers[strchr(openers, c) - openers];
        } else if (depth > 0 && c == awaited[depth - 1]) {
            depth--;
        } else if (is_one_of(c, closers)) {
            break;
        }
        s->at++;
    }
    if (depth > 0)
        return refuse(s, text_format(s->job->arena, "'%c'", awaited[depth - 1]));
    *source_out = text_between(start, end);
    return source_out->size > 0 || refuse(s, "a value");
}

static bool read_argument(scanner *s, python_argument *argument)
{
    arena *a = s->job->arena;
    *argument = (python_argument){0};
    scanner ahead = *s;
    text word = take_word(&ahead);
    if (is_name(word) && take_equals_sign(&ahead)) {
        argument->keyword = text_copy(a, word);
        *s = ahead;
    }
    if (!take_expression(s, &argument->source))
        return false;

    const scanner value = {s->job, argument->source.data, text_end(argument->source)};
    ahead = value;
    const char *json = read_literal(&ahead, 0);
    argument->json = ahead.at == ahead.end ? json : NULL;
    ahead = value;
    word = take_word(&ahead);
    if (!argument->json && is_name(word) && ahead.at == ahead.end)
        argument->name = text_copy(a, word);
    return true;
}

/* Reads up to a closing parenthesis or the end. */
static bool read_arguments(scanner *s, python_arguments *list)
{
    python_argument items[PYTHON_MOST_ARGUMENTS];
    int count = 0;
    while (peek(s) && peek(s) != ')') {
        if (count == PYTHON_MOST_ARGUMENTS)
            return refuse(s, "at most 48 arguments");
        if (!read_argument(s, &items[count++]))
            return false;
        if (!take(s, ','))
            break;
    }
    list->count = count;
    if (!ALLOCATE(s->job, list->items, count + 1))
        return false;
    memcpy(list->items, items, (size_t)count * sizeof *items);
    return true;
}

static bool read_parentheses(scanner *s, python_arguments *list)
{
    if (!take(s, '('))
        return refuse(s, "'('");
    if (!read_arguments(s, list))
        return false;
    return take(s, ')') || refuse(s, "')'");
}

bool python_read_arguments(api_job *job, text list, python_arguments *arguments_out)
{
    return read_arguments(&(scanner){job, list.data, text_end(list)}, arguments_out);
}

/* ---- The line ---- */

/* Takes `(conv1):`, as print(model) has it. */
static void take_printed_label(scanner *s, python_call *call)
{
    scanner ahead = *s;
    if (!take(&ahead, '('))
        return;
    text label = take_word(&ahead);
    if (!take(&ahead, ')') || !take(&ahead, ':'))
        return;
    call->label = text_copy(s->job->arena, label);
    *s = ahead;
}

/* Takes `return`, `self.conv1 =` or `y, indices =`. */
static void take_statement(scanner *s, python_call *call)
{
    static const char self[] = "self.";
    scanner ahead = *s;
    text first = take_word(&ahead);
    if (text_is(first, "return")) {
        *s = ahead;
        return;
    }
    text second = take(&ahead, ',') ? take_word(&ahead) : text_of("");
    if (!is_name(first) || !take_equals_sign(&ahead))
        return;
    call->target = text_copy(s->job->arena, first);
    call->second_target = second.size ? text_copy(s->job->arena, second) : NULL;
    if (text_starts(text_of(call->target), self))
        call->label = call->target + strlen(self);
    *s = ahead;
}

/* Takes `model.add(` or `layers.append(`, if another call follows. */
static bool take_wrapper(scanner *s)
{
    scanner ahead = *s;
    const char *method = strrchr(text_copy(s->job->arena, take_word(&ahead)), '.');
    if (!method || (strcmp(method, ".add") != 0 && strcmp(method, ".append") != 0))
        return false;
    if (!take(&ahead, '('))
        return false;
    scanner inner = ahead;
    if (!is_name(take_word(&inner)) || peek(&inner) != '(')
        return false;
    *s = ahead;
    return true;
}

bool python_read_call(api_job *job, text line, python_call *call_out)
{
    if (line.size > PYTHON_LONGEST_LINE)
        return FAIL(job, SP_TOO_LARGE, "layer", "layer may have at most %d bytes, got %zu",
                    PYTHON_LONGEST_LINE, line.size);
    if (!job_charge_work(job, (double)line.size * WORK_PER_BYTE))
        return false;
    scanner s = {job, line.data, text_end(line)};
    *call_out = (python_call){0};
    take_printed_label(&s, call_out);
    take_statement(&s, call_out);
    bool is_wrapped = take_wrapper(&s);

    scanner start = s;
    text callee = take_word(&s);
    if (!is_name(callee))
        return refuse(&start, "the name of a layer or a function");
    call_out->callee = text_copy(job->arena, callee);
    if (!read_parentheses(&s, &call_out->arguments))
        return false;
    if (peek(&s) == '(' && !read_parentheses(&s, &call_out->applied))
        return false;
    if (is_wrapped && !take(&s, ')'))
        return refuse(&s, "')'");
    if (!take(&s, ','))
        take(&s, ';');
    return !peek(&s) || refuse(&s, "the end");
}
