#include "core/engine/quantized/words.h"

#include "core/engine/tiling/tiles.h"

size_t sp_reserve_words(const sp_plan *plan, sp_pass *pass)
{
    if (plan->input.type == SP_INT16)
        return pass->slots.patch;
    return sp_reserve(pass, sp_largest_patch(plan, pass), sizeof(int16_t));
}

void sp_widen_patch(const sp_tile *tile, sp_patch *patch, size_t words)
{
    const sp_plan *plan = tile->plan;
    if (plan->input.type == SP_INT16)
        return;
    int16_t *to = (int16_t *)(tile->scratch + words);
    int64_t count = patch->view.size[SP_Z] * patch->view.step[SP_Z];
    for (int64_t done = 0, batch; (batch = sp_next_batch(tile->meter, count - done)); done += batch)
        plan->quantized_kernels->widen_bytes(to + done, patch->view.data + done, batch,
                                             plan->input.type == SP_INT8,
                                             plan->problem.op.quantization.input_zero_point);
    patch->view.data = (char *)to;
}

void sp_reserve_slack(sp_pass *pass, int64_t elements)
{
    sp_reserve(pass, elements, sizeof(int16_t));
}
