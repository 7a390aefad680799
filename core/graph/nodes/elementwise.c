/* Runs element-wise nodes. The output is made in chunks that fit the first-level cache. An input
 * that is broadcast, stored in another order or of another type is first copied into a buffer, so
 * the formulas see only contiguous lanes. */
#include "core/graph/nodes/elementwise.h"

#include "core/base/arith.h"
#include "core/graph/nodes/conversions.h"
#include "core/graph/nodes/formulas.h"
#include "core/graph/nodes/sharing.h"
#include "core/kernels/box.h"
#include "core/kernels/formats.h"
#include "core/kernels/isa.h"
#include "core/ops/precision.h"

#include <assert.h>

enum { CHUNK_BYTES = 8192, MOST_OPERANDS = 4 };

typedef struct buffer {
    _Alignas(SP_ALIGNMENT) char bytes[CHUNK_BYTES];
} buffer;

typedef struct operand {
    sp_dtype dtype;
    const char *data;
    int64_t steps[SP_MAX_AXES]; /* along the job's axes; 0 if broadcast */
    bool contiguous;            /* within a chunk */
} operand;

typedef struct job {
    sp_formula formula;
    bool rounds; /* to the precision's type, which is not the inputs' own */
    char *output;
    sp_epilogue clip, epilogue; /* a clip node's own comes first */
    const sp_node *activation;
    operand operands[MOST_OPERANDS];

    /* The output's axes, outermost first. Neighbours that are one axis in every tensor are joined.
     */
    int rank;
    int64_t sizes[SP_MAX_AXES], output_steps[SP_MAX_AXES];
    /* A chunk is `span` indices of axis `split`, and all of the axes after it. */
    int split;
    int64_t span, chunks_per_axis;
} job;

/* What one thread has in its buffers. */
typedef struct buffers {
    buffer lanes[MOST_OPERANDS], spare;
    int64_t loaded_at[MOST_OPERANDS], loaded_count[MOST_OPERANDS];
} buffers;

/* ---- One chunk ---- */

static void round_lanes(const sp_formula *f, void *lanes, int64_t count)
{
    sp_round(f->kernels, (int64_t)sp_dtype_size(f->lane_type), f->def->precision, lanes, lanes,
             count);
}

/* Returns the `count` elements of the chunk that begins at element `at` of an operand, as lanes. */
static const void *load(const job *j, buffers *b, int index, int64_t at, int64_t count)
{
    const operand *o = &j->operands[index];
    sp_dtype lane_type = j->formula.lane_type;
    int64_t size = (int64_t)sp_dtype_size(o->dtype);
    const void *from = o->data + at * size;
    buffer *lanes = &b->lanes[index];
    /* A batch norm's constants were made from rounded statistics, and stay as they are. */
    bool rounds = j->rounds && (index == 0 || j->formula.def->kind != SP_NODE_AFFINE);
    if (o->contiguous && o->dtype == lane_type && !rounds)
        return from;
    if (b->loaded_at[index] == at && b->loaded_count[index] >= count)
        return lanes;

    if (!o->contiguous) {
        sp_span spans[SP_MAX_AXES];
        for (int i = j->split; i < j->rank; i++)
            spans[i] = (sp_span){j->sizes[i], j->output_steps[i], o->steps[i]};
        spans[j->split].count = count / j->output_steps[j->split];
        buffer *to = o->dtype == lane_type ? lanes : &b->spare;
        sp_copy_box(&(sp_meter){0}, sp_kernels_for(o->dtype, SP_ISA_DEFAULT), size, to, from,
                    spans + j->split, j->rank - j->split);
        from = to;
    }
    if (from != lanes)
        sp_convert_run(lane_type, lanes, o->dtype, from, count);
    if (rounds)
        round_lanes(&j->formula, lanes, count);
    b->loaded_at[index] = at;
    b->loaded_count[index] = count;
    return lanes;
}

