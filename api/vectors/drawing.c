/* A case is drawn again until the ordinary reading of a call accepts it. */
#include "api/vectors/drawing.h"

#include "api/calls/setup.h"
#include "api/formats/json_tensor.h"
#include "api/request/arguments.h"
#include "api/vectors/choices.h"
#include "api/vectors/demands.h"
#include "api/vectors/options.h"
#include "api/vectors/scales.h"
#include "api/vectors/shapes.h"
#include "api/vectors/values.h"

#include <math.h>

/* The last attempts are plain, so that the last error is the request's own fault. */
enum { MOST_ATTEMPTS = 2000, PLAIN_ATTEMPTS = 200, WORK_PER_ATTEMPT = 1000000 };

/* How many multiply-adds a case should take at most. Some are larger, so that a wide range of sizes
 * is used to its end. The bound doubles every few attempts, since the request may allow no such
 * case. */
enum { SMALL_CASE = 1 << 17, LARGE_CASE = 1 << 23, CASES_PER_LARGE = 4, ATTEMPTS_PER_DOUBLING = 4 };

/* ---- One attempt ---- */

static bool check_smallness(const sketch *s, double most_work)
{
    const call *c = &s->call;
    double taps = c->info->family == UNPOOL ? 1 : call_taps(c);
    double work = (double)c->geometry.input_count + (double)c->geometry.output_count * taps;
    if (work <= most_work)
        return true;
    return FAIL(s->job, SP_VALUE_ERROR, NULL, "the case is too large");
}

static bool draw_arguments(sketch *s)
{
    if (!demands_read(s) || !shapes_draw_window(s))
        return false;
    if (!scales_draw(s) || !options_draw_words(s))
        return false;
    if (!sketch_read(s) || !options_draw_amounts(s))
        return false;
    if (!sketch_read(s) || !shapes_draw_input(s))
        return false;
    if (!sketch_describe(s) || !options_draw_output_size(s))
        return false;
    return sketch_describe(s) && demands_check(s);
}

/* The aims take turns, so that a short suite has them all. */
static aim aim_of_case(int64_t index)
{
    static const aim aims[] = {AIM_TYPICAL, AIM_TIES,     AIM_LARGE,   AIM_TYPICAL, AIM_NEGATIVE,
                               AIM_TIES,    AIM_EXTREMES, AIM_TYPICAL, AIM_GAIN};
    return aims[index % COUNT_OF(aims)];
}

typedef struct order {
    const recipe *recipe;
    dice dice;
    int64_t index;
    chooser chooser;
    bool needs_values;
} order;

static bool attempt_case(api_job *job, order *o, int attempt, call *c)
{
    const recipe *r = o->recipe;
    dice own = dice_fork(&o->dice, attempt);
    sketch s = {.job = job, .recipe = r, .dice = own, .aim = aim_of_case(o->index)};
    s.is_plain = attempt >= MOST_ATTEMPTS - PLAIN_ATTEMPTS;
    s.is_usual = dice_one_in(&s.dice, 8);
    call_begin(job, r->info, r->dialect, &s.call);
    o->chooser.dice = own;
    o->chooser.passed = 0;
    if (!job_charge_work(job, WORK_PER_ATTEMPT) ||
        !choices_draw(&o->chooser, &r->fields, &s.fields))
        return false;
    double most_work = o->index % CASES_PER_LARGE == CASES_PER_LARGE - 1 ? LARGE_CASE : SMALL_CASE;
    if (!draw_arguments(&s) ||
        !check_smallness(&s, ldexp(most_work, attempt / ATTEMPTS_PER_DOUBLING)))
        return false;
    if (o->needs_values && !(values_draw(&s) && sketch_describe(&s)))
        return false;
    *c = s.call;
    return true;
}

/* ---- All attempts ---- */

static bool may_retry(const api_job *job)
{
    int code = job->error.code;
    return job->arena->state == ARENA_OK && !job->stopped &&
           (code == SP_VALUE_ERROR || code == SP_TYPE_ERROR);
}

