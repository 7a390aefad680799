/* Names each format of a reply, and hands the results to its writer. */
#include "api/replies/formats.h"

#include "api/formats/csv_writer.h"
#include "api/formats/json_tensor.h"
#include "api/formats/npy.h"
#include "api/formats/npz.h"
#include "api/formats/safetensors.h"
#include "api/replies/image.h"
#include "api/request/arguments.h"
#include "api/request/json.h"

static void write_member(writer *w, const char *name, const cJSON *value)
{
    if (value) {
        writer_puts(w, name);
        writer_puts(w, json_print(value));
    }
}

/* Tensors' names need no escaping. */
static bool write_json(api_job *job, const reply_style *style, const results *r, api_reply *out)
{
    writer *w = &out->body;
    bool groups = r->group && r->count > 1;
    for (int i = 0; i < r->count; i++) {
        writer_puts(w, i == 0 ? "{\"" : ",\"");
        if (groups && i == 1)
            writer_printf(w, "%s\":{\"", r->group);
        writer_puts(w, r->tensors[i].name);
        writer_puts(w, "\":");
        if (!json_tensor_write(job, w, &r->tensors[i], style->nested))
            return false;
    }
    writer_puts(w, groups ? "}" : "");
    write_member(w, ",\"padding\":", r->padding);
    write_member(w, ",\"quantization\":", r->quantization);
    write_member(w, ",\"steps\":", r->steps);
    writer_puts(w, "}\n");
    return true;
}

static bool write_npy(api_job *job, const reply_style *style, const results *r, api_reply *out)
{
    (void)job, (void)style;
    npy_write(&out->body, r->tensors);
    return true;
}

static bool write_safetensors(api_job *job, const reply_style *style, const results *r,
                              api_reply *out)
{
    (void)job, (void)style;
    safetensors_write(&out->body, r->tensors, r->count);
    return true;
}

bool format_write_archive(api_job *job, const reply_style *style, const zip_member *files,
                          int count, api_reply *out)
{
    if (!style->takes_files)
        return zip_write(job, &out->body, files, count);
    out->files = files;
    out->file_count = count;
    return true;
}

static bool write_npz(api_job *job, const reply_style *style, const results *r, api_reply *out)
{
    const zip_member *members = npz_members(job, r->tensors, r->count);
    return members && format_write_archive(job, style, members, r->count, out);
}

static void describe_output(api_job *job, const results *r, api_reply *out)
{
    out->dtype = sp_dtype_name(r->tensors->dtype);
    out->shape = tensor_shape_text(job, r->tensors);
}

static bool write_csv(api_job *job, const reply_style *style, const results *r, api_reply *out)
{
    (void)style;
    describe_output(job, r, out);
    return csv_write(job, &out->body, r->tensors);
}

static bool write_raw(api_job *job, const reply_style *style, const results *r, api_reply *out)
{
    (void)style;
    describe_output(job, r, out);
    writer_borrow(&out->body, tensor_bytes(r->tensors));
    return true;
}

/* clang-format off */
const format_info reply_formats[FORMAT_COUNT] = {
    [FORMAT_JSON] = {{"json"}, "json", "application/json",
        .is_lossless = true, .prints_numbers = true, .write = write_json},
    [FORMAT_TEXT] = {{"text"}, "txt", "text/plain; charset=utf-8"},
    [FORMAT_NPY] = {{"npy"}, "npy", "application/x-npy",
        .is_lossless = true, .holds_one = true, .can_hold = npy_can_hold, .write = write_npy},
    [FORMAT_SAFETENSORS] = {{"safetensors"}, "safetensors", "application/x-safetensors",
        .is_lossless = true, .write = write_safetensors},
    [FORMAT_NPZ] = {{"npz"}, "npz", "application/x-npz",
        .is_lossless = true, .can_hold = npy_can_hold, .write = write_npz},
    [FORMAT_CSV] = {{"csv"}, "csv", "text/csv",
        .holds_one = true, .prints_numbers = true, .write = write_csv},
    [FORMAT_RAW] = {{"raw"}, "bin", "application/octet-stream",
        .holds_one = true, .write = write_raw},
    [FORMAT_PNG] = {{"png"}, "png", "image/png",
        .holds_one = true, .write = image_write},
    [FORMAT_JPEG] = {{"jpeg", "jpg"}, "jpeg", "image/jpeg",
        .holds_one = true, .write = image_write},
    [FORMAT_WEBP] = {{"webp"}, "webp", "image/webp",
        .holds_one = true, .write = image_write},
    [FORMAT_RGBA] = {{"rgba"}, "rgba", "image/x-rgba",
        .holds_one = true, .write = image_write},
    [FORMAT_HEX] = {{"hex"}, "hex", .is_for_suites_only = true},
    [FORMAT_C] = {{"c"}, "h", .is_for_suites_only = true},
    [FORMAT_BYTES] = {{"raw"}, "bin", "application/octet-stream"},
    [FORMAT_ZIP] = {{"zip"}, "zip", "application/zip"},
};
/* clang-format on */

static bool is_among(text word, const char *const spellings[2])
{
    for (int i = 0; i < 2 && spellings[i]; i++)
        if (text_equals_ignoring_case(word, text_of(spellings[i])))
            return true;
    return false;
}

bool format_read(api_job *job, const field *f, format *format_out)
{
    const char *words[FORMAT_NAMED_COUNT + 1] = {0};
    if (!f)
        return true;
    for (format each = 0; each < FORMAT_NAMED_COUNT; each++) {
        words[each] = reply_formats[each].words[0];
        if (is_among(field_unquoted(f), reply_formats[each].words)) {
            *format_out = each;
            return true;
        }
    }
    int chosen = 0; /* this reads a word with escapes, or words the error */
    if (!read_word(job, f, words, &chosen))
        return false;
    *format_out = (format)chosen;
    return true;
}

bool format_of_extension(text extension, format *format_out)
{
    for (format each = 0; each < FORMAT_NAMED_COUNT; each++) {
        const format_info *info = &reply_formats[each];
        if (is_among(extension, info->words) ||
            text_equals_ignoring_case(extension, text_of(info->extension))) {
            *format_out = each;
            return true;
        }
    }
    return false;
}
