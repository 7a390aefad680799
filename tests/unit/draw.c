#include "draw.h"

#include "core/ops/precision.h"
#include "core/ops/problem.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

long from_environment(const char *name, long otherwise)
{
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : otherwise;
}

uint64_t draw_bits(rng *r)
{
    uint64_t bits = r->state += 0x9e3779b97f4a7c15; /* SplitMix64 */
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
}

int64_t draw_between(rng *r, int64_t least, int64_t most)
{
    return least + (int64_t)(draw_bits(r) % (uint64_t)(most - least + 1));
}

bool draw_one_in(rng *r, int64_t n)
{
    return draw_between(r, 1, n) == 1;
}

double draw_signed(rng *r)
{
    return (double)(draw_bits(r) >> 11) * 0x1p-52 - 1;
}

/* Mostly up to `usual`, sometimes up to `rare`. */
static int64_t draw_size(rng *r, int64_t usual, int64_t rare)
{
    return draw_between(r, 1, draw_one_in(r, 4) ? rare : usual);
}

static int64_t draw_channels(rng *r)
{
    static const int64_t counts[] = {1, 1, 1, 2, 3, 3, 4, 7, 8, 9, 15, 16, 17, 32, 33, 64, 70, 131};
    return counts[draw_between(r, 0, sizeof counts / sizeof *counts - 1)];
}

static void draw_axes(rng *r, sp_op *op)
{
    for (int i = 0; i < op->rank; i++) {
        int64_t longest = i == op->rank - 1 && draw_one_in(r, 3) ? 1400 : 70;
        op->axes[i] = (sp_axis){
            .input = draw_size(r, 14, longest),
            .kernel = draw_size(r, 4,
                                sp_kind_info_of(op->kind)->is_convolution ? 9
                                : op->rank == 1                           ? 200
                                                                          : 40),
            .stride = draw_one_in(r, 2) ? 1 : draw_size(r, 3, 7),
            .dilation = draw_one_in(r, 3) ? draw_size(r, 3, 20) : 1,
            .before = draw_size(r, 3, 12) - 1,
            .after = draw_size(r, 3, 12) - 1,
            .output_padding = sp_kind_info_of(op->kind)->is_transposed ? draw_between(r, 0, 2) : 0,
        };
    }
}

/* Windows that lie side by side, or one that covers the input. */
static void tile_input(rng *r, sp_op *op)
{
    bool is_global = draw_one_in(r, 2);
    for (sp_axis *axis = op->axes; axis < op->axes + op->rank; axis++) {
        int64_t kernel = is_global ? axis->input : axis->kernel;
        *axis = (sp_axis){kernel * (is_global ? 1 : draw_between(r, 1, 5)), kernel, kernel, 1};
    }
    op->pad_mode = SP_PAD_VALID;
}

static void make_adaptive(rng *r, sp_op *op)
{
    for (sp_axis *axis = op->axes; axis < op->axes + op->rank; axis++)
        *axis = (sp_axis){axis->input, 1, 1, 1, .output = draw_size(r, 5, 40) - draw_one_in(r, 8)};
    op->pad_mode = SP_PAD_VALID;
    op->fill = SP_FILL_IGNORED;
}

static sp_norm draw_norm(rng *r)
{
    static const double powers[] = {1, 2, 2, 3, 0.5, 1.5, 2.7, 4, 7};
    return (sp_norm){powers[draw_between(r, 0, 8)], draw_one_in(r, 2), draw_one_in(r, 2)};
}

static sp_dtype draw_dtype(rng *r, bool floats_only)
{
    for (;;) {
        sp_dtype dtype = (sp_dtype)draw_between(r, 0, SP_DTYPE_COUNT - 1);
        if (!floats_only || sp_dtype_kind(dtype) == 'f')
            return dtype;
    }
}

