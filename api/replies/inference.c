/* Writes the outputs of an inference as JSON, followed by those that were asked for in binary. */
#include "api/replies/inference.h"
#include "api/formats/json_list.h"
#include "api/request/json.h"

bool inference_write(api_job *job, const cJSON *head, const tensor *outputs,
                     const wanted_output *wanted, int count, api_reply *out)
{
    writer *w = &out->body;
    bool any_binary = false;
    json_write_open(w, head);
    writer_puts(w, ",\"outputs\":[");
    for (int i = 0; i < count; i++) {
        cJSON *output = cJSON_CreateObject();
        json_add_string(output, "name", outputs[i].name);
        json_add_string(output, "datatype", inference_datatype(outputs[i].dtype));
        json_add_integers(output, "shape", outputs[i].shape, outputs[i].rank);
        json_write_open(w, output);
        any_binary |= wanted[i].binary;
        if (wanted[i].binary) {
            writer_printf(w, ",\"parameters\":{\"binary_data_size\":%zu}",
                          tensor_bytes(&outputs[i]).size);
        } else {
            writer_puts(w, ",\"data\":");
            if (!json_list_write(job, w, &outputs[i], false))
                return false;
        }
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
        if (wanted[i].binary)
            writer_borrow(w, tensor_bytes(&outputs[i]));
    return true;
}
