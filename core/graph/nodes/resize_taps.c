#include "core/graph/nodes/resize_taps.h"

#include "core/base/arith.h"
#include "core/graph/nodes/parameters.h"
#include "core/graph/nodes/sharing.h"

#include <inttypes.h>
#include <math.h>

enum { SCALES = 1, SIZES, REGION };
enum { STEPS_PER_TAP = 16, FIXED_ONE = 1 << 10 };

/* ---- Sizes ---- */

static int64_t to_size(float size)
{
    return size < (float)SP_SIZE_LIMIT ? (int64_t)size : SP_SIZE_LIMIT;
}

static bool apply_scale(sp_resized_axis *axis, double scale, sp_error *error)
{
    axis->scale = (float)scale;
    if (!(axis->scale > 0) || isinf(axis->scale))
        return sp_fail(error, SP_VALUE_ERROR, "scales",
                       "a scale must be finite and above 0, got %g", scale);
    if (axis->input != SP_ANY_SIZE && axis->scale != 1)
        axis->output = to_size(axis->scale * (float)axis->input);
    return true;
}

static bool apply_size(sp_resized_axis *axis, int64_t size, sp_error *error)
{
    if (size < 0 || (size > 0 && axis->input == 0))
        return sp_fail(error, SP_VALUE_ERROR, "sizes", "an axis cannot be resized to %" PRId64 "%s",
                       size, size > 0 ? " from nothing" : "");
    axis->output = size;
    axis->scale = axis->input > 0 ? (float)size / (float)axis->input : 1;
    return true;
}

static void keep_aspect(sp_aspect_rule rule, const sp_axis_list *listed, sp_resized_axis *axes)
{
    float scale = rule == SP_FIT_INSIDE ? INFINITY : 0;
    bool is_known = true;
    for (int i = 0; i < listed->count; i++) {
        const sp_resized_axis *axis = &axes[listed->items[i]];
        scale = rule == SP_FIT_INSIDE ? fminf(scale, axis->scale) : fmaxf(scale, axis->scale);
        is_known &= axis->input != SP_ANY_SIZE && axis->output != SP_ANY_SIZE;
    }
    for (int i = 0; i < listed->count; i++) {
        sp_resized_axis *axis = &axes[listed->items[i]];
        axis->scale = scale;
        axis->output = is_known ? to_size(roundf(scale * (float)axis->input)) : SP_ANY_SIZE;
    }
}

/* A parameter without elements counts as absent. */
static bool read_parameters(const sp_node_entry *node, const sp_inference *facts, int axes,
                            sp_parameter *given, sp_error *error)
{
    static const char *const names[] = {[SCALES] = "scales", "sizes", "region"};
    for (int i = SCALES; i <= REGION; i++) {
        if (!(i == SIZES ? sp_read_integers : sp_read_floats)(node, facts, i, names[i], &given[i],
                                                              error))
            return false;
        given[i].is_given = given[i].count != 0;
        if (i == REGION)
            given[i].is_given &= node->def.resize.coordinates == SP_WITHIN_REGION;
        if (!sp_expect_count(&given[i], i == REGION ? 2 * axes : axes, names[i], error))
            return false;
    }
    if (given[SCALES].is_given == given[SIZES].is_given)
        return sp_fail(error, SP_VALUE_ERROR, "sizes", "it needs either scales or sizes");
    return true;
}

static bool measure(const sp_node_entry *node, const sp_inference *facts, sp_resized_axis *axes,
                    sp_error *error)
{
    const sp_shape *shape = &sp_input_type(node, facts, 0)->shape;
    sp_axis_list listed;
    sp_parameter given[REGION + 1];
    for (int i = 0; i < shape->rank; i++)
        axes[i] = (sp_resized_axis){shape->sizes[i], shape->sizes[i], .scale = 1, .end = 1};
    if (!sp_read_axes(&node->def.axes, shape, &listed, error))
        return false;
    if (!read_parameters(node, facts, listed.count, given, error))
        return false;
    bool has_sizes = given[SIZES].is_given, valid = true;
    for (int i = 0; valid && i < listed.count; i++) {
        sp_resized_axis *axis = &axes[listed.items[i]];
        if (given[REGION].is_given) {
            axis->start = (float)given[REGION].items[i].f;
            axis->end = (float)given[REGION].items[listed.count + i].f;
        }
        if (!given[has_sizes ? SIZES : SCALES].is_known)
            axis->output = SP_ANY_SIZE;
        else if (has_sizes)
            valid = apply_size(axis, given[SIZES].items[i].i, error);
        else
            valid = apply_scale(axis, given[SCALES].items[i].f, error);
    }
    if (valid && has_sizes && node->def.resize.aspect != SP_STRETCH)
        keep_aspect(node->def.resize.aspect, &listed, axes);
    return valid;
}

