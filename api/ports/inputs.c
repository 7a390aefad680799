#include "api/ports/inputs.h"

#include "api/formats/json_tensor.h"
#include "api/formats/random.h"
#include "api/models/request.h"
#include "api/ports/reading.h"
#include "api/request/arguments.h"

#include <math.h>

/* A size that no model fixes. It is the usual one of photographs, and a multiple of 32. */
enum { USUAL_SIZE = 224 };

enum { WORK_PER_DRAWN_NUMBER = 2000 };

bool inputs_read_model(api_job *job, const pipeline *stored, form *body, const pipeline **p_out)
{
    pipeline *own;
    *p_out = stored;
    if (stored || form_find(body, "steps") || !form_find(body, "model"))
        return true;
    if (!ALLOCATE(job, own, 1))
        return false;
    *p_out = own;
    return request_read_model(job, body, own);
}

/* ---- The inputs of two models ---- */

static int find_input(const pipeline *p, const char *name)
{
    for (int i = 0; i < p->input_count; i++)
        if (strcmp(p->inputs[i].name, name) == 0)
            return i;
    return -1;
}

/* Inputs pair by name, and else by place. Returns -1 if `to` has none for this input of `from`. */
static int counterpart(const pipeline *from, int index, const pipeline *to)
{
    int named = find_input(to, from->inputs[index].name);
    if (named >= 0)
        return named;
    bool is_free = index < to->input_count && find_input(from, to->inputs[index].name) < 0;
    return is_free ? index : -1;
}

static bool fits(const tensor *t, const tensor *declared)
{
    bool same = t->rank == declared->rank;
    for (int i = 0; i < t->rank && same; i++)
        same = t->shape[i] == declared->shape[i] || t->shape[i] == SP_ANY_SIZE ||
               declared->shape[i] == SP_ANY_SIZE;
    return same;
}

static bool has_channels_last(const tensor *t)
{
    return text_ends(text_of(t->layout), "C");
}

/* The layouts decide if they are known and the sizes allow it. Returns ARRANGEMENT_COUNT if the
 * sizes allow none. */
static arrangement choose_arrangement(const tensor *ours, const tensor *declared)
{
    arrangement preferred = AS_OURS;
    if (ours->layout && declared->layout && has_channels_last(ours) != has_channels_last(declared))
        preferred = has_channels_last(ours) ? LAST_AXIS_SECOND : SECOND_AXIS_LAST;
    for (int i = 0; i < ARRANGEMENT_COUNT; i++) {
        arrangement a = (arrangement)((preferred + i) % ARRANGEMENT_COUNT);
        tensor arranged = arrangement_apply(ours, a);
        if (fits(&arranged, declared))
            return a;
    }
    return ARRANGEMENT_COUNT;
}

bool inputs_take_others(api_job *job, const pipeline *p, const pipeline *other, form *body,
                        form *taken)
{
    for (int i = 0; i < other->input_count; i++) {
        const char *name = other->inputs[i].name;
        bool is_ours = strcmp(name, "input") == 0 || (p && find_input(p, name) >= 0);
        const field *given = is_ours ? NULL : form_take(body, name);
        if (given && !form_add(job, taken, *given))
            return false;
    }
    return true;
}

static bool convert_input(const network *n, int index, const pipeline *other, int other_index,
                          tensor *out)
{
    api_job *job = n->job;
    const tensor *declared = &other->inputs[other_index], *ours = &n->e->inputs[index];
    const vertex *v = &n->vertices[n->e->p->steps[index].value];
    if (ours->rank != declared->rank)
        ours = &v->given;
    arrangement a = choose_arrangement(ours, declared);
    if (a == ARRANGEMENT_COUNT)
        return FAIL(job, SP_VALUE_ERROR, "candidate",
                    "the candidate takes an input of shape %s, which is not the model's %s in "
                    "either layout",
                    tensor_shape_text(job, declared), tensor_shape_text(job, ours));
    tensor shape = arrangement_apply(ours, a);
    reading numbers, arranged;
    if (!reading_open(job, ours, v->scaling, &numbers))
        return false;
    if (!reading_rearrange(job, &numbers, &shape, arrangement_invert(a), &arranged))
        return false;
    if (!reading_store(job, &arranged, declared->dtype, other->steps[other_index].scaling, &shape))
        return false;
    *out = (tensor){declared->name,     shape.dtype,          .typed = true,
                    .rank = shape.rank, .count = shape.count, .data = shape.data};
    memcpy(out->shape, shape.shape, sizeof shape.shape);
    return true;
}

