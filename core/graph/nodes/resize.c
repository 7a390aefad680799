/* Resizes one axis after another. Each pass turns [outer][input][inner] into
 * [outer][output][inner]. Axes that shrink go first, so that no pass makes more than the larger of
 * the input and the output. Of the others the innermost goes first, while there are few rows. */
#include "core/graph/nodes/resize.h"

#include "core/base/arith.h"
#include "core/base/memory.h"
#include "core/graph/nodes/conversions.h"
#include "core/graph/nodes/elementwise.h"
#include "core/graph/nodes/movement.h"
#include "core/graph/nodes/resize_taps.h"
#include "core/graph/nodes/sharing.h"
#include "core/kernels/math.h"

#include <math.h>
#include <string.h>

typedef struct pass {
    const sp_node *def;
    const sp_resized_axis *axis;
    sp_dtype lanes;
    sp_dtype from_type, to_type; /* those of the lanes, or bytes that the kernel converts */
    bool rounds;                 /* it is the last pass of a quantized node */
    int64_t outer, inner;
    const char *from;
    char *to;
} pass;

/* Some lanes of consecutive output cells of one outer index. */
typedef struct stretch {
    char *to;         /* the first lane of the first cell */
    const char *from; /* that lane of input cell 0 */
    int64_t first, cells, length;
} stretch;

static void copy_cells(const pass *p, const stretch *s)
{
    const int64_t *sources = p->axis->sources + s->first;
    int64_t size = (int64_t)sp_dtype_size(p->lanes), step = p->inner * size,
            bytes = s->length * size;
    for (int64_t i = 0; i < s->cells; i++) {
        if (bytes == sizeof(float)) /* a constant size saves the call */
            memcpy(s->to + i * step, s->from + sources[i] * step, sizeof(float));
        else
            memcpy(s->to + i * step, s->from + sources[i] * step, (size_t)bytes);
    }
}

static void blend_doubles(const pass *p, const stretch *s, sp_meter *meter)
{
    const int64_t taps = p->axis->taps;
    for (int64_t cell = 0; cell < s->cells; cell++) {
        const int64_t *sources = p->axis->sources + (s->first + cell) * taps;
        const float *weights = p->axis->weights + (s->first + cell) * taps;
        double *sums = (double *)s->to + cell * p->inner;
        for (int64_t k = 0; k < taps && sp_spend(meter, s->length); k++) {
            const double *from = (const double *)s->from + sources[k] * p->inner;
            for (int64_t i = 0; i < s->length; i++)
                sums[i] = (k > 0 ? sums[i] : -0.0) + from[i] * weights[k];
        }
        /* The cast that follows truncates. A sum in fixed point has bits to spare for the half. */
        bool is_fixed = p->def->quantized.rule == SP_IN_FIXED_POINT;
        for (int64_t i = 0; p->rounds && i < s->length; i++)
            sums[i] = is_fixed ? sums[i] + copysign(0.5, sums[i]) : nearbyint(sums[i]);
    }
}

static void make_stretch(const pass *p, const stretch *s, sp_meter *meter)
{
    const sp_resized_axis *axis = p->axis;
    int64_t entry = s->first * axis->taps;
    if (axis->sources[entry] < 0) {
        sp_scalar fill = sp_cast_scalar(p->lanes, SP_FLOAT64, (sp_scalar){p->def->resize.outside});
        for (int64_t i = 0; i < s->length; i++)
            sp_store(p->lanes, s->to, i, fill);
    } else if (p->def->resize.interpolation == SP_NEAREST) {
        copy_cells(p, s);
    } else if (p->lanes == SP_FLOAT64) {
        blend_doubles(p, s, meter);
    } else {
        const sp_blend blend = {axis->sources + entry,
                                axis->weights + entry,
                                s->cells,
                                axis->taps,
                                s->length,
                                p->inner,
                                p->from_type,
                                p->to_type,
                                p->def->quantized.rule == SP_IN_FIXED_POINT};
        sp_math_kernels()->blend(&blend, s->to, s->from);
    }
}

/* An item is one output cell of one outer index. */
static void make_cells(const void *context, int64_t first, int64_t end, sp_meter *meter)
{
    const pass *p = context;
    const sp_resized_axis *axis = p->axis;
    int64_t from_size = (int64_t)sp_dtype_size(p->from_type),
            to_size = (int64_t)sp_dtype_size(p->to_type);
    int64_t most = sp_max(SP_ELEMENTS_PER_CALL / axis->taps, 1);
    bool may_be_outside = p->def->resize.coordinates == SP_WITHIN_REGION;
    for (stretch s; first < end && !meter->stopped; first += s.cells) {
        s.first = first % axis->output;
        s.cells = may_be_outside ? 1 : sp_min(end - first, axis->output - s.first);
        for (int64_t lane = 0; lane < p->inner; lane += most) {
            s.length = sp_min(most, p->inner - lane);
            s.to = p->to + (first * p->inner + lane) * to_size;
            s.from = p->from + (first / axis->output * axis->input * p->inner + lane) * from_size;
            if (!sp_spend(meter, s.cells * s.length * axis->taps))
                return;
            make_stretch(p, &s, meter);
        }
    }
}

