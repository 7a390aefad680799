#include "core/engine/finish.h"

#include "core/base/arith.h"
#include "core/engine/tiling/patch.h"
#include "core/kernels/formats.h"
#include "core/kernels/isa.h"
#include "core/ops/precision.h"

#include <assert.h>

enum { STEPS_PER_RUN = 64 };

static void finish_short_floats(sp_dtype dtype, uint16_t *to, const uint16_t *from, int64_t count,
                                sp_epilogue e)
{
    enum { AT_ONCE = 512 };
    const sp_kernels *kernels = sp_kernels_for(SP_FLOAT32, SP_ISA_DEFAULT);
    const uint16_t *other = e.other;
    float values[AT_ONCE], others[AT_ONCE];
    e.other = other ? others : NULL;
    for (int64_t done = 0; done < count; done += AT_ONCE) {
        int64_t size = sp_min(count - done, AT_ONCE);
        sp_widen(kernels, dtype, values, from + done, size);
        if (other)
            sp_widen(kernels, dtype, others, other + done, size);
        kernels->finish(values, values, size, &e);
        sp_shorten(kernels, dtype, to + done, values, size);
    }
}

void sp_finish(sp_dtype dtype, void *to, const void *from, int64_t count,
               const sp_epilogue *epilogue)
{
    if (sp_dtype_size(dtype) == 0 || count <= 0)
        return;
    if (sp_is_short_float(dtype))
        finish_short_floats(dtype, to, from, count, *epilogue);
    else
        sp_kernels_for(dtype, SP_ISA_DEFAULT)->finish(to, from, count, epilogue);
}

static void apply_epilogue(const sp_plan *plan, char *output, int64_t at, int64_t count,
                           sp_epilogue part)
{
    part.other = part.other ? (const char *)part.other + at : NULL;
    if (sp_is_short_float(plan->output.type))
        finish_short_floats(plan->output.type, (uint16_t *)(output + at), (uint16_t *)(output + at),
                            count, part);
    else
        plan->output.copy_kernels->finish(output + at, output + at, count, &part);
}

void sp_finish_run(sp_meter *meter, const sp_plan *plan, char *output, int64_t first, int64_t count,
                   sp_finishing finishing)
{
    assert(!sp_narrows_output(plan));
    const sp_activation *activation = finishing.activation;
    for (int64_t done = 0, batch; (batch = sp_next_batch(meter, count - done)); done += batch) {
        int64_t at = (first + done) * plan->output.size;
        if (finishing.epilogue)
            apply_epilogue(plan, output, at, batch, *finishing.epilogue);
        if (activation)
            activation->apply(activation->context, (float *)(output + at), batch);
    }
}

/* `spans` are from the outermost axis in, and `run` elements are contiguous below them. */
static void finish_box(const sp_tile *tile, sp_finishing whole, int64_t at, const sp_span *spans,
                       int axes, int64_t run)
{
    if (axes > 0) {
        for (int64_t i = 0; i < spans->count && sp_spend(tile->meter, STEPS_PER_RUN); i++)
            finish_box(tile, whole, at + i * spans->to, spans + 1, axes - 1, run);
        return;
    }
    sp_finish_run(tile->meter, tile->plan, tile->output, at, run, whole);
}

void sp_finish_tile(const sp_tile *tile, sp_finishing finishing)
{
    sp_view view = sp_tile_output(tile);
    bool planar = tile->plan->problem.op.output.layout == SP_CHANNELS_FIRST;
    sp_span spans[SP_MAX_RANK + 1];
    spans[planar ? 0 : SP_MAX_RANK] = (sp_span){view.channels, view.channel_step};
    for (int axis = SP_Z; axis <= SP_X; axis++)
        spans[planar + axis] = (sp_span){view.size[axis], view.step[axis]};
    int axes = SP_MAX_RANK + 1;
    int64_t run = 1;
    while (axes > 0 && (spans[axes - 1].to == run || spans[axes - 1].count == 1))
        run *= spans[--axes].count;
    finish_box(tile, finishing, sp_first_output(tile, &view), spans, axes, run);
}