bool inputs_open_other(const network *n, const pipeline *other, const form *taken, network *out)
{
    api_job *job = n->job;
    evaluation *e;
    tensor *inputs;
    if (!ALLOCATE(job, e, 1) || !ALLOCATE(job, inputs, other->input_count))
        return false;
    for (int i = 0; i < other->input_count; i++) {
        const tensor *declared = &other->inputs[i];
        const field *given = form_find(taken, declared->name);
        int ours = counterpart(other, i, n->e->p);
        if (!given && ours < 0)
            return FAIL(job, SP_VALUE_ERROR, declared->name,
                        "the candidate needs the input %s, of shape %s, which the model lacks",
                        declared->name, tensor_shape_text(job, declared));
        if (given ? !json_tensor_read(job, given, &inputs[i])
                  : !convert_input(n, ours, other, i, &inputs[i]))
            return false;
    }
    return evaluation_open(job, other, inputs, e) && network_open(e, out);
}

/* ---- Drawing ---- */

typedef struct range {
    double low, high;
} range;

/* The numbers that an input of an integer type can stand for. */
static range range_of(sp_dtype dtype, sp_scaling scaling)
{
    range r = {fmax((double)sp_dtype_lowest(dtype).i, INT16_MIN),
               fmin((double)sp_dtype_highest(dtype).u, INT16_MAX)};
    if (scaling.scale == 0)
        return (range){fmax(r.low, INT8_MIN), fmin(r.high, UINT8_MAX)};
    return (range){(r.low - scaling.zero_point) * scaling.scale,
                   (r.high - scaling.zero_point) * scaling.scale};
}

/* Returns the input if it holds integers, or the step that quantizes it, or NULL. */
static const step *find_integers(const pipeline *p, int index)
{
    if (sp_dtype_kind(p->inputs[index].dtype) != 'f')
        return &p->steps[index];
    for (const step *s = p->steps; s < p->steps + p->count; s++)
        if (s->scaling.scale > 0 && s->input_count == 1 && s->inputs[0] == &p->steps[index])
            return s;
    return NULL;
}

static range choose_range(const pipeline *p, int index, const pipeline *other)
{
    const step *s = find_integers(p, index);
    int theirs = other ? counterpart(p, index, other) : -1;
    if (!s && theirs >= 0) {
        p = other;
        s = find_integers(other, theirs);
    }
    return s ? range_of(sp_graph_value_type(p->graph, s->value).dtype, s->scaling) : (range){-3, 3};
}

/* Numbers the patch that holds an element. A short axis is taken for channels or images. */
static int64_t patch_of(const tensor *t, int64_t index)
{
    enum { PATCH_SIZE = 32, MOST_CHANNELS = 8 };
    int64_t at[TENSOR_MAX_RANK], patch = 0;
    tensor_locate(t, index, at);
    for (int i = 0; i < t->rank; i++)
        patch = patch * t->shape[i] + (t->shape[i] > MOST_CHANNELS ? at[i] / PATCH_SIZE : at[i]);
    return patch;
}

/* The sum of two uniform numbers from 0 to 1. */
static double draw_pair(uint64_t seed, int64_t index)
{
    uint64_t bits = random_bits(seed, index);
    return (double)((bits >> 32) + (bits & UINT32_MAX)) * 0x1p-32;
}

/* Like a photograph, the input is patches under fine noise, which survive pooling. It is seldom at
 * the ends of its range, where a quantized network would saturate. */
static bool draw(evaluation *e, int index, range r, uint64_t seed)
{
    api_job *job = e->job;
    tensor *t = &e->inputs[index], drawn = *t;
    drawn.dtype = SP_FLOAT32;
    if (!job_charge_work(job, (double)t->count * WORK_PER_DRAWN_NUMBER))
        return false;
    float *values = tensor_allocate(job, &drawn);
    for (int64_t i = 0; values && i < t->count && job_tick(job, 8); i++) {
        double sum = draw_pair(seed, i) + draw_pair(~seed, patch_of(t, i));
        values[i] = (float)(r.low + (r.high - r.low) * sum / 4);
    }
    if (!values || job->stopped)
        return false;
    const step *s = &e->p->steps[index];
    reading numbers = {drawn, values, .scale = 1};
    if (!reading_store(job, &numbers, e->inference.types[s->value].dtype, s->scaling, t))
        return false;
    t->typed = true;
    return true;
}

