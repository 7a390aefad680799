#include "graph_plain.h"

#include "core/base/arith.h"

#include <criterion/criterion.h>
#include <math.h>
#include <string.h>

int64_t count_of(const sp_shape *shape)
{
    int64_t count = 1;
    for (int i = 0; i < shape->rank; i++)
        count *= shape->sizes[i];
    return count;
}

static void locate(const sp_shape *shape, int64_t flat, int64_t *index)
{
    for (int i = shape->rank - 1; i >= 0; flat /= shape->sizes[i--])
        index[i] = flat % shape->sizes[i];
}

/* `index` has 4 axes, and the value broadcasts to them. */
static float at(const network *n, sp_value value, const int64_t *index)
{
    const sp_shape *shape = &n->shapes[value];
    int64_t flat = 0;
    for (int i = 0; i < shape->rank; i++)
        flat = flat * shape->sizes[i] + (shape->sizes[i] > 1 ? index[4 - shape->rank + i] : 0);
    return n->data[value][flat];
}

static float over_axes(const network *n, const sp_node *node, const int64_t *index)
{
    sp_value x = node->inputs[0];
    sp_shape row = {4, {1, 1, 1, 1}};
    for (int i = 0; i < node->axes.count; i++)
        row.sizes[node->axes.items[i]] = n->shapes[x].sizes[node->axes.items[i]];
    double own = at(n, x, index), count = (double)count_of(&row);
    double sum = 0, squares = 0, powers = 0, largest = -INFINITY;
    for (int64_t k = 0; k < count_of(&row); k++) {
        int64_t other[4] = {0};
        locate(&row, k, other);
        for (int i = 0; i < 4; i++)
            other[i] = row.sizes[i] > 1 ? other[i] : index[i];
        double value = at(n, x, other);
        sum += value;
        squares += value * value;
        powers += exp(value - own);
        largest = fmax(largest, value);
    }
    double mean = sum / count, variance = squares / count - mean * mean;
    if (node->kind == SP_NODE_SOFTMAX)
        return (float)(1 / powers);
    if (node->kind == SP_NODE_LAYER_NORM)
        return (float)((own - mean) / sqrt(variance + node->layer_norm.epsilon)) *
               at(n, node->inputs[1], index);
    return (float)(node->reduce.kind == SP_REDUCE_MAX    ? largest
                   : node->reduce.kind == SP_REDUCE_MEAN ? mean
                                                         : sum);
}

/* Linear between half pixels, along `axis` and those after it. */
static float interpolate(const network *n, const sp_node *node, const int64_t *index, int axis)
{
    if (axis == 4)
        return at(n, node->inputs[0], index);
    double input = (double)n->shapes[node->inputs[0]].sizes[axis];
    double x =
        ((double)index[axis] + 0.5) * input / (double)n->integers[node->inputs[2]][axis] - 0.5;
    x = fmin(fmax(x, 0), input - 1);
    int64_t corner[4];
    memcpy(corner, index, sizeof corner);
    corner[axis] = (int64_t)x;
    double low = interpolate(n, node, corner, axis + 1), share = x - floor(x);
    corner[axis]++;
    return (float)(share == 0 ? low : low + share * (interpolate(n, node, corner, axis + 1) - low));
}

/* The blocks are 2 x 1. */
static float from_blocks(const network *n, const sp_node *node, int64_t *index)
{
    const int64_t *sizes = n->shapes[node->inputs[0]].sizes;
    sp_blocks_kind kind = node->blocks.kind;
    int row = node->blocks.layout == SP_CHANNELS_FIRST ? 2 : 1;
    int deep = kind >= SP_BATCH_TO_SPACE ? 0 : row == 2 ? 1 : 3;
    bool outermost = node->blocks.channels_outermost;
    if (kind == SP_DEPTH_TO_SPACE || kind == SP_BATCH_TO_SPACE) {
        index[deep] = outermost ? index[deep] * 2 + index[row] % 2
                                : index[row] % 2 * sizes[deep] / 2 + index[deep];
        index[row] /= 2;
    } else {
        index[row] = index[row] * 2 + (outermost ? index[deep] % 2 : index[deep] / sizes[deep]);
        index[deep] = outermost ? index[deep] / 2 : index[deep] % sizes[deep];
    }
    return at(n, node->inputs[0], index);
}

