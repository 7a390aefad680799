/* The only file that sees the classes which flatc generates from tflite.fbs. */
#include "api/models/tflite/flatbuffer.h"

#include <algorithm>
#include <cassert>
#include <tflite_generated.h>

namespace
{
/* Verifying cannot be stopped. These keep it to a few milliseconds. */
constexpr flatbuffers::uoffset_t MOST_DEPTH = 8, MOST_TABLES = 1 << 18;

template <typename T> int64_t count_of(const flatbuffers::Vector<T> *list)
{
    return list ? list->size() : 0;
}

template <typename T> tflite_bytes bytes_of(const flatbuffers::Vector<T> *list)
{
    if (!list)
        return {"", 0};
    return {reinterpret_cast<const char *>(list->Data()), list->size() * sizeof(T)};
}

tflite_integers integers_of(const flatbuffers::Vector<int32_t> *list)
{
    return {list ? list->data() : nullptr, count_of(list)};
}

const schema::Model *model_of(const tflite_file *file)
{
    return schema::GetModel(file->bytes.data);
}

const schema::SubGraph *network_of(const tflite_file *file)
{
    return model_of(file)->subgraphs()->Get(0);
}

bool find_data(const tflite_file *file, uint32_t index, tflite_bytes *data_out)
{
    const auto *buffers = model_of(file)->buffers();
    *data_out = {"", 0};
    if (index == 0) /* By convention, this buffer is empty. */
        return true;
    if (index >= count_of(buffers))
        return false;
    const schema::Buffer *buffer = buffers->Get(index);
    if (buffer->offset() <= 1) {
        *data_out = bytes_of(buffer->data());
        return true;
    }
    if (buffer->offset() > file->bytes.size || buffer->size() > file->bytes.size - buffer->offset())
        return false;
    *data_out = {file->bytes.data + buffer->offset(), static_cast<size_t>(buffer->size())};
    return true;
}

template <typename Window> void read_window(const Window *from, tflite_options *to)
{
    to->padding = from->padding();
    to->activation = from->activation();
    to->strides[0] = from->stride_h();
    to->strides[1] = from->stride_w();
}

template <typename Convolution> void read_convolution(const Convolution *from, tflite_options *to)
{
    read_window(from, to);
    to->dilations[0] = from->dilation_h();
    to->dilations[1] = from->dilation_w();
}

template <typename Resize> void read_resize(const Resize *from, tflite_options *to)
{
    to->align_corners = from->align_corners();
    to->half_pixel_centers = from->half_pixel_centers();
}

template <typename Table> const Table *options_as(const schema::Operator *op)
{
    return static_cast<const Table *>(op->options());
}

void read_options(const schema::Operator *op, tflite_options *to)
{
    using namespace schema;
    switch (op->options_type()) {
    case Options_Conv2D:
        return read_convolution(op->options_as_Conv2D(), to);
    case Options_DepthwiseConv2D:
        return read_convolution(op->options_as_DepthwiseConv2D(), to);
    case Options_TransposeConv:
        return read_window(op->options_as_TransposeConv(), to);
    case Options_ResizeBilinear:
        return read_resize(op->options_as_ResizeBilinear(), to);
    case Options_ResizeNearest:
        return read_resize(op->options_as_ResizeNearest(), to);
    case Options_Pool2D:
        read_window(op->options_as_Pool2D(), to);
        to->kernel[0] = op->options_as_Pool2D()->filter_h();
        to->kernel[1] = op->options_as_Pool2D()->filter_w();
        return;
    case Options_FullyConnected: {
        const auto *from = op->options_as_FullyConnected();
        to->activation = from->activation();
        to->weights_format = from->weights_format();
        to->keep_dims = from->keep_dims();
        to->asymmetric_inputs = from->asymmetric_inputs();
        return;
    }
    case Options_StridedSlice: {
        const auto *from = op->options_as_StridedSlice();
        to->begin_mask = from->begin_mask();
        to->end_mask = from->end_mask();
        to->ellipsis_mask = from->ellipsis_mask();
        to->new_axis_mask = from->new_axis_mask();
        to->shrink_axis_mask = from->shrink_axis_mask();
        to->end_is_offset = from->end_is_offset();
        return;
    }
    case Options_Concatenation:
        to->axis = op->options_as_Concatenation()->axis();
        to->activation = op->options_as_Concatenation()->activation();
        return;
    case Options_Gather:
        to->axis = op->options_as_Gather()->axis();
        to->batch_dims = op->options_as_Gather()->batch_dims();
        return;
    case Options_Add:
    case Options_Sub:
    case Options_Mul:
    case Options_Div:
        to->activation = options_as<ArithmeticOptions>(op)->activation();
        return;
    case Options_Reshape:
    case Options_Squeeze:
        to->sizes = integers_of(options_as<SizesOptions>(op)->sizes());
        return;
    case Options_SpaceToDepth:
    case Options_DepthToSpace:
        to->block_size = options_as<BlockOptions>(op)->block_size();
        return;
    case Options_Pack:
    case Options_Unpack:
        to->axis = options_as<PackOptions>(op)->axis();
        return;
    case Options_Softmax:
        to->beta = op->options_as_Softmax()->beta();
        return;
    case Options_LeakyRelu:
        to->alpha = op->options_as_LeakyRelu()->alpha();
        return;
    case Options_Gelu:
        to->approximate = op->options_as_Gelu()->approximate();
        return;
    case Options_Reducer:
        to->keep_dims = op->options_as_Reducer()->keep_dims();
        return;
    case Options_MirrorPad:
        to->mirror_mode = op->options_as_MirrorPad()->mode();
        return;
    default:
        return;
    }
}
} // namespace