/* Gives the open sizes of an input those that the other model fixes, or usual ones. */
static tensor choose_shape(const pipeline *p, int index, const pipeline *other)
{
    const tensor *declared = &p->inputs[index];
    int theirs = other ? counterpart(p, index, other) : -1;
    arrangement a =
        theirs < 0 ? ARRANGEMENT_COUNT : choose_arrangement(declared, &other->inputs[theirs]);
    tensor fixed = a == ARRANGEMENT_COUNT
                       ? *declared
                       : arrangement_apply(&other->inputs[theirs], arrangement_invert(a));
    tensor t = {declared->name, declared->dtype, .typed = true, .rank = declared->rank};
    for (int i = 0; i < t.rank; i++) {
        int letter = declared->layout ? declared->layout[i] : i == 0 ? 'N' : 'W';
        t.shape[i] = declared->shape[i] != SP_ANY_SIZE ? declared->shape[i] : fixed.shape[i];
        if (t.shape[i] == SP_ANY_SIZE)
            t.shape[i] = letter == 'N' || letter == 'C' ? 1 : USUAL_SIZE;
    }
    return t;
}

/* A dump of the input may be in the other layout. */
static bool adopt_dump(api_job *job, const field *f, const tensor *declared, tensor *t)
{
    if (!json_tensor_read(job, f, t))
        return false;
    arrangement a = choose_arrangement(t, declared);
    if (a == AS_OURS || a == ARRANGEMENT_COUNT)
        return true;
    tensor shape = arrangement_apply(t, a);
    reading numbers, arranged;
    if (!tensor_load(job, t, t->dtype) || !reading_open(job, t, (sp_scaling){0}, &numbers))
        return false;
    if (!reading_rearrange(job, &numbers, &shape, arrangement_invert(a), &arranged))
        return false;
    return reading_store(job, &arranged, t->dtype, (sp_scaling){0}, t);
}

static const field *find_field(const pipeline *p, int index, const form *f)
{
    const field *named = form_find(f, p->inputs[index].name);
    return named || p->input_count > 1 ? named : form_find(f, "input");
}

/* Adds a field for each input that the request leaves out: a dump, or a shape without values. */
static bool complete_inputs(api_job *job, const pipeline *p, form *body, const form *dumps,
                            const pipeline *other)
{
    for (int i = 0; i < p->input_count; i++) {
        const tensor *declared = &p->inputs[i];
        const field *dumped = dumps ? find_field(p, i, dumps) : NULL;
        tensor *t;
        if (find_field(p, i, body))
            continue;
        if (other && counterpart(p, i, other) < 0)
            return FAIL(job, SP_VALUE_ERROR, declared->name,
                        "the model needs the input %s, of shape %s, which the candidate lacks",
                        declared->name, tensor_shape_text(job, declared));
        if (!ALLOCATE(job, t, 1))
            return false;
        *t = choose_shape(p, i, other);
        if (dumped ? !adopt_dump(job, dumped, declared, t) : !tensor_check_shape(job, t))
            return false;
        form_take(body, declared->name); /* It may be there as a null. */
        if (!form_add(job, body, (field){.name = declared->name, .binary = t}))
            return false;
    }
    return true;
}

bool inputs_open_network(api_job *job, const pipeline *p, form *body, const form *dumps,
                         const pipeline *other, network *n, bool *drew_out)
{
    int64_t seed = 0;
    evaluation *e;
    if (!read_integer(job, form_take(body, "seed"), &seed) || !ALLOCATE(job, e, 1))
        return false;
    if (p && !complete_inputs(job, p, body, dumps, other))
        return false;
    if (!request_read_pipeline(job, p, body, e) || !evaluation_check_sizes(e))
        return false;
    *drew_out = false;
    for (int i = 0; i < e->p->input_count; i++) {
        if (e->inputs[i].data || e->inputs[i].fill)
            continue;
        *drew_out = true;
        if (!draw(e, i, choose_range(e->p, i, other), random_bits((uint64_t)seed, i)))
            return false;
    }
    return network_open(e, n);
}