/* Bytes in fixed point must add up exactly. float32 does that for two passes of short weights. */
static sp_dtype choose_lanes(const sp_node *def, sp_dtype dtype, const sp_resizing *resizing,
                             int passes)
{
    if (def->resize.interpolation == SP_NEAREST)
        return dtype;
    if (sp_dtype_kind(dtype) == 'f')
        return sp_lane_type(dtype, def->precision);
    bool needs_more =
        def->quantized.rule == SP_IN_FIXED_POINT && (!resizing->has_short_weights || passes > 2);
    return sp_is_byte(dtype) && !needs_more ? SP_FLOAT32 : SP_FLOAT64;
}

/* Returns how many there are, and sets all but their lanes and memory. */
static int list_passes(const sp_task *task, const sp_tensor *input, pass *passes)
{
    const sp_resizing *resizing = task->state;
    sp_shape shape = input->type->shape;
    sp_order order = sp_order_of(&shape, input->steps);
    int count = 0;
    for (int grows = 0; grows <= 1; grows++) {
        int64_t inner = 1;
        for (int i = shape.rank - 1; i >= 0; inner *= shape.sizes[order.axes[i--]]) {
            const sp_resized_axis *axis = &resizing->axes[order.axes[i]];
            if (axis->taps == 0 || (axis->output > axis->input) != grows)
                continue;
            passes[count++] = (pass){&task->node->def, axis, .inner = inner,
                                     .outer = sp_shape_count(&shape) / inner / axis->input};
            shape.sizes[order.axes[i]] = axis->output;
        }
    }
    return count;
}

/* Casts a flat array, or rounds float32 to the integers of a quantized node. */
static void convert(const sp_run *run, sp_quantized_rule rule, int64_t count, sp_dtype to_type,
                    void *to, sp_dtype from_type, const void *from)
{
    static const float one = 1;
    const sp_tensor_type types[] = {
        {from_type, {1, {count}}}, {SP_FLOAT32}, {to_type, {1, {count}}}};
    const sp_tensor inputs[] = {sp_row_major_tensor(&types[0], from),
                                sp_row_major_tensor(&types[1], &one)};
    sp_node_entry node = {{SP_NODE_CAST, .input_count = 1}};
    if (rule && from_type == SP_FLOAT32)
        node.def = (sp_node){SP_NODE_QUANTIZE, .input_count = 2,
                             .quantize.ties_away = rule == SP_IN_FIXED_POINT};
    sp_run converting = *run;
    converting.inputs = inputs;
    converting.outputs[0] = sp_row_major_tensor(&types[2], to);
    sp_run_elementwise(&(sp_task){&node}, &converting);
}

bool sp_run_resize(const sp_task *task, const sp_run *run)
{
    const sp_node *def = &task->node->def;
    const sp_tensor *input = run->inputs, *output = run->outputs;
    pass passes[SP_MAX_AXES];
    int count = list_passes(task, input, passes);
    if (count == 0)
        return sp_run_copy(task, run);
    sp_dtype dtype = input->type->dtype, lanes = choose_lanes(def, dtype, task->state, count);
    bool blends_bytes =
        def->quantized.rule && lanes == SP_FLOAT32 && def->resize.coordinates != SP_WITHIN_REGION;
    bool converts = lanes != dtype && !blends_bytes;
    int64_t size = (int64_t)sp_dtype_size(lanes);

    /* Stage 0 is the input as lanes, and stage i the result of pass i. Scratch memory holds those
     * that are not the node's own tensors, by turns in its two halves. */
    int64_t halves[2] = {converts ? sp_shape_count(&input->type->shape) : 0, 0};
    for (int i = 1; i < count + converts; i++)
        halves[i % 2] = sp_max(halves[i % 2], passes[i - 1].outer * passes[i - 1].axis->output *
                                                  passes[i - 1].inner);
    char *scratch = sp_allocate_scratch(run, halves[0] + halves[1], size);
    if (!scratch)
        return false;
    const char *from = converts ? scratch : input->data;
    if (converts)
        convert(run, SP_NOT_QUANTIZED, sp_shape_count(&input->type->shape), lanes, scratch, dtype,
                input->data);
    for (int i = 1; i <= count; i++) {
        pass *p = &passes[i - 1];
        p->lanes = lanes;
        p->from_type = blends_bytes && i == 1 ? dtype : lanes;
        p->to_type = blends_bytes && i == count ? dtype : lanes;
        p->rounds = i == count && def->quantized.rule;
        p->from = from;
        from = p->to = i == count && !converts ? output->data : scratch + i % 2 * halves[0] * size;
        sp_share_items(run, p->outer * p->axis->output, sp_times(p->inner, p->axis->taps),
                       make_cells, p);
    }
    if (converts)
        convert(run, def->quantized.rule, sp_shape_count(&output->type->shape), dtype, output->data,
                lanes, from);
    sp_release(&run->options->allocator, scratch);
    return true;
}
