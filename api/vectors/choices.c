#include "api/vectors/choices.h"

#include "api/base/numbers.h"
#include "api/base/writer.h"
#include "api/formats/typed.h"
#include "api/request/arguments.h"

#include <math.h>

/* A longer value is a list of numbers, and is not searched. */
enum { LONGEST_CHOICE = 4096 };

static const char *find_dots(text t)
{
    return memmem(t.data, t.size, "..", 2);
}

bool choices_are_in(text t)
{
    return t.size > 0 && t.size <= LONGEST_CHOICE && (memchr(t.data, '|', t.size) || find_dots(t));
}

/* ---- Ranges ---- */

typedef struct range {
    bool is_whole;
    double low, high, step;
} range;

static bool parse_end(text t, double *value_out, bool *is_whole)
{
    const char *at = t.data;
    sp_scalar value;
    if (number_read(&at, text_end(t), SP_FLOAT64, &value) != NUMBER_OK || at != text_end(t))
        return false;
    *value_out = value.f;
    *is_whole &= !memchr(t.data, '.', t.size) && value.f == floor(value.f);
    return fabs(value.f) < 0x1p52;
}

static bool parse_range(text t, range *r)
{
    const char *dots = find_dots(t);
    text step = text_between(dots + 2, text_end(t)), high = text_split(&step, ':');
    *r = (range){.is_whole = true, .step = 1};
    if (!parse_end(text_between(t.data, dots), &r->low, &r->is_whole))
        return false;
    if (!parse_end(high, &r->high, &r->is_whole) || r->low > r->high)
        return false;
    if (text_end(high) == text_end(t))
        return true;
    return parse_end(step, &r->step, &r->is_whole) && r->is_whole && r->step >= 1;
}

/* The ends are edges. Between them a size is as likely to have few digits as many. */
static int64_t draw_steps(dice *d, int64_t most, bool is_size)
{
    if (most > 2 && dice_one_in(d, 4))
        return dice_one_in(d, 2) ? 0 : most;
    if (is_size && most > 8) {
        int64_t bits = dice_between(d, 3, 64 - __builtin_clzll((uint64_t)most));
        most = most >> bits ? (INT64_C(1) << bits) - 1 : most;
    }
    return dice_between(d, 0, most);
}

static void write_from_range(dice *d, const range *r, writer *w)
{
    if (!r->is_whole) {
        sp_scalar value = {.f = dice_real(d, r->low, r->high)};
        writer_puts(w, number_text(w->arena, SP_FLOAT64, value));
        return;
    }
    int64_t low = (int64_t)r->low, step = (int64_t)r->step;
    writer_printf(w, "%" PRId64,
                  low + step * draw_steps(d, ((int64_t)r->high - low) / step, low >= 0));
}

/* ---- Alternatives ---- */

static bool check_alternative(api_job *job, const field *f, text alternative)
{
    if (alternative.size == 0)
        return refuse_value(job, f, "a list such as 1|3|5, with a value on both sides of each |");
    if (find_dots(alternative) && !parse_range(alternative, &(range){0}))
        return refuse_value(job, f, "a range from low to high, such as 1..4, 8..64:8 or 0.5..2.0");
    return true;
}

static bool draw_choice(chooser *c, dice *d, const field *f, text choice, writer *w)
{
    text alternatives[MOST_ALTERNATIVES];
    int count = 0;
    for (text rest = choice; count == 0 || text_end(alternatives[count - 1]) < text_end(choice);) {
        if (c->passed + count == MOST_ALTERNATIVES)
            return FAIL(c->job, SP_TOO_LARGE, f->name,
                        "a request can list at most %d alternatives; a range takes one",
                        MOST_ALTERNATIVES);
        alternatives[count] = text_split(&rest, '|');
        if (!check_alternative(c->job, f, text_trim(alternatives[count++])))
            return false;
    }
    text taken = text_trim(alternatives[dice_between(d, 0, count - 1)]);
    if (c->forced >= c->passed && c->forced < c->passed + count) {
        taken = c->forced_text = text_trim(alternatives[c->forced - c->passed]);
        c->forced_name = f->owner ? f->owner : f->name;
    }
    c->passed += count;

    range r;
    if (find_dots(taken) && parse_range(taken, &r))
        write_from_range(d, &r, w);
    else if (typed_to_json(c->job, taken, &taken))
        writer_put(w, taken);
    else
        return false;
    return true;
}

/* ---- Fields ---- */

/* Each field has dice of its own, so that the order of a request's fields changes nothing. */
static dice dice_for(const chooser *c, const field *f)
{
    dice d = c->dice;
    for (const char *at = f->owner ? f->owner : ""; *at; at++)
        d = dice_fork(&d, (unsigned char)*at);
    for (size_t i = 0; f->name[i] && i < LONGEST_CHOICE; i++)
        d = dice_fork(&d, (unsigned char)f->name[i]);
    return d;
}

/* Returns the item that `rest` begins with. It is empty at a bracket or a comma. */
static text next_item(text rest)
{
    size_t size = 0;
    while (size < rest.size && !strchr("[],", rest.data[size]))
        size++;
    return (text){rest.data, size};
}

/* A choice is an item of a list at any depth, or the whole value. It may be in quotes. */
static bool draw_value(chooser *c, field *f)
{
    if (f->binary || !choices_are_in(f->value) || text_starts(f->value, "{"))
        return true;
    dice d = dice_for(c, f);
    writer w = {.arena = c->job->arena};
    for (text rest = f->value; rest.size > 0;) {
        text item = next_item(rest);
        item.size += item.size == 0;
        rest = text_between(text_end(item), text_end(rest));
        text choice = text_trim(item);
        if (choice.size > 2 && text_starts(choice, "\"") && text_ends(choice, "\""))
            choice = field_unquoted(&(field){.value = choice});
        if (!choices_are_in(choice))
            writer_put(&w, item);
        else if (!draw_choice(c, &d, f, choice, &w))
            return false;
    }
    f->value = writer_join(&w);
    f->origin = f->value.data;
    return true;
}

bool choices_draw(chooser *c, const form *given, form *drawn_out)
{
    *drawn_out = (form){0};
    for (const field *each = given->fields; each < given->fields + given->count; each++) {
        field drawn = *each;
        if (strcmp(each->name, "name") != 0 && !draw_value(c, &drawn))
            return false;
        if (each->members && !ALLOCATE(c->job, drawn.members, 1))
            return false;
        if (each->members && !choices_draw(c, each->members, drawn.members))
            return false;
        if (!form_add(c->job, drawn_out, drawn))
            return false;
    }
    return true;
}