bool tflite_file_open(tflite_bytes bytes, tflite_file *file_out)
{
    assert(reinterpret_cast<uintptr_t>(bytes.data) % TFLITE_ALIGNMENT == 0);
    /* A larger file keeps its weights after the flatbuffer. */
    size_t size = std::min<size_t>(bytes.size, FLATBUFFERS_MAX_BUFFER_SIZE - 1);
    flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t *>(bytes.data), size, MOST_DEPTH,
                                   MOST_TABLES);
    if (!schema::VerifyModelBuffer(verifier))
        return false;
    tflite_file file = {};
    file.bytes = bytes;
    if (count_of(model_of(&file)->subgraphs()) == 0)
        return false;
    const schema::SubGraph *network = network_of(&file);
    file.version = model_of(&file)->version();
    file.tensor_count = count_of(network->tensors());
    file.operator_count = count_of(network->operators());
    file.inputs = integers_of(network->inputs());
    file.outputs = integers_of(network->outputs());
    *file_out = file;
    return true;
}

bool tflite_file_tensor(const tflite_file *file, int64_t index, tflite_tensor *tensor_out)
{
    assert(index >= 0 && index < file->tensor_count);
    const schema::Tensor *from = network_of(file)->tensors()->Get(static_cast<uint32_t>(index));
    tflite_tensor t = {};
    t.name = bytes_of(from->name());
    t.type = from->type();
    t.shape = integers_of(from->shape());
    t.signature = integers_of(from->shape_signature());
    t.is_variable = from->is_variable();
    t.is_sparse = from->sparsity() != nullptr;
    t.is_external = from->external_buffer() != 0;
    if (const schema::Quantization *q = from->quantization()) {
        t.scales = q->scales() ? q->scales()->data() : nullptr;
        t.scale_count = count_of(q->scales());
        t.zero_points = bytes_of(q->zero_points());
        t.quantized_axis = q->axis();
        t.has_custom_quantization = q->details_type() != 0;
    }
    if (!find_data(file, from->buffer(), &t.data))
        return false;
    *tensor_out = t;
    return true;
}

bool tflite_file_operator(const tflite_file *file, int64_t index, tflite_operator *operator_out)
{
    assert(index >= 0 && index < file->operator_count);
    const schema::Operator *from = network_of(file)->operators()->Get(static_cast<uint32_t>(index));
    const auto *codes = model_of(file)->operator_codes();
    if (from->opcode_index() >= count_of(codes))
        return false;
    const schema::OperatorCode *code = codes->Get(from->opcode_index());
    tflite_operator op = {};
    op.code = std::max<int>(code->code(), code->short_code());
    op.custom_name = bytes_of(code->custom_code());
    op.inputs = integers_of(from->inputs());
    op.outputs = integers_of(from->outputs());
    op.options.dilations[0] = op.options.dilations[1] = 1;
    if (from->options())
        read_options(from, &op.options);
    *operator_out = op;
    return true;
}