static float multiply(const network *n, const sp_node *node, const int64_t *index)
{
    double sum = node->inputs[2] ? at(n, node->inputs[2], index) : 0;
    bool transposes = node->matmul.transposes_b;
    for (int64_t k = 0; k < n->shapes[node->inputs[0]].sizes[3]; k++)
        sum += at(n, node->inputs[0], (int64_t[]){index[0], index[1], index[2], k}) *
               at(n, node->inputs[1],
                  (int64_t[]){index[0], index[1], transposes ? index[3] : k,
                              transposes ? k : index[3]});
    return (float)sum;
}

static float element_at(const network *n, const sp_node *node, int64_t *index)
{
    const sp_value *in = node->inputs;
    const int64_t *sizes = n->shapes[in[0]].sizes;
    int64_t other[4] = {0};
    switch (node->kind) {
    case SP_NODE_ADD:
        return at(n, in[0], index) + at(n, in[1], index);
    case SP_NODE_SUBTRACT:
        return at(n, in[0], index) - at(n, in[1], index);
    case SP_NODE_MULTIPLY:
        return at(n, in[0], index) * at(n, in[1], index);
    case SP_NODE_MAXIMUM:
        return fmaxf(at(n, in[0], index), at(n, in[1], index));
    case SP_NODE_MINIMUM:
        return fminf(at(n, in[0], index), at(n, in[1], index));
    case SP_NODE_PRELU:
        return at(n, in[0], index) * (at(n, in[0], index) < 0 ? at(n, in[1], index) : 1);
    case SP_NODE_FUNCTION:
        return 1 / (1 + expf(-at(n, in[0], index)));
    case SP_NODE_EXPAND:
        return at(n, in[0], index);
    case SP_NODE_SLICE:
        for (int i = 0; i < 4; i++)
            other[i] = n->integers[in[1]][i] + index[i] * n->integers[in[3]][i];
        return at(n, in[0], other);
    case SP_NODE_SPLIT:
        index[node->split.axis] += node->split.part * sp_ceil_div(sizes[node->split.axis], 2);
        return at(n, in[0], index);
    case SP_NODE_GATHER:
        index[node->gather.axis] =
            sp_mod(n->integers[in[1]][index[node->gather.axis]], sizes[node->gather.axis]);
        return at(n, in[0], index);
    case SP_NODE_REDUCE:
    case SP_NODE_SOFTMAX:
    case SP_NODE_LAYER_NORM:
        return over_axes(n, node, index);
    case SP_NODE_RESIZE:
        return interpolate(n, node, index, 0);
    case SP_NODE_BLOCKS:
        return from_blocks(n, node, index);
    case SP_NODE_MATMUL:
        return multiply(n, node, index);
    case SP_NODE_CLIP:
        return fminf(fmaxf(at(n, in[0], index), (float)node->clip.low.f), (float)node->clip.high.f);
    case SP_NODE_BATCH_NORM: {
        int64_t c = index[node->batch_norm.axis];
        return (at(n, in[0], index) - n->data[in[3]][c]) * n->data[in[1]][c] /
                   sqrtf(n->data[in[4]][c] + 2) +
               n->data[in[2]][c];
    }
    case SP_NODE_PAD:
        for (int i = 0; i < 4; i++) {
            int64_t before = node->pad.before[i], after = node->pad.after[i];
            int64_t kept = sizes[i] + sp_min(before, 0) + sp_min(after, 0);
            other[i] =
                sp_locate(index[i] - sp_max(before, 0), kept, sp_max(after, 0), node->pad.fill);
            if (other[i] < 0)
                return (float)node->pad.fill_value.f;
            other[i] -= sp_min(before, 0);
        }
        return at(n, in[0], other);
    case SP_NODE_CONCAT:
        for (; index[node->concat.axis] >= n->shapes[*in].sizes[node->concat.axis]; in++)
            index[node->concat.axis] -= n->shapes[*in].sizes[node->concat.axis];
        return at(n, *in, index);
    default:
        for (int i = 0; i < 4; i++)
            other[node->transpose.order[i]] = index[i];
        return at(n, in[0], other);
    }
}

float plain_element(const network *n, const sp_node *node, const sp_shape *shape, int64_t flat)
{
    const sp_value *in = node->inputs;
    if (node->kind == SP_NODE_RESHAPE)
        return n->data[in[0]][flat];
    if (node->kind == SP_NODE_WINDOW) {
        sp_trace trace = {0};
        cr_assert(sp_trace_cell(&node->window, n->data[in[0]], n->data[in[1]], n->data[in[2]], flat,
                                &trace, NULL));
        return (float)trace.value.f;
    }
    int64_t index[4] = {0};
    locate(shape, flat, index);
    return element_at(n, node, index);
}
