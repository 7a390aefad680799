/* The table of the formats of model files, and what follows the reading of any of them. */
#include "api/models/model_file.h"

#include "api/formats/foreign.h"
#include "api/models/onnx/file.h"
#include "api/models/onnx/reader.h"
#include "api/models/pads.h"
#include "api/models/tflite/reader.h"

typedef struct model_format {
    bool (*detect)(text bytes);
    bool (*read)(api_job *job, const model_file *file, builder *b, pipeline *p);
    /* NULL if the format has no external data. */
    bool (*name_data)(api_job *job, text bytes, const char **name_out);
    bool copies_bytes;
} model_format;

static const model_format formats[] = {
    {tflite_detect, tflite_read},
    {onnx_detect, onnx_read, onnx_name_data, .copies_bytes = true},
};

static const model_format *find_format(text bytes)
{
    for (const model_format *f = formats; f < formats + COUNT_OF(formats); f++)
        if (f->detect(bytes))
            return f;
    return NULL;
}

bool model_file_detect(text bytes)
{
    return find_format(bytes) != NULL;
}

bool model_file_is_borrowed(text bytes)
{
    const model_format *format = find_format(bytes);
    return !format || !format->copies_bytes;
}

bool model_file_name_data(api_job *job, text bytes, const char **name_out)
{
    const model_format *format = find_format(bytes);
    *name_out = NULL;
    return !format || !format->name_data || format->name_data(job, bytes, name_out);
}

/* ---- The inputs' layouts ---- */

/* A file does not say which axis of an input has the channels, and may transpose it before the
 * first window. That window's number of channels tells, unless both ends of the shape have it or
 * neither.
 */
static sp_layout guess_order(const pipeline *p, const tensor *input)
{
    const step *s = p->steps, *end = s + p->count;
    while (s < end && !s->window)
        s++;
    if (s == end)
        return p->dialect->layout;
    bool first = input->shape[1] == s->window->op.channels;
    bool last = input->shape[input->rank - 1] == s->window->op.channels;
    if (first == last || s->window_input <= p->steps[p->input_count - 1].value)
        return s->window->op.layout;
    return first ? SP_CHANNELS_FIRST : SP_CHANNELS_LAST;
}

static void describe_inputs(pipeline *p)
{
    for (tensor *t = p->inputs; t < p->inputs + p->input_count; t++) {
        int rank = t->rank - 2;
        if (rank < 1 || rank > SP_MAX_RANK)
            continue;
        step *s = &p->steps[t - p->inputs];
        s->axes = (axes_form){guess_order(p, t), true, true};
        t->layout = tensor_layout_name(rank, s->axes);
        p->rank = t == p->inputs ? rank : p->rank;
    }
    for (step *s = p->steps; s < p->steps + p->input_count; s++)
        s->tensor_name = s->name;
    if (p->input_count > 0) {
        p->input = p->inputs[0];
        p->dtype = p->inputs[0].dtype;
    }
}

/* ---- Reading ---- */

static bool refuse_format(api_job *job, const model_file *file)
{
    if (text_starts(file->bytes, "version https://git-lfs"))
        return foreign_refuse(job, file->field, foreign_find(file->bytes));
    return FAIL(job, API_BAD_REQUEST, file->field,
                "%s is neither an ONNX file nor a TFLite file; export the network as one of those",
                file->field);
}

bool model_file_read(api_job *job, const model_file *file, pipeline *p)
{
    const model_format *format = find_format(file->bytes);
    builder b;
    if (!format)
        return refuse_format(job, file);
    if (!format->read(job, file, &b, p))
        return FAIL(job, job->error.code, file->field, "%s", job->error.message);
    if (p->input_count == 0 || p->output_count == 0)
        return FAIL(job, SP_VALUE_ERROR, file->field, "the model has no %s",
                    p->input_count == 0 ? "input" : "output");
    p->file_field = file->field;
    describe_inputs(p);
    return pads_attach(job, p);
}
