/* Reads the style of a reply, and hands the results to the writer of its format. */
#include "api/replies/reply.h"

#include "api/formats/picture.h"
#include "api/replies/formats.h"
#include "api/replies/image.h"
#include "api/request/arguments.h"
#include "api/request/json.h"

enum { DEFAULT_QUALITY = 90 };

const char *reply_format_name(format f)
{
    return reply_formats[f].words[0];
}

bool reply_format_is_binary(format f)
{
    return f != FORMAT_JSON && f != FORMAT_TEXT && f != FORMAT_CSV;
}

bool reply_format_is_for_suites_only(format f)
{
    return reply_formats[f].is_for_suites_only;
}

bool reply_format_of_extension(const char *extension, format *format_out)
{
    return format_of_extension(text_of(extension), format_out);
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
        return refuse_value(job, normalize, "false unless the format is png, jpeg, webp or rgba");
    if (percent < 1 || percent > 100)
        return refuse_value(job, quality, "in 1..100");
    style->quality = (int)percent;
    return true;
}

bool reply_read_style(api_job *job, form *f, reply_style *style)
{
    if (!format_read(job, form_take(f, "format"), &style->format))
        return false;
    if (!read_flag(job, form_take(f, "nested"), &style->nested))
        return false;
    return read_image_style(job, f, style);
}

bool reply_charge_work(api_job *job, const reply_style *style, const results *r)
{
    const format_info *info = &reply_formats[style->format];
    if (r->count > 1 && info->holds_one)
        return FAIL(job, API_NOT_ACCEPTABLE, "format",
                    "%s holds one tensor, but the reply has %d; ask for npz, safetensors or json",
                    info->words[0], r->count);
    for (int i = 0; i < r->count && info->can_hold; i++)
        if (!info->can_hold(r->tensors[i].dtype))
            return FAIL(job, API_NOT_ACCEPTABLE, "format",
                        "%s cannot hold %s; ask for safetensors, raw or json", info->words[0],
                        sp_dtype_name(r->tensors[i].dtype));
    if (format_is_image(style->format))
        return image_charge_work(job, style, r);
    double numbers = 0;
    for (int i = 0; i < r->count && info->prints_numbers; i++)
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

bool reply_files(api_job *job, const reply_style *style, const zip_member *files, int count,
                 api_reply *out)
{
    out->format = FORMAT_ZIP;
    return format_write_archive(job, style, files, count, out);
}

/* A value for each channel could make a header longer than proxies accept. */
static const cJSON *without_lists(const cJSON *object)
{
    cJSON *rest = cJSON_CreateObject();
    for (cJSON *member = object->child; member; member = member->next)
        if (!cJSON_IsArray(member))
            cJSON_AddItemReferenceToObject(rest, member->string, member);
    return rest;
}

bool reply_results(api_job *job, const reply_style *style, const results *r, api_reply *out)
{
    if (style->format != FORMAT_JSON && r->padding)
        out->padding = json_print(r->padding);
    if (style->format != FORMAT_JSON && r->quantization)
        out->quantization = json_print(without_lists(r->quantization));
    return reply_formats[style->format].write(job, style, r, out);
}
