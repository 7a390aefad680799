/* Runs element-wise nodes. The output is made in chunks that fit the first-level cache. An input
 * that is broadcast, stored in another order or of another type is first copied into a buffer, so
 * the kernels see only contiguous lanes. */
#include "core/graph/nodes/elementwise.h"

#include "core/base/arith.h"
#include "core/kernels/box.h"
#include "core/kernels/formats.h"
#include "core/kernels/isa.h"
#include "core/ops/precision.h"

#include <assert.h>
#include <math.h>
#include <string.h>

enum { CHUNK = 1024, MOST_OPERANDS = 4 };

static const sp_arithmetic arithmetic_of[] = {
    [SP_NODE_ADD] = SP_ARITHMETIC_ADD,
    [SP_NODE_SUBTRACT] = SP_ARITHMETIC_SUBTRACT,
    [SP_NODE_MULTIPLY] = SP_ARITHMETIC_MULTIPLY,
    [SP_NODE_AFFINE] = SP_ARITHMETIC_AFFINE,
};

typedef struct buffer {
    _Alignas(SP_ALIGNMENT) char bytes[CHUNK * sizeof(double)];
} buffer;

typedef struct operand {
    const sp_tensor *tensor;
    int64_t steps[SP_MAX_AXES];      /* along the output's axes, outermost first; 0 if broadcast */
    bool contiguous;                 /* within a chunk */
    int64_t loaded_at, loaded_count; /* the chunk that `lanes` holds */
    buffer lanes;
} operand;

typedef struct job {
    const sp_node *def;
    sp_meter *meter;
    const sp_kernels *kernels;
    sp_dtype lane_type;
    bool rounds; /* to the precision's type, which is not the inputs' own */
    const sp_tensor *output;
    sp_epilogue clip, epilogue; /* a clip node's own comes first */

    int rank, split; /* a chunk is a range of axis `split`, and all of the axes after it */
    int64_t sizes[SP_MAX_AXES], output_steps[SP_MAX_AXES];
    int operand_count;
    operand *operands;
    buffer *spare;
} job;

sp_dtype sp_lane_type(sp_dtype dtype, sp_precision precision)
{
    if (sp_dtype_kind(dtype) != 'f')
        return dtype;
    return dtype == SP_FLOAT64 || precision == SP_PRECISION_EXACT ? SP_FLOAT64 : SP_FLOAT32;
}

/* ---- Conversions ---- */

static sp_scalar cast_scalar(sp_dtype to, sp_dtype from, sp_scalar value)
{
    char to_kind = sp_dtype_kind(to), from_kind = sp_dtype_kind(from);
    if (to_kind == 'f' && from_kind != 'f')
        return (sp_scalar){.f = from_kind == 'i' ? (double)value.i : (double)value.u};
    if (to_kind == 'f' || from_kind != 'f')
        return value;
    if (isnan(value.f))
        return (sp_scalar){0};
    if (value.f <= (double)sp_dtype_lowest(to).i)
        return sp_dtype_lowest(to);
    if (value.f >= (double)sp_dtype_highest(to).u)
        return sp_dtype_highest(to);
    return to_kind == 'i' ? (sp_scalar){.i = (int64_t)value.f}
                          : (sp_scalar){.u = (uint64_t)value.f};
}

static bool is_wide_float(sp_dtype dtype)
{
    return dtype == SP_FLOAT32 || dtype == SP_FLOAT64;
}

static void convert(sp_dtype to_type, void *to, sp_dtype from_type, const void *from, int64_t count)
{
    if (to_type == from_type)
        memmove(to, from, (size_t)count * sp_dtype_size(to_type));
    else if (sp_is_short_float(from_type) && is_wide_float(to_type))
        sp_widen(sp_kernels_for(to_type, SP_ISA_DEFAULT), from_type, to, from, count);
    else if (sp_is_short_float(to_type) && is_wide_float(from_type))
        sp_shorten(sp_kernels_for(from_type, SP_ISA_DEFAULT), to_type, to, from, count);
    else if (from_type == SP_UINT8 && to_type == SP_FLOAT32)
        sp_from_bytes(to, from, count);
    else
        for (int64_t i = 0; i < count; i++)
            sp_store(to_type, to, i, cast_scalar(to_type, from_type, sp_load(from_type, from, i)));
}

static void round_lanes(const job *j, void *lanes, int64_t count)
{
    sp_round(j->kernels, (int64_t)sp_dtype_size(j->lane_type), j->def->precision, lanes, lanes,
             count);
}

/* ---- One chunk ---- */

/* Returns the `count` elements of the chunk that begins at element `at` of the operand, as lanes.
 */
static const void *load(const job *j, operand *o, int64_t at, int64_t count)
{
    sp_dtype dtype = o->tensor->type->dtype;
    int64_t size = (int64_t)sp_dtype_size(dtype);
    const void *from = o->tensor->data + at * size;
    /* A batch norm's constants were made from rounded statistics, and stay as they are. */
    bool rounds = j->rounds && (o == j->operands || j->def->kind != SP_NODE_AFFINE);
    if (o->contiguous && dtype == j->lane_type && !rounds)
        return from;
    if (o->loaded_at == at && o->loaded_count >= count)
        return &o->lanes;

    if (!o->contiguous) {
        sp_span spans[SP_MAX_AXES];
        for (int i = j->split; i < j->rank; i++)
            spans[i] = (sp_span){j->sizes[i], j->output_steps[i], o->steps[i]};
        spans[j->split].count = count / j->output_steps[j->split];
        buffer *to = dtype == j->lane_type ? &o->lanes : j->spare;
        sp_copy_box(&(sp_meter){0}, sp_kernels_for(dtype, SP_ISA_DEFAULT), size, to, from,
                    spans + j->split, j->rank - j->split);
        from = to;
    }
    if (from != &o->lanes)
        convert(j->lane_type, &o->lanes, dtype, from, count);
    if (rounds)
        round_lanes(j, &o->lanes, count);
    o->loaded_at = at;
    o->loaded_count = count;
    return &o->lanes;
}