static sp_op draw_any_op(rng *r, sp_kind kind)
{
    bool floats_only = sp_kind_info_of(kind)->reduction == SP_WINDOW_SUM;
    sp_op op = {.kind = kind};
    op.dtype = draw_one_in(r, 3) ? SP_FLOAT32 : draw_dtype(r, floats_only);
    op.layout = (sp_layout)draw_between(r, 0, 1);
    op.filter_layout = (sp_filter_layout)draw_between(r, 0, 2);
    op.rank = draw_one_in(r, 2) ? 2 : (int)draw_between(r, 1, 3);
    op.batch = draw_size(r, 1, 6);
    op.groups = draw_one_in(r, 2) ? 1 : draw_channels(r);
    bool depthwise = op.filter_layout == SP_TAPS_ONLY || !sp_kind_info_of(kind)->is_convolution;
    op.groups = depthwise ? draw_channels(r) : op.groups;
    op.channels = op.groups * (depthwise ? 1 : draw_channels(r));
    op.out_channels = op.groups * (depthwise ? 1 : draw_channels(r));
    draw_axes(r, &op);
    op.pad_mode = (sp_pad_mode)draw_between(r, 0, SP_PAD_EXPLICIT);
    for (int i = 0; i < op.rank && op.pad_mode != SP_PAD_EXPLICIT; i++)
        op.axes[i].before = op.axes[i].after = 0;
    for (int i = 0; i < op.rank && !sp_kind_info_of(kind)->is_transposed; i++) {
        op.axes[i].before *= draw_one_in(r, 4) ? -1 : 1;
        op.axes[i].after *= draw_one_in(r, 4) ? -1 : 1;
    }
    op.ceil_mode = draw_one_in(r, 4);
    if (!sp_kind_info_of(kind)->is_transposed && draw_one_in(r, 2))
        op.fill = (sp_fill)draw_between(r, 0, SP_FILL_WRAP);
    op.fill_value.i = draw_between(r, -3, 3);
    if (sp_dtype_kind(op.dtype) == 'f')
        op.fill_value.f = (double)op.fill_value.i;
    op.divisor =
        sp_kind_info_of(kind)->takes_divisor && draw_one_in(r, 5) ? draw_between(r, -3, 9) : 0;
    op.nan_rule = (sp_nan_rule)draw_between(r, 0, draw_one_in(r, 2) ? 1 : SP_NAN_RESTARTS);
    op.unbounded = draw_one_in(r, 2);
    if (sp_kind_info_of(kind)->takes_indices && draw_one_in(r, 3))
        op.index_order = (sp_index_order)draw_between(r, 1, SP_INDEX_BATCH_CHANNEL_REVERSED);
    if (draw_one_in(r, 6))
        op.precision = (sp_precision)draw_between(r, SP_PRECISION_FLOAT16, SP_PRECISION_COUNT - 1);
    if (sp_kind_info_of(kind)->takes_norm)
        op.norm = draw_norm(r);
    if (sp_kind_info_of(kind)->is_adaptive)
        make_adaptive(r, &op);
    else if (sp_kind_info_of(kind)->algorithms & 1U << SP_ALGORITHM_REGIONS && draw_one_in(r, 5))
        tile_input(r, &op);
    return op;
}

sp_op draw_op(rng *r, sp_kind kind, double most_taps)
{
    for (;;) {
        sp_op op = draw_any_op(r, kind);
        sp_problem problem;
        if (!sp_problem_init(&problem, &op, NULL))
            continue;
        double taps = (double)(problem.geometry.output_count * problem.group_in);
        for (int i = 0; i < op.rank; i++)
            taps *= (double)(problem.kind->is_adaptive ? problem.geometry.axes[i].effective_kernel
                                                       : op.axes[i].kernel);
        if (taps <= most_taps && (double)problem.geometry.padded_count <= most_taps)
            return op;
    }
}

static sp_scalar draw_element(rng *r, sp_dtype dtype, distribution values)
{
    bool is_float = sp_dtype_kind(dtype) == 'f';
    if (values == EXTREME && draw_one_in(r, 12)) {
        static const double odd[] = {NAN, INFINITY, -INFINITY, -INFINITY};
        if (is_float)
            return (sp_scalar){.f = odd[draw_between(r, 0, 3)]};
        return draw_one_in(r, 2) ? sp_dtype_lowest(dtype) : sp_dtype_highest(dtype);
    }
    if (values == WHOLE) {
        int64_t whole = draw_between(r, -4, 4);
        return is_float ? (sp_scalar){.f = (double)whole} : (sp_scalar){.i = whole};
    }
    if (!is_float)
        return (sp_scalar){.u = draw_bits(r)};
    bool outlier = values == OUTLIERS && dtype != SP_FLOAT16 && draw_one_in(r, 300);
    return (sp_scalar){.f = draw_signed(r) * (outlier ? 1e8 : 1)};
}

void *draw_values(rng *r, sp_dtype dtype, int64_t count, distribution values)
{
    void *tensor = calloc((size_t)count + (count == 0), sp_dtype_size(dtype));
    for (int64_t i = 0; i < count; i++) {
        if (values == SPARSE && draw_one_in(r, 1 + count / 8))
            i += draw_between(r, 0, count / 4);
        else
            sp_store(dtype, tensor, i, draw_element(r, dtype, values));
    }
    return tensor;
}

void *fill_values(sp_dtype dtype, int64_t count, double value)
{
    void *tensor = calloc((size_t)count + (count == 0), sp_dtype_size(dtype));
    for (int64_t i = 0; i < count; i++)
        sp_store(dtype, tensor, i, (sp_scalar){.f = value});
    return tensor;
}

const char *describe(const sp_op *op)
{
    static char text[1024];
    int used = snprintf(
        text, sizeof text,
        "kind %d %s layout %d/%d batch %" PRId64 " channels %" PRId64 "->%" PRId64
        " groups %" PRId64 " pad %d ceil %d fill %d nan %d index %d precision %d p %g mask %d",
        op->kind, sp_dtype_name(op->dtype), op->layout, op->filter_layout, op->batch, op->channels,
        op->out_channels, op->groups, op->pad_mode, op->ceil_mode, op->fill, op->nan_rule,
        op->index_order, op->precision, op->norm.p, op->mask != NULL);
    for (const sp_axis *a = op->axes; a < op->axes + op->rank; a++)
        used +=
            snprintf(text + used, sizeof text - (size_t)used,
                     " [n %" PRId64 " k %" PRId64 " s %" PRId64 " d %" PRId64 " p %" PRId64
                     ",%" PRId64 " o %" PRId64 "]",
                     a->input, a->kernel, a->stride, a->dilation, a->before, a->after, a->output);
    return text;
}