static void compute_chunk(const job *j, buffers *b, const int64_t *at, int64_t output_at,
                          int64_t count)
{
    const sp_formula *f = &j->formula;
    const void *lanes[MOST_OPERANDS] = {0};
    for (int i = 0; i < f->operand_count; i++)
        lanes[i] = load(j, b, i, at[i], count);

    sp_dtype dtype = f->output_type;
    bool converts = dtype != f->lane_type && !f->keeps_bits;
    int64_t offset = output_at * (int64_t)sp_dtype_size(dtype);
    void *output = j->output + offset;
    const void *result = lanes[0];
    if (f->apply) {
        void *to = converts ? &b->spare : output;
        f->apply(f, to, lanes, count);
        if (j->rounds)
            round_lanes(f, to, count);
        result = to;
    }
    if (converts) {
        sp_convert_run(dtype, output, f->lane_type, result, count);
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
    if (j->activation)
        sp_activate(j->activation, output, count);
}

/* It may work in place, and so never spends on the meter. */
static void compute_chunks(const void *context, int64_t first, int64_t end, sp_meter *meter)
{
    (void)meter;
    const job *j = context;
    buffers b;
    for (int k = 0; k < MOST_OPERANDS; k++)
        b.loaded_at[k] = b.loaded_count[k] = 0;
    for (int64_t chunk = first; chunk < end; chunk++) {
        int64_t index[SP_MAX_AXES], rest = chunk / j->chunks_per_axis;
        index[j->split] = chunk % j->chunks_per_axis * j->span;
        for (int i = j->split - 1; i >= 0; rest /= j->sizes[i--])
            index[i] = rest % j->sizes[i];
        int64_t at[MOST_OPERANDS] = {0}, output_at = 0;
        for (int i = 0; i <= j->split; i++) {
            output_at += index[i] * j->output_steps[i];
            for (int k = 0; k < j->formula.operand_count; k++)
                at[k] += index[i] * j->operands[k].steps[i];
        }
        int64_t span = sp_min(j->span, j->sizes[j->split] - index[j->split]);
        compute_chunk(j, &b, at, output_at, span * j->output_steps[j->split]);
    }
}

/* ---- The whole output ---- */

/* The operand's step along one of the output's axes. A scale or a zero point has its own axis. */
static int64_t step_along(const sp_node *def, const sp_run *run, int index, int axis)
{
    const sp_shape *output = &run->outputs->type->shape;
    if (index >= def->input_count || !run->inputs[index].type)
        return 0;
    const sp_tensor *input = &run->inputs[index];
    const sp_shape *shape = &input->type->shape;
    int own = axis - (output->rank - shape->rank);
    if (index > 0 && (def->kind == SP_NODE_QUANTIZE || def->kind == SP_NODE_DEQUANTIZE))
        own = shape->rank == 1 && axis == sp_mod(def->quantize.axis, output->rank) ? 0 : -1;
    return own >= 0 && shape->sizes[own] > 1 ? input->steps[own] : 0;
}

/* A single element gets one axis. */
static void list_axes(job *j, const sp_run *run)
{
    const sp_shape *shape = &run->outputs->type->shape;
    sp_order order = sp_order_of(shape, run->outputs->steps);
    for (int i = 0; i < shape->rank; i++) {
        int axis = order.axes[i];
        int64_t size = shape->sizes[axis], steps[MOST_OPERANDS];
        if (size == 1)
            continue;
        bool joins = j->rank > 0;
        for (int k = 0; k < j->formula.operand_count; k++) {
            steps[k] = step_along(j->formula.def, run, k, axis);
            joins = joins && j->operands[k].steps[j->rank - 1] == steps[k] * size;
        }
        if (!joins)
            j->sizes[j->rank++] = 1;
        j->sizes[j->rank - 1] *= size;
        j->output_steps[j->rank - 1] = run->outputs->steps[axis];
        for (int k = 0; k < j->formula.operand_count; k++)
            j->operands[k].steps[j->rank - 1] = steps[k];
    }
    if (j->rank == 0)
        j->sizes[0] = j->output_steps[0] = j->rank = 1;
}

/* Returns their number. */
static int64_t cut_chunks(job *j)
{
    int64_t widest = (int64_t)sp_dtype_size(j->formula.lane_type);
    for (int k = 0; k < j->formula.operand_count; k++)
        widest = sp_max(widest, (int64_t)sp_dtype_size(j->operands[k].dtype));
    int64_t most = CHUNK_BYTES / widest, outer = 1;
    for (; j->output_steps[j->split] > most; j->split++)
        outer *= j->sizes[j->split];
    assert(j->output_steps[j->split] > 0); /* the output is dense and not empty */
    j->span = sp_min(most / j->output_steps[j->split], j->sizes[j->split]);
    j->chunks_per_axis = sp_ceil_div(j->sizes[j->split], j->span);
    for (int k = 0; k < j->formula.operand_count; k++) {
        operand *o = &j->operands[k];
        o->contiguous = true;
        for (int i = j->split; i < j->rank; i++)
            if ((i == j->split ? j->span : j->sizes[i]) > 1 && o->steps[i] != j->output_steps[i])
                o->contiguous = false;
    }
    return outer * j->chunks_per_axis;
}

static void run_job(const sp_node *def, const sp_task *task, const sp_run *run)
{
    static const float zero; /* stands in for an absent zero point */
    sp_dtype dtype = run->inputs[0].type->dtype;
    job j = {.formula = sp_choose_formula(def, dtype, run->outputs->type->dtype, task->state),
             .rounds = sp_value_type(dtype, def->precision) != dtype,
             .output = run->outputs->data,
             .epilogue = task->epilogue,
             .activation = task->activation};
    assert(j.formula.operand_count <= MOST_OPERANDS);
    j.epilogue.other = run->other;
    if (def->kind == SP_NODE_CLIP) {
        sp_dtype bounds = sp_value_type(dtype, def->precision);
        j.clip = (sp_epilogue){.clips = true,
                               .low = sp_narrow(bounds, def->clip.low),
                               .high = sp_narrow(bounds, def->clip.high)};
    }
    for (int k = 0; k < j.formula.operand_count; k++)
        j.operands[k] = k < def->input_count && run->inputs[k].type
                            ? (operand){run->inputs[k].type->dtype, run->inputs[k].data}
                            : (operand){SP_FLOAT32, (const char *)&zero};
    list_axes(&j, run);
    int64_t chunks = cut_chunks(&j);
    sp_share_items(run, chunks, j.span * j.output_steps[j.split], compute_chunks, &j);
}

bool sp_run_elementwise(const sp_task *task, const sp_run *run)
{
    run_job(&task->node->def, task, run);
    return true;
}

void sp_apply_precision(const sp_task *task, const sp_run *run)
{
    const sp_node identity = {SP_NODE_CAST, .input_count = 1,
                              .precision = task->node->def.precision};
    if (!sp_rounds_values(identity.precision))
        return;
    sp_run in_place = *run;
    in_place.inputs = run->outputs;
    run_job(&identity, &(sp_task){0}, &in_place);
}
