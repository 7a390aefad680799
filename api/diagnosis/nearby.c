#include "api/diagnosis/nearby.h"

enum { LEAST_WINOGRAD_CHANNELS = 8, LEAST_FFT_TAPS = 64 };

/* How far from a cell another can lie whose products are mixed into it: in cells for Winograd's
 * F(6x6), and in windows for an FFT. */
enum { WINOGRAD_RADIUS = 6, FFT_RADIUS = 4 };

static int64_t group_channels(const computation *k)
{
    return k->op.channels / k->geometry.groups;
}

bool nearby_is_needed(const computation *k)
{
    const sp_op *op = &k->op;
    int64_t channels = group_channels(k);
    double taps = call_taps(k->inquiry->call);
    if (op->kind != SP_CONV || computation_is_quantized(k) || taps <= (double)channels)
        return false;
    for (int i = 0; i < op->rank; i++)
        if (op->axes[i].stride != 1)
            return false;
    return channels >= LEAST_WINOGRAD_CHANNELS || (channels == 1 && taps >= LEAST_FFT_TAPS);
}

/* Counts steps of the dilation. No block is much larger than the output. */
static int64_t radius_of(const computation *k, int axis)
{
    const sp_axis *a = &k->op.axes[axis];
    int64_t radius = group_channels(k) == 1 ? FFT_RADIUS * a->kernel : WINOGRAD_RADIUS;
    int64_t most = k->geometry.axes[axis].output / a->dilation;
    if (a->dilation == 1 && most < WINOGRAD_RADIUS)
        most = WINOGRAD_RADIUS;
    return radius < most ? radius : most;
}

/* Counts cells. A window that lies further out would not touch the padded input. */
static int64_t margin_of(const computation *k, int axis)
{
    const sp_axis *a = &k->op.axes[axis];
    int64_t radius = radius_of(k, axis);
    return (radius < a->kernel ? radius : a->kernel - 1) * a->dilation;
}

int64_t nearby_size(const computation *k, int axis)
{
    return k->geometry.axes[axis].output + 2 * margin_of(k, axis);
}

void nearby_add_margins(const computation *k, sp_op *op)
{
    bool is_padded = false;
    op->pad_mode = SP_PAD_EXPLICIT;
    for (int i = 0; i < op->rank; i++) {
        const sp_extent *e = &k->geometry.axes[i];
        is_padded |= e->before > 0 || e->after > 0;
        op->axes[i].before = e->before + margin_of(k, i);
        op->axes[i].after = e->after + margin_of(k, i);
    }
    if (!is_padded) { /* A fill that the call never reads must not loosen its tolerance. */
        op->fill = SP_FILL_CONSTANT;
        op->fill_value.f = 0;
    }
}

sp_op nearby_crop(const computation *k, sp_dtype dtype)
{
    sp_op op = {.kind = SP_AVG_POOL,
                .dtype = dtype,
                .layout = k->op.layout,
                .rank = k->op.rank,
                .batch = k->op.batch,
                .channels = k->output.size[AXIS_CHANNEL],
                .pad_mode = SP_PAD_EXPLICIT};
    for (int i = 0; i < op.rank; i++) {
        op.axes[i] = (sp_axis){.input = nearby_size(k, i), .kernel = 1, .stride = 1, .dilation = 1};
        op.axes[i].before = op.axes[i].after = -margin_of(k, i);
    }
    return op;
}

sp_op nearby_maximum(const computation *k, sp_dtype dtype)
{
    sp_op op = nearby_crop(k, dtype);
    op.kind = SP_MAX_POOL;
    for (int i = 0; i < op.rank; i++) {
        sp_axis *a = &op.axes[i];
        a->kernel = 2 * radius_of(k, i) + 1;
        a->dilation = k->op.axes[i].dilation;
        a->before = a->after = radius_of(k, i) * a->dilation - margin_of(k, i);
    }
    return op;
}