bool sp_infer_resize(const sp_node_entry *node, const sp_inference *facts, sp_error *error)
{
    const sp_resize *how = &node->def.resize;
    if ((unsigned)how->interpolation > SP_CUBIC || (unsigned)how->coordinates > SP_WITHIN_REGION ||
        (unsigned)how->nearest > SP_CEIL || (unsigned)how->aspect > SP_COVER)
        return sp_fail(error, SP_VALUE_ERROR, "mode", "one of its modes is not in its enum");
    sp_resized_axis axes[SP_MAX_AXES];
    if (!measure(node, facts, axes, error))
        return false;
    sp_tensor_type result = *sp_input_type(node, facts, 0);
    for (int i = 0; i < result.shape.rank; i++)
        result.shape.sizes[i] = axes[i].output;
    facts->types[node->output] = result;
    return true;
}

/* ---- Taps ---- */

/* The order of the float32 steps decides on which side of a cell's edge a coordinate falls. */
static float coordinate_of(const sp_resize *how, const sp_resized_axis *axis, int64_t cell)
{
    float i = (float)cell, input = (float)axis->input, output = (float)axis->output;
    if (how->coordinates == SP_ALIGN_CORNERS && axis->output == 1)
        return 0;
    if (how->coordinates == SP_ALIGN_CORNERS)
        return how->multiplies ? i * ((input - 1) / (output - 1)) : i * (input - 1) / (output - 1);
    if (how->coordinates == SP_WITHIN_REGION && axis->output == 1)
        return 0.5F * (axis->start + axis->end) * (input - 1);
    if (how->coordinates == SP_WITHIN_REGION)
        return axis->start * (input - 1) +
               i * (axis->end - axis->start) * (input - 1) / (output - 1);
    if (how->coordinates == SP_HALF_PIXEL_OR_FIRST && axis->output == 1)
        return 0;
    if (how->coordinates != SP_ASYMMETRIC)
        i += 0.5F;
    float scaled = how->multiplies ? i * (input / output) : i / axis->scale;
    if (how->coordinates == SP_HALF_PIXEL_SYMMETRIC)
        scaled += input / 2 * (1 - output / (axis->scale * input));
    bool shifts = how->coordinates != SP_ASYMMETRIC && how->coordinates != SP_HALF_PIXEL_UNSHIFTED;
    return shifts ? scaled - 0.5F : scaled;
}

/* Quantized signed integers take coordinates with ten bits after the point. */
static double fixed_coordinate_of(const sp_resize *how, const sp_resized_axis *axis, int64_t cell)
{
    int64_t ends = how->coordinates == SP_ALIGN_CORNERS && axis->output > 1;
    int64_t cells = axis->output - ends;
    int64_t step = (sp_times(FIXED_ONE, axis->input - ends) + cells / 2) / cells;
    int64_t position = sp_times(cell, step);
    if (how->coordinates == SP_HALF_PIXEL)
        position += step / 2 - FIXED_ONE / 2;
    return (double)position / FIXED_ONE;
}

static bool has_fixed_coordinates(const sp_node *def, sp_dtype dtype)
{
    sp_coordinates coordinates = def->resize.coordinates;
    if (def->quantized.rule != SP_IN_FIXED_POINT || dtype == SP_UINT8)
        return false;
    return def->resize.interpolation == SP_LINEAR &&
           (coordinates == SP_HALF_PIXEL || coordinates == SP_ALIGN_CORNERS ||
            coordinates == SP_ASYMMETRIC);
}

static double nearest_to(sp_nearest_rule rule, double x)
{
    return rule == SP_FLOOR     ? floor(x)
           : rule == SP_CEIL    ? ceil(x)
           : rule == SP_TIES_UP ? floor(x + 0.5)
                                : ceil(x - 0.5);
}