/* An error that no draw changes stands as it is. */
static bool give_up(api_job *job, const order *o, bool errors_differ)
{
    sp_error last = job->error;
    const chooser *c = &o->chooser;
    if (c->forced_name && (errors_differ || strcmp(last.field, c->forced_name) != 0))
        return FAIL(job, last.code, c->forced_name, "no case can have %s %s: %s", c->forced_name,
                    text_excerpt(job->arena, c->forced_text), last.message);
    if (errors_differ)
        return FAIL(job, last.code, last.field, "no case fits the request; for example, %s",
                    last.message);
    return false;
}

static bool draw_case(api_job *job, order *o, call *c)
{
    struct json_list *lists = job->lists; /* Those of an attempt go with its memory. */
    sp_error first = {0};
    bool errors_differ = false;
    o->chooser.job = job;
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        const arena before = *job->arena;
        job->lists = NULL;
        bool is_drawn = attempt_case(job, o, attempt, c);
        job->lists = lists;
        if (is_drawn || !may_retry(job))
            return is_drawn;
        first = attempt == 0 ? job->error : first;
        errors_differ |= strcmp(first.message, job->error.message) != 0;
        job_rewind(job, &before);
    }
    return give_up(job, o, errors_differ);
}

bool drawing_make_call(api_job *job, const recipe *r, uint64_t seed, int64_t index, call *c)
{
    order o = {r, dice_fork(&(dice){seed}, index), index, {.forced = -1}, true};
    return draw_case(job, &o, c);
}

/* ---- The recipe ---- */

/* Leaves the field with a tensor if it has values, and else with its members. */
static bool prepare_tensor(api_job *job, field *f)
{
    form *members = f->members;
    if (!members && text_starts(f->value, "{")) {
        if (!ALLOCATE(job, members, 1) || !json_tensor_read_members(job, f, members))
            return false;
    }
    bool has_values = !members || form_find(members, "data") || form_find(members, "b64");
    if (!has_values) {
        *f = (field){.name = f->name, .value = text_of(""), .members = members};
        return true;
    }
    tensor *t;
    if (!ALLOCATE(job, t, 1) || !json_tensor_read(job, f, t))
        return false;
    *f = (field){.name = f->name, .value = text_of(""), .binary = t};
    return true;
}

static bool is_tensor(const recipe *r, const field *f)
{
    const parameter *p = dialect_match_field(r->dialect, r->info->family, f);
    if (!p || f->binary || p->role == ROLE_FOOTPRINT)
        return false;
    bool is_list = text_starts(f->value, "[");
    if (p->kind == VALUE_NUMBERS)
        return is_list && !choices_are_in(f->value);
    return (p->kind == VALUE_TENSOR || p->kind == VALUE_FILTER) &&
           (is_list || f->members || text_starts(f->value, "{"));
}

/* A choice would give the cases different types, which no table in C could hold. */
static bool check_types(api_job *job, const form *fields)
{
    for (const field *f = fields->fields; f < fields->fields + fields->count; f++) {
        if (text_ends(text_of(f->name), "dtype") && !f->binary && choices_are_in(f->value))
            return refuse_value(job, f, "one type; make a suite for each");
        if (f->members && !check_types(job, f->members))
            return false;
    }
    return true;
}

/* Otherwise a mistyped alternative would only be drawn in vain, and the suite would lack it. */
static bool check_alternatives(api_job *job, const recipe *r)
{
    for (int forced = -1, count = 0; forced < count; forced++) {
        order o = {.recipe = r, .chooser = {.forced = forced}};
        call c;
        const arena before = *job->arena;
        if (!draw_case(job, &o, &c))
            return false;
        job_rewind(job, &before);
        count = o.chooser.passed;
    }
    return true;
}

bool drawing_prepare(api_job *job, recipe *r)
{
    for (field *f = r->fields.fields; f < r->fields.fields + r->fields.count; f++)
        if (is_tensor(r, f) && !prepare_tensor(job, f))
            return false;
    return check_types(job, &r->fields) && check_alternatives(job, r);
}
