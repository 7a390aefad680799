/* Reads the style of a reply, and hands the results to the writer of its format. */
#include "api/replies/reply.h"

#include "api/formats/json_tensor.h"
#include "api/formats/npy.h"
#include "api/formats/safetensors.h"
#include "api/replies/image.h"
#include "api/request/arguments.h"
#include "api/request/json.h"

enum { DEFAULT_QUALITY = 90 };

static const char *const format_words[FORMAT_COUNT + 1] = {"json", "text", "npy", "safetensors",
                                                           "png",  "jpeg", "rgba"};

const char *reply_format_name(format f)
{
    return format_words[f];
}

bool reply_format_is_binary(format f)
{
    return f != FORMAT_JSON && f != FORMAT_TEXT;
}

bool reply_format_of_extension(const char *extension, format *format_out)
{
    static const char *const extensions[FORMAT_COUNT] = {"json", "txt", "npy", "safetensors",
                                                         "png",  "jpg", "rgba"};
    for (int f = 0; f < FORMAT_COUNT; f++) {
        if (strcasecmp(extension, extensions[f]) == 0 ||
            strcasecmp(extension, format_words[f]) == 0) {
            *format_out = (format)f;
            return true;
        }
    }
    return false;
}

static bool read_image_style(api_job *job, form *f, reply_style *style)
{
    const field *normalize = form_take(f, "normalize"), *quality = form_take(f, "quality");
    int64_t percent = DEFAULT_QUALITY;
    if (!read_flag(job, normalize, &style->normalize))
        return false;
    if (!read_integer(job, quality, &percent))
        return false;
    if (style->normalize && !format_is_image(style->format))
        return refuse_value(job, normalize, "false unless the format is png, jpeg or rgba");
    if (percent < 1 || percent > 100)
        return refuse_value(job, quality, "in 1..100");
    style->quality = (int)percent;
    return true;
}

bool reply_read_style(api_job *job, form *f, reply_style *style)
{
    int chosen = (int)style->format;
    if (!read_word(job, form_take(f, "format"), format_words, &chosen))
        return false;
    style->format = (format)chosen;
    if (!read_flag(job, form_take(f, "nested"), &style->nested))
        return false;
    return read_image_style(job, f, style);
}

bool reply_charge_work(api_job *job, const reply_style *style, const results *r)
{
    if (r->count > 1 && (style->format == FORMAT_NPY || format_is_image(style->format)))
        return FAIL(job, API_NOT_ACCEPTABLE, "format",
                    "%s holds one tensor, but the reply has %d; ask for safetensors or json",
                    format_words[style->format], r->count);
    if (format_is_image(style->format))
        return image_charge_work(job, style, r);
    double numbers = 0;
    for (int i = 0; i < r->count && style->format == FORMAT_JSON; i++)
        numbers += (double)r->tensors[i].count;
    return job_charge_work(job, numbers * WORK_PER_NUMBER_AS_TEXT);
}

bool reply_json(const cJSON *value, api_reply *out)
{
    out->format = FORMAT_JSON;
    writer_puts(&out->body, json_print(value));
    writer_puts(&out->body, "\n");
    return true;
}

static void write_member(writer *w, const char *name, const cJSON *value)
{
    if (value) {
        writer_puts(w, name);
        writer_puts(w, json_print(value));
    }
}

/* Tensors' names need no escaping. */
static bool write_json(api_job *job, writer *w, bool nested, const results *r)
{
    bool groups = r->group && r->count > 1;
    for (int i = 0; i < r->count; i++) {
        writer_puts(w, i == 0 ? "{\"" : ",\"");
        if (groups && i == 1)
            writer_printf(w, "%s\":{\"", r->group);
        writer_puts(w, r->tensors[i].name);
        writer_puts(w, "\":");
        if (!json_tensor_write(job, w, &r->tensors[i], nested))
            return false;
    }
    writer_puts(w, groups ? "}" : "");
    write_member(w, ",\"padding\":", r->padding);
    write_member(w, ",\"steps\":", r->steps);
    writer_puts(w, "}\n");
    return true;
}

bool reply_results(api_job *job, const reply_style *style, const results *r, api_reply *out)
{
    if (style->format == FORMAT_JSON)
        return write_json(job, &out->body, style->nested, r);
    out->padding = r->padding ? json_print(r->padding) : NULL;
    if (format_is_image(style->format))
        return image_write(job, style, r, out);
    if (style->format == FORMAT_NPY)
        npy_write(&out->body, r->tensors);
    else
        safetensors_write(&out->body, r->tensors, r->count);
    return true;
}
