#include "api/vectors/suite.h"

#include "api/formats/csv_writer.h"
#include "api/formats/hex.h"
#include "api/formats/json_tensor.h"
#include "api/formats/npy.h"
#include "api/replies/formats.h"
#include "api/replies/reply.h"
#include "api/request/json.h"
#include "api/vectors/c_headers.h"
#include "api/vectors/verilog.h"

#include <assert.h>

enum { WORK_PER_FILE = 100000 };

bool suite_begin(api_job *job, format f, suite *s)
{
    *s = (suite){.job = job, .format = f, .rows = {.arena = job->arena}};
    if (f == FORMAT_NPY || f == FORMAT_RAW || f == FORMAT_HEX || f == FORMAT_CSV || f == FORMAT_C)
        return ALLOCATE(job, s->names, MOST_CASES);
    return FAIL(job, API_NOT_ACCEPTABLE, "format",
                "test vectors come as npy, raw, hex, csv or c, not %s", reply_format_name(f));
}

/* Returns the contents of a new file, which are valid until the next. NULL on failure. */
static writer *add_file(suite *s, const char *path)
{
    if (!job_charge_work(s->job, WORK_PER_FILE))
        return NULL;
    if (s->file_count == s->file_capacity) {
        zip_member *old = s->files;
        s->file_capacity = 2 * s->file_capacity + 64;
        if (!ALLOCATE(s->job, s->files, s->file_capacity))
            return NULL;
        for (int i = 0; i < s->file_count; i++)
            s->files[i] = old[i];
    }
    zip_member *file = &s->files[s->file_count++];
    file->name = path;
    file->contents =
        file == s->files ? (writer){.arena = s->job->arena} : writer_after(&file[-1].contents);
    return &file->contents;
}

/* The file goes in the folder of the latest case. */
static writer *add_case_file(suite *s, const char *stem, const char *extension)
{
    return add_file(
        s, text_format(s->job->arena, "%s/%s.%s", s->names[s->case_count - 1], stem, extension));
}

/* ---- Tensors ---- */

/* Checks the tensor against the limits and the format, and charges for writing it. */
static bool admit_tensor(suite *s, const tensor *t)
{
    assert(t->data && !t->name[strspn(t->name, "abcdefghijklmnopqrstuvwxyz0123456789_")]);
    if (s->format == FORMAT_NPY && !npy_can_hold(t->dtype))
        return FAIL(s->job, API_NOT_ACCEPTABLE, "format",
                    "npy cannot hold %s; ask for raw, hex, csv or c", sp_dtype_name(t->dtype));
    s->bytes += (int64_t)tensor_bytes(t).size;
    if (!job_check_tensor_size(s->job, "count", "the suite's tensors", s->bytes, SP_UINT8))
        return false;
    if (s->format != FORMAT_NPY &&
        !job_charge_work(s->job, 2.0 * (double)t->count * WORK_PER_NUMBER_AS_TEXT))
        return false;
    return catalog_note(s->job, &s->tensors, t);
}

static bool add_tensor_file(suite *s, const tensor *t)
{
    writer *w = add_case_file(s, t->name, reply_formats[s->format].extension);
    if (!w)
        return false;
    if (s->format == FORMAT_HEX)
        return hex_write(s->job, w, t);
    if (s->format == FORMAT_CSV)
        return csv_write(s->job, w, t);
    if (s->format == FORMAT_NPY)
        npy_write(w, t);
    else
        writer_borrow(w, tensor_bytes(t));
    return true;
}

/* In C they are arrays of case.h, and have no files. */
static bool add_tensors(suite *s, const tensor *tensors, int count)
{
    for (const tensor *t = tensors; t < tensors + count; t++) {
        if (!admit_tensor(s, t))
            return false;
        if (s->format != FORMAT_C && !add_tensor_file(s, t))
            return false;
    }
    return true;
}

/* ---- JSON ---- */

static bool add_json(suite *s, const char *stem, const cJSON *value)
{
    writer *w = add_case_file(s, stem, "json");
    if (w)
        writer_printf(w, "%s\n", json_print(value));
    return w != NULL;
}

static bool add_reply(suite *s, const test_case *t)
{
    cJSON *tensors = json_add(t->reply, "tensors", cJSON_CreateObject());
    for (const tensor *each = t->tensors; each < t->tensors + t->tensor_count; each++) {
        cJSON *entry = json_add(tensors, each->name, cJSON_CreateObject());
        json_add_string(entry, "dtype", sp_dtype_name(each->dtype));
        json_add_integers(entry, "shape", each->shape, each->rank);
    }
    json_add_number(t->reply, "tolerance", SP_FLOAT64, (sp_scalar){.f = t->tolerance});
    return add_json(s, "reply", t->reply);
}

/* Only .npy files say what they hold. For the others this has the request with its operands. */
static bool add_replay(suite *s, const test_case *t)
{
    writer *w = add_case_file(s, "replay", "json");
    if (!w)
        return false;
    json_write_open(w, t->request);
    for (const tensor *each = t->tensors; each < t->tensors + t->operand_count; each++) {
        writer_printf(w, ",\n\"%s\":", each->name);
        if (!json_tensor_write(s->job, w, each, false))
            return false;
    }
    writer_puts(w, "}\n");
    return true;
}

/* ---- Cases ---- */

static bool add_settings(suite *s, const test_case *t)
{
    case_settings settings;
    if (!settings_describe(s->job, t, &settings))
        return false;
    if (!add_tensors(s, settings.arrays, settings.array_count))
        return false;
    bool is_c = s->format == FORMAT_C;
    writer *w = add_case_file(s, is_c ? "case" : "parameters", reply_formats[s->format].extension);
    if (!w)
        return false;
    if (is_c)
        return c_write_case(s->job, s->names[s->case_count - 1], t, &settings, w, &s->rows);
    verilog_write_parameters(&settings, w);
    return true;
}

bool suite_add(suite *s, const test_case *t)
{
    if (s->case_count == MOST_CASES)
        return FAIL(s->job, SP_TOO_LARGE, NULL, "a suite can have at most %d cases", MOST_CASES);
    s->names[s->case_count] = text_format(s->job->arena, "case_%04d", s->case_count);
    s->case_count++;
    if (!add_json(s, "request", t->request) || !add_reply(s, t))
        return false;
    if (!add_tensors(s, t->tensors, t->tensor_count))
        return false;
    if (s->format != FORMAT_NPY && !add_replay(s, t))
        return false;
    return (s->format != FORMAT_C && s->format != FORMAT_HEX) || add_settings(s, t);
}

static bool add_contents(suite *s)
{
    writer *w = add_file(s, s->format == FORMAT_C ? "cases.h" : "cases.vh");
    if (!w)
        return false;
    if (s->format == FORMAT_C)
        return c_write_table(s->job, s->names, s->case_count, &s->tensors, &s->rows, w);
    verilog_write_constants(s->case_count, &s->tensors, w);
    return true;
}

bool suite_reply(suite *s, const reply_style *style, api_reply *out)
{
    assert(s->case_count > 0);
    if ((s->format == FORMAT_C || s->format == FORMAT_HEX) && !add_contents(s))
        return false;
    if (s->job->arena->state != ARENA_OK)
        return false;
    return reply_files(s->job, style, s->files, s->file_count, out);
}
