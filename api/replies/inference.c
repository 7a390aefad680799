/* Writes the outputs of an inference as JSON, followed by those that were asked for in binary. */
#include "api/replies/inference.h"

#include "api/base/numbers.h"
#include "api/formats/json_list.h"
#include "api/request/json.h"

/* ---- Classes, which are strings of the form SCORE:INDEX or SCORE:INDEX:LABEL ---- */

static const char *class_text(arena *a, const ranked_class *c)
{
    const char *score = number_text(a, SP_FLOAT32, (sp_scalar){.f = c->score});
    return text_format(a, "%s:%" PRId64 "%s%s", score, c->index, c->label ? ":" : "",
                       c->label ? c->label : "");
}

static bool write_classes(api_job *job, writer *w, const ranking *r)
{
    writer_puts(w, "[");
    for (int64_t i = 0; i < r->batch * r->count && job_may_proceed(job); i++) {
        writer_puts(w, i > 0 ? "," : "");
        writer_puts(w,
                    json_print(cJSON_CreateStringReference(class_text(job->arena, &r->best[i]))));
    }
    writer_puts(w, "]");
    return !job->stopped;
}

/* Each string follows its length, which takes four bytes. */
static text pack_classes(api_job *job, const ranking *r)
{
    writer w = {.arena = job->arena};
    for (int64_t i = 0; i < r->batch * r->count && job_may_proceed(job); i++) {
        text string = text_of(class_text(job->arena, &r->best[i]));
        uint32_t length = (uint32_t)string.size;
        writer_put(&w, (text){(const char *)&length, sizeof length});
        writer_put(&w, string);
    }
    return writer_join(&w);
}

/* ---- Outputs ---- */

static cJSON *describe(const inference_output *output)
{
    const tensor *t = output->values;
    const ranking *r = &output->classes;
    cJSON *object = cJSON_CreateObject();
    json_add_string(object, "name", t->name);
    json_add_string(object, "datatype", r->count > 0 ? "BYTES" : inference_datatype(t->dtype));
    if (r->count == 0)
        json_add_integers(object, "shape", t->shape, t->rank);
    else if (r->has_batch)
        json_add_integers(object, "shape", (int64_t[]){r->batch, r->count}, 2);
    else
        json_add_integers(object, "shape", &r->count, 1);
    return object;
}

static bool write_output(api_job *job, writer *w, inference_output *output)
{
    bool has_classes = output->classes.count > 0;
    json_write_open(w, describe(output));
    if (output->is_binary) {
        output->bytes =
            has_classes ? pack_classes(job, &output->classes) : tensor_bytes(output->values);
        writer_printf(w, ",\"parameters\":{\"binary_data_size\":%zu}", output->bytes.size);
        return !job->stopped;
    }
    writer_puts(w, ",\"data\":");
    return has_classes ? write_classes(job, w, &output->classes)
                       : json_list_write(job, w, output->values, false);
}

bool inference_write(api_job *job, const cJSON *head, inference_output *outputs, int count,
                     api_reply *out)
{
    writer *w = &out->body;
    bool any_binary = false;
    json_write_open(w, head);
    writer_puts(w, ",\"outputs\":[");
    for (int i = 0; i < count; i++) {
        if (!write_output(job, w, &outputs[i]))
            return false;
        any_binary |= outputs[i].is_binary;
        writer_puts(w, i + 1 < count ? "}," : "}");
    }
    writer_puts(w, "]}");
    out->format = any_binary ? FORMAT_BYTES : FORMAT_JSON;
    if (!any_binary)
        return true;
    /* Spaces align the first tensor, so that a browser can view it in place. */
    writer_printf(w, "%*s", (int)(-w->size % 8), "");
    out->json_length = w->size;
    for (int i = 0; i < count; i++)
        if (outputs[i].is_binary)
            writer_borrow(w, outputs[i].bytes);
    return true;
}
