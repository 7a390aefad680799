#include "api/models/tflite/dilation.h"

typedef struct chain {
    net_operator *to_batch, *expand, *convolution, *squeeze, *to_space; /* two may be NULL */
} chain;

/* Returns the operator that alone reads the only output of `op`, as its first input; or NULL. */
static net_operator *follow(const net_operator *op)
{
    if (!op || op->outputs.count != 1)
        return NULL;
    const net_tensor *t = op->outputs.items[0];
    net_operator *next = t->reader;
    bool is_only_reader = t->reader_count == 1 && next && next->inputs.items[0] == t;
    return is_only_reader && next > op && !next->is_merged && next->outputs.count == 1 ? next
                                                                                       : NULL;
}

static bool is(const net_operator *op, const char *name)
{
    return op && net_operator_is(op, name);
}

/* Reads an input that is a constant of exactly `count` int32 values. */
static bool read_constant(const net_operator *op, int input, int count, int32_t *values_out)
{
    const net_tensor *t = input < op->inputs.count ? op->inputs.items[input] : NULL;
    if (!t || !t->data || t->type.dtype != SP_INT32)
        return false;
    double elements = 1;
    for (int i = 0; i < t->type.shape.rank; i++)
        elements *= (double)t->type.shape.sizes[i];
    if (elements != count)
        return false;
    memcpy(values_out, t->data, (size_t)count * sizeof *values_out);
    return true;
}

static bool is_height(int32_t axis)
{
    return axis == 1 || axis == -3;
}

static bool adds_height(const net_operator *op)
{
    int32_t axis;
    return read_constant(op, 1, 1, &axis) && is_height(axis);
}

/* A reshape is judged by the shapes that the file declares. */
static bool drops_height(const net_operator *op)
{
    if (is(op, "SQUEEZE"))
        return op->options.sizes.count == 1 && is_height(op->options.sizes.values[0]);
    if (!is(op, "RESHAPE"))
        return false;
    const sp_shape *from = &op->inputs.items[0]->type.shape,
                   *to = &op->outputs.items[0]->type.shape;
    return from->rank == 4 && to->rank == 3 && from->sizes[1] == 1 && from->sizes[2] > 0 &&
           to->sizes[1] == from->sizes[2] && to->sizes[2] == from->sizes[3];
}

/* A hybrid one finds its input's range for each item of the batch, so it must stay wrapped. */
static bool is_plain_convolution(const net_operator *op)
{
    if ((!is(op, "CONV_2D") && !is(op, "DEPTHWISE_CONV_2D")) || op->inputs.count < 2)
        return false;
    const tflite_options *options = &op->options;
    const net_tensor *filter = op->inputs.items[1];
    bool is_plain = filter && options->padding == TFLITE_VALID;
    for (int i = 0; i < 2; i++)
        is_plain &= options->strides[i] == 1 && options->dilations[i] == 1;
    return is_plain && (filter->scale_count > 0) == (op->outputs.items[0]->scale_count > 0);
}

static bool find_chain(net_operator *first, chain *c)
{
    *c = (chain){first, .convolution = follow(first)};
    if (is(c->convolution, "EXPAND_DIMS")) {
        c->expand = c->convolution;
        c->convolution = follow(c->expand);
        c->squeeze = follow(c->convolution);
        if (!adds_height(c->expand) || !drops_height(c->squeeze))
            return false;
    }
    c->to_space = follow(c->expand ? c->squeeze : c->convolution);
    return is(c->to_space, "BATCH_TO_SPACE_ND") && is_plain_convolution(c->convolution);
}

/* The convolution's padding is what is padded at the start and not cropped at the end. */
static bool read_dilation(const chain *c, dilation *d)
{
    int rank = c->expand ? 1 : 2;
    int32_t blocks[2], blocks_back[2], pads[4], crops[4];
    if (!read_constant(c->to_batch, 1, rank, blocks) ||
        !read_constant(c->to_batch, 2, 2 * rank, pads))
        return false;
    if (!read_constant(c->to_space, 1, rank, blocks_back) ||
        !read_constant(c->to_space, 2, 2 * rank, crops))
        return false;
    *d = (dilation){rank, {1, 1}};
    bool fits = true;
    for (int64_t i = 0; i < rank; i++) {
        int64_t axis = 2 - rank + i;
        d->factors[axis] = blocks[i];
        d->before[axis] = (int64_t)pads[2 * i] - crops[2 * i];
        d->after[axis] = (int64_t)pads[2 * i + 1] - crops[2 * i + 1];
        fits &= blocks[i] == blocks_back[i] && crops[2 * i] >= 0 && crops[2 * i + 1] >= 0;
        fits &= d->before[axis] >= 0 && d->after[axis] >= 0;
    }
    return fits;
}

static bool have_same_scaling(const net_tensor *a, const net_tensor *b)
{
    sp_scaling first = net_tensor_scaling(a), second = net_tensor_scaling(b);
    return first.scale == second.scale && first.zero_point == second.zero_point;
}

/* The weights of a float16 file may be dequantized after the chain has begun. The whole therefore
 * takes the convolution's place. */
void dilation_unwrap(net_operator *first)
{
    chain c;
    dilation d;
    if (!is(first, "SPACE_TO_BATCH_ND") || !find_chain(first, &c) || !read_dilation(&c, &d))
        return;
    net_tensor *x = first->inputs.items[0], *y = c.to_space->outputs.items[0];
    net_operator *convolution = c.convolution;
    if (!x || !have_same_scaling(x, convolution->inputs.items[0]) ||
        !have_same_scaling(y, convolution->outputs.items[0]))
        return;
    convolution->inputs.items[0] = x;
    convolution->outputs.items[0] = y;
    convolution->dilation = d;
    net_operator *wrapping[] = {c.to_batch, c.expand, c.squeeze, c.to_space};
    for (int i = 0; i < 4; i++)
        if (wrapping[i])
            wrapping[i]->is_merged = true;
}
