#include "core/ops/indices.h"

#include <inttypes.h>

enum { STEPS_PER_INDEX = 32 };

int64_t sp_cell_of_index(const sp_problem *problem, int64_t first, int64_t index)
{
    if (index < first)
        return SP_NO_CELL;
    int64_t offset = index - first, cell = 0, explained = 0;
    for (int i = 0; i < problem->op.rank; i++) {
        int64_t size = problem->geometry.axes[i].output, step = problem->index.axes[i];
        int64_t position = offset / step % size;
        cell = cell * size + position;
        explained += position * step;
    }
    return explained == offset ? cell : SP_NO_CELL;
}

static bool refuse_index(const sp_problem *problem, int64_t index, int64_t image, int64_t channel,
                         sp_error *error)
{
    int64_t first = sp_first_index_of(problem, image, channel), last = first;
    int64_t step = problem->index.axes[0];
    for (int i = 0; i < problem->op.rank; i++) {
        last += (problem->geometry.axes[i].output - 1) * problem->index.axes[i];
        step = problem->index.axes[i] < step ? problem->index.axes[i] : step;
    }
    return sp_fail(error, SP_VALUE_ERROR, "indices",
                   "channel %" PRId64 " of image %" PRId64 " has the index %" PRId64
                   ", but its output cells are numbered from %" PRId64 " to %" PRId64
                   "%s; the output must be as large as the pool's input was",
                   channel, image, index, first, last,
                   step > 1 ? ", with the channels interleaved" : "");
}

bool sp_check_indices(const sp_problem *problem, const int64_t *indices, int64_t image,
                      int64_t channel, sp_meter *meter, sp_error *error)
{
    const sp_steps *steps = &problem->input;
    const int64_t *plane = indices + image * steps->batch + channel * steps->channel;
    int64_t first = sp_first_index_of(problem, image, channel);
    int64_t cells = steps->batch / problem->op.channels, step = steps->axes[problem->op.rank - 1];
    for (int64_t i = 0; i < cells && sp_spend(meter, STEPS_PER_INDEX); i++)
        if (sp_cell_of_index(problem, first, plane[i * step]) == SP_NO_CELL)
            return refuse_index(problem, plane[i * step], image, channel, error);
    return true;
}
