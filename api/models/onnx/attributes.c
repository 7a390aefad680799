#include "api/models/onnx/attributes.h"

#include "api/base/writer.h"
#include "api/models/builder.h"

enum { MOST_ATTRIBUTES = 64, LONGEST_LIST = 65536 };

/* The format's numbers for the kinds of attribute. */
enum { NUMBER = 1, INTEGER, WORD, TENSOR, NUMBERS = 6, INTEGERS };

const char *onnx_refusal_of_tensor(api_job *job, const tensor *t)
{
    return text_format(job->arena, "samepad does not compute with a tensor of %s", t->unknown_type);
}

static bool print_list(api_job *job, const Onnx__Attribute *a, field *f)
{
    size_t count = a->kind == NUMBERS ? a->n_numbers : a->n_integers;
    writer w = {.arena = job->arena};
    if (count > LONGEST_LIST)
        return FAIL(job, SP_TOO_LARGE, NULL, "%s has more than %d items", f->name, LONGEST_LIST);
    if (!job_charge_work(job, (double)count * WORK_PER_NUMBER_AS_TEXT))
        return false;
    writer_puts(&w, "[");
    for (size_t i = 0; i < count; i++) {
        if (a->kind == NUMBERS)
            writer_printf(&w, "%s%.17g", i ? ", " : "", (double)a->numbers[i]);
        else
            writer_printf(&w, "%s%" PRId64, i ? ", " : "", a->integers[i]);
    }
    writer_puts(&w, "]");
    f->value = text_of(text_copy(job->arena, writer_join(&w)));
    return job->arena->state == ARENA_OK;
}

static bool read_tensor(api_job *job, const Onnx__Tensor *t, text external, field *f,
                        const char **refusal_out)
{
    if (!t)
        return FAIL(job, API_BAD_REQUEST, NULL, "%s holds no tensor", f->name);
    if (!ALLOCATE(job, f->binary, 1) || !onnx_read_tensor(job, t, external, f->binary))
        return false;
    if (f->binary->unknown_type)
        *refusal_out = onnx_refusal_of_tensor(job, f->binary);
    return true;
}

static bool read_value(api_job *job, const Onnx__Attribute *a, text external, field *f,
                       const char **refusal_out)
{
    arena *memory = job->arena;
    switch (a->kind) {
    case NUMBER:
        f->value = text_of(text_format(memory, "%.17g", (double)a->number));
        return true;
    case INTEGER:
        f->value = text_of(text_format(memory, "%" PRId64, a->integer));
        return true;
    case WORD:
        f->value = text_of(text_format(
            memory, "\"%s\"", builder_name(job, (text){(const char *)a->word.data, a->word.len})));
        return true;
    case NUMBERS:
    case INTEGERS:
        return print_list(job, a, f);
    case TENSOR:
        return read_tensor(job, a->tensor, external, f, refusal_out);
    default:
        *refusal_out = text_format(memory, "samepad does not read what its attribute %s holds",
                                   text_excerpt(memory, text_of(f->name)));
        return true;
    }
}

bool onnx_read_attributes(api_job *job, const Onnx__Node *node, text external, form *arguments,
                          const char **refusal_out)
{
    if (node->n_attributes > MOST_ATTRIBUTES)
        return FAIL(job, SP_TOO_LARGE, NULL, "it has more than %d attributes", MOST_ATTRIBUTES);
    for (size_t i = 0; i < node->n_attributes; i++) {
        const Onnx__Attribute *a = node->attributes[i];
        field f = {.name = builder_name(job, text_of(a->name)), .value = text_of("")};
        if (!read_value(job, a, external, &f, refusal_out) || !form_add(job, arguments, f))
            return false;
    }
    return true;
}