static void compute_chunk(const job *j, const int64_t *at, int64_t output_at, int64_t count)
{
    const void *lanes[MOST_OPERANDS] = {0};
    for (int i = 0; i < j->operand_count; i++)
        lanes[i] = load(j, &j->operands[i], at[i], count);

    sp_dtype dtype = j->output->type->dtype;
    int64_t offset = output_at * (int64_t)sp_dtype_size(dtype);
    void *output = j->output->data + offset;
    const void *result = lanes[0];
    if (j->operand_count > 1) {
        void *to = dtype == j->lane_type ? output : j->spare;
        j->kernels->arithmetic(arithmetic_of[j->def->kind], to, lanes, count);
        if (j->rounds)
            round_lanes(j, to, count);
        result = to;
    }
    if (dtype != j->lane_type) {
        convert(dtype, output, j->lane_type, result, count);
        result = output;
    }
    if (j->clip.clips) {
        sp_finish(dtype, output, result, count, &j->clip);
        result = output;
    }
    sp_epilogue epilogue = j->epilogue;
    epilogue.other = epilogue.other ? (const char *)epilogue.other + offset : NULL;
    if (epilogue.other || epilogue.clips || result != output)
        sp_finish(dtype, output, result, count, &epilogue);
}

/* ---- The whole output ---- */

static void walk(const job *j, int axis, const int64_t *first, int64_t output_first)
{
    assert(j->output_steps[axis] > 0);
    int64_t inner = j->output_steps[axis], most = axis < j->split ? 1 : CHUNK / inner;
    for (int64_t i = 0; i < j->sizes[axis] && sp_spend(j->meter, CHUNK); i += most) {
        int64_t at[MOST_OPERANDS] = {0};
        for (int k = 0; k < j->operand_count; k++)
            at[k] = first[k] + i * j->operands[k].steps[axis];
        if (axis < j->split)
            walk(j, axis + 1, at, output_first + i * inner);
        else
            compute_chunk(j, at, output_first + i * inner,
                          sp_min(most, j->sizes[axis] - i) * inner);
    }
}

/* Lists the output's axes in the order of memory. A scalar gets one axis of one element. */
static void lay_out(job *j, int order[SP_MAX_AXES])
{
    const sp_shape *shape = &j->output->type->shape;
    sp_tensor_order(j->output, order);
    j->rank = shape->rank ? shape->rank : 1;
    int64_t step = 1;
    for (int i = j->rank - 1; i >= 0; i--) {
        j->sizes[i] = shape->rank ? shape->sizes[order[i]] : 1;
        j->output_steps[i] = step;
        j->split = step <= CHUNK ? i : j->split;
        step *= j->sizes[i];
    }
}

static void open_operand(const job *j, const int order[SP_MAX_AXES], const sp_tensor *t, operand *o)
{
    const sp_shape *shape = &t->type->shape;
    int64_t steps[SP_MAX_AXES] = {0};
    sp_tensor_steps(t, steps);
    o->tensor = t;
    o->contiguous = true;
    o->loaded_at = o->loaded_count = 0;
    for (int i = 0; i < j->rank; i++) {
        int axis = order[i] - (j->rank - shape->rank);
        o->steps[i] = axis >= 0 && shape->sizes[axis] > 1 ? steps[axis] : 0;
        if (i >= j->split && j->sizes[i] > 1 && o->steps[i] != j->output_steps[i])
            o->contiguous = false;
    }
}

static void run_job(const sp_node *def, const sp_task *task, const sp_run *run)
{
    assert(def->input_count <= MOST_OPERANDS);
    operand operands[MOST_OPERANDS];
    buffer spare;
    sp_dtype dtype = run->tensors[def->inputs[0]].type->dtype;
    job j = {.def = def,
             .meter = run->meter,
             .lane_type = sp_lane_type(dtype, def->precision),
             .rounds = sp_value_type(dtype, def->precision) != dtype,
             .output = &run->tensors[task->output],
             .epilogue = task->epilogue,
             .operand_count = def->input_count,
             .operands = operands,
             .spare = &spare};
    j.kernels = sp_kernels_for(j.lane_type, SP_ISA_DEFAULT);
    j.epilogue.other = task->other ? run->tensors[task->other].data : NULL;
    if (def->kind == SP_NODE_CLIP) {
        sp_dtype bounds = sp_value_type(dtype, def->precision);
        j.clip = (sp_epilogue){.clips = true,
                               .low = sp_narrow(bounds, def->clip.low),
                               .high = sp_narrow(bounds, def->clip.high)};
    }
    int order[SP_MAX_AXES] = {0};
    lay_out(&j, order);
    for (int i = 0; i < j.operand_count; i++)
        open_operand(&j, order, &run->tensors[def->inputs[i]], &operands[i]);
    walk(&j, 0, (int64_t[MOST_OPERANDS]){0}, 0);
}

bool sp_run_elementwise(const sp_task *task, const sp_run *run)
{
    run_job(&task->node->def, task, run);
    return true;
}

void sp_apply_precision(const sp_task *task, const sp_run *run)
{
    sp_node identity = {.kind = SP_NODE_CAST,
                        .inputs = &task->output,
                        .input_count = 1,
                        .precision = task->node->def.precision};
    if (sp_rounds_values(identity.precision))
        run_job(&identity, task, run);
}