static double window_at(const sp_resize *how, double distance)
{
    double a = how->cubic, d = fabs(distance);
    if (how->interpolation == SP_LINEAR)
        return fmax(1 - d, 0);
    if (d <= 1)
        return ((a + 2) * d - (a + 3)) * d * d + 1;
    return d < 2 ? a * (((d - 5) * d + 8) * d - 4) : 0;
}

/* What distances are multiplied by. */
static double window_scale(const sp_resize *how, const sp_resized_axis *axis)
{
    return how->antialiases ? fminf(axis->scale, 1) : 1;
}

static int64_t count_taps(const sp_resize *how, const sp_resized_axis *axis)
{
    if (axis->scale == 1 && axis->output == axis->input && axis->start == 0 && axis->end == 1)
        return 0;
    if (how->interpolation == SP_NEAREST)
        return 1;
    double radius = how->interpolation == SP_LINEAR ? 1 : 2;
    return 2 * to_size((float)ceil(radius / window_scale(how, axis)));
}

/* `x` is the cell's coordinate. */
static void fill_cell(const sp_resize *how, const sp_resized_axis *axis, int64_t cell, double x,
                      sp_meter *meter)
{
    int64_t *sources = axis->sources + cell * axis->taps, last = axis->input - 1;
    float *weights = axis->weights + cell * axis->taps;
    bool is_outside = how->coordinates == SP_WITHIN_REGION && !(x >= 0 && x <= (double)last);
    x = is_outside ? 0 : x;
    int64_t first = how->interpolation == SP_NEAREST ? (int64_t)nearest_to(how->nearest, x)
                                                     : (int64_t)floor(x) + 1 - axis->taps / 2;
    double sum = 0;
    for (int64_t k = 0; k < axis->taps && sp_spend(meter, STEPS_PER_TAP); k++) {
        sources[k] = sp_min(sp_max(first + k, 0), last);
        bool is_excluded = how->excludes_outside && sources[k] != first + k;
        weights[k] =
            is_excluded
                ? 0
                : (float)window_at(how, ((double)(first + k) - x) * window_scale(how, axis));
        sum += weights[k];
    }
    bool normalizes = how->antialiases || how->excludes_outside;
    for (int64_t k = 0; normalizes && k < axis->taps && sp_spend(meter, 1); k++)
        weights[k] = (float)(weights[k] / sum);
    if (is_outside)
        sources[0] = -1;
}

static void fill_axis(const sp_node *def, sp_dtype dtype, const sp_resized_axis *axis,
                      sp_resizing *resizing, sp_meter *meter)
{
    bool is_fixed = has_fixed_coordinates(def, dtype);
    for (int64_t cell = 0; axis->taps && cell < axis->output && !meter->stopped; cell++) {
        double x = is_fixed ? fixed_coordinate_of(&def->resize, axis, cell)
                            : coordinate_of(&def->resize, axis, cell);
        resizing->has_short_weights &= 256 * x == floor(256 * x);
        fill_cell(&def->resize, axis, cell, x, meter);
    }
}

bool sp_prepare_resize(sp_task *task, const sp_preparation *preparation)
{
    const sp_node *def = &task->node->def;
    const sp_tensor_type *type = &preparation->facts->types[task->node->output];
    sp_resizing measured = {.has_short_weights = true};
    measure(task->node, preparation->facts, measured.axes, NULL);
    int64_t entries = 0;
    for (sp_resized_axis *axis = measured.axes; axis < measured.axes + type->shape.rank; axis++) {
        axis->taps = count_taps(&def->resize, axis);
        entries += sp_times(axis->taps, axis->output);
    }
    sp_resizing *resizing = sp_allocate_state(
        task, preparation,
        (int64_t)sizeof *resizing + sp_times(entries, sizeof(int64_t) + sizeof(float)));
    if (!resizing)
        return false;
    *resizing = measured;
    int64_t *sources = (int64_t *)(resizing + 1);
    float *weights = (float *)(sources + entries);
    for (sp_resized_axis *axis = resizing->axes; axis < resizing->axes + type->shape.rank; axis++) {
        axis->sources = sources;
        axis->weights = weights;
        sources += axis->taps * axis->output;
        weights += axis->taps * axis->output;
        fill_axis(def, type->dtype, axis, resizing, preparation->meter);
    }
    return true;
}
