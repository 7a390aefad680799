#include "api/vectors/c_headers.h"

#include "api/base/numbers.h"
#include "api/formats/hex.h"

#include <ctype.h>
#include <math.h>

enum { INTEGERS_PER_LINE = 16, FLOATS_PER_LINE = 5, TICKS_PER_NUMBER = 32 };

/* ---- Literals ---- */

/* C has no portable type for the short floats, which are therefore written as their bits. */
static const char *type_name(arena *a, sp_dtype dtype)
{
    if (sp_dtype_kind(dtype) != 'f')
        return text_format(a, "%s_t", sp_dtype_name(dtype));
    return dtype == SP_FLOAT32 ? "float" : dtype == SP_FLOAT64 ? "double" : "uint16_t";
}

/* A compiler may round a decimal constant either way, but not a hexadecimal one. */
static void write_float(writer *w, double value, const char *suffix)
{
    if (isfinite(value))
        writer_printf(w, "%a%s", value, suffix);
    else
        writer_puts(w, isnan(value) ? "NAN" : value < 0 ? "-INFINITY" : "INFINITY");
}

/* The magnitude of the lowest value does not fit its type. */
static void write_integer(writer *w, int64_t value)
{
    char digits[NUMBER_TEXT_BYTES];
    if (value == INT64_MIN || value == INT32_MIN)
        writer_puts(w, value == INT64_MIN ? "INT64_MIN" : "INT32_MIN");
    else
        writer_put(w, text_between(digits, integer_write(digits, value)));
}

static void write_element(writer *w, const tensor *t, int64_t index)
{
    sp_scalar value = tensor_at(t, index);
    if (t->dtype == SP_FLOAT32 || t->dtype == SP_FLOAT64)
        write_float(w, value.f, t->dtype == SP_FLOAT32 ? "f" : "");
    else if (sp_dtype_kind(t->dtype) == 'f')
        writer_printf(w, "0x%04" PRIx64, hex_bits(t, index));
    else if (t->dtype == SP_UINT64)
        writer_printf(w, "%" PRIu64 "u", value.u);
    else
        write_integer(w, value.i);
}

/* The string may be a user's. Escaping all but a few characters also rules out trigraphs. It is cut
 * at a length that every compiler takes. */
static void write_string(writer *w, const char *string)
{
    enum { LONGEST_STRING = 256 };
    writer_puts(w, "\"");
    for (const char *at = string; *at && at < string + LONGEST_STRING; at++) {
        unsigned char byte = (unsigned char)*at;
        bool is_plain = byte < 0x80 && (isalnum(byte) || strchr("_./ :;-", byte));
        writer_printf(w, is_plain ? "%c" : "\\%03o", byte);
    }
    writer_puts(w, "\"");
}

/* ---- case.h ---- */

static void write_setting(writer *w, const case_settings *s, setting which)
{
    if (which >= FIRST_WORD_SETTING) {
        write_string(w, s->words[which]);
        return;
    }
    double value = s->numbers[which];
    writer_puts(w, value < 0 ? "(" : "");
    if (which >= FIRST_REAL_SETTING)
        write_float(w, value, "");
    else
        write_integer(w, (int64_t)value);
    writer_puts(w, value < 0 ? ")" : "");
}

static bool write_array(api_job *job, writer *w, const char *name, const tensor *t)
{
    int per_line = sp_dtype_kind(t->dtype) == 'f' || sp_dtype_size(t->dtype) > 2
                       ? FLOATS_PER_LINE
                       : INTEGERS_PER_LINE;
    writer_printf(w, "\n/* %s %s */\nstatic const %s %s_%s[%" PRId64 "] = {",
                  sp_dtype_name(t->dtype), tensor_shape_text(job, t),
                  type_name(job->arena, t->dtype), name, t->name, t->count);
    for (int64_t i = 0; i < t->count; i++) {
        writer_puts(w, i % per_line == 0 ? "\n    " : " ");
        write_element(w, t, i);
        writer_puts(w, ",");
        if (!job_tick(job, TICKS_PER_NUMBER))
            return false;
    }
    writer_puts(w, "\n};\n");
    return true;
}

static bool write_arrays(api_job *job, const char *name, const tensor *tensors, int count,
                         writer *header, writer *rows)
{
    for (const tensor *t = tensors; t < tensors + count; t++) {
        if (!write_array(job, header, name, t))
            return false;
        writer_printf(rows, "        .%s = %s_%s,\n        .%s_count = %" PRId64 ",\n", t->name,
                      name, t->name, t->name, t->count);
    }
    return true;
}

bool c_write_case(api_job *job, const char *name, const test_case *t, const case_settings *s,
                  writer *header, writer *rows)
{
    const char *prefix = name_in_capitals(job->arena, name);
    writer_printf(header,
                  "/* A test vector from samepad. request.json has its arguments. */\n"
                  "#ifndef %s_H\n#define %s_H\n\n#include <math.h>\n#include <stdint.h>\n\n",
                  prefix, prefix);
    writer_printf(rows, "    {\n        SAMEPAD_SETTINGS(%s),\n        .name = \"%s\",\n", prefix,
                  name);
    for (setting i = 0; i < SETTING_COUNT; i++) {
        writer_printf(header, "#define %s_%s ", prefix,
                      name_in_capitals(job->arena, setting_names[i]));
        write_setting(header, s, i);
        writer_puts(header, "\n");
    }
    if (!write_arrays(job, name, t->tensors, t->tensor_count, header, rows))
        return false;
    if (!write_arrays(job, name, s->arrays, s->array_count, header, rows))
        return false;
    writer_puts(header, "\n#endif\n");
    writer_puts(rows, "    },\n");
    return true;
}

/* ---- cases.h ---- */

static void write_struct(arena *a, const catalog *tensors, writer *w)
{
    writer_puts(w, "struct samepad_case {\n");
    for (setting i = 0; i < SETTING_COUNT; i++)
        writer_printf(w, "    %s%s;\n",
                      i < FIRST_REAL_SETTING   ? "int32_t "
                      : i < FIRST_WORD_SETTING ? "double "
                                               : "const char *",
                      setting_names[i]);
    writer_puts(w, "    const char *name;\n");
    for (const catalog_entry *e = tensors->entries; e < tensors->entries + tensors->count; e++)
        writer_printf(w, "    const %s *%s;\n    size_t %s_count;\n",
                      e->is_mixed ? "void" : type_name(a, e->dtype), e->name, e->name);
    writer_puts(w, "};\n\n#define SAMEPAD_SETTINGS(CASE)");
    for (setting i = 0; i < SETTING_COUNT; i++)
        writer_printf(w, "%s \\\n    .%s = CASE##_%s", i ? "," : "", setting_names[i],
                      name_in_capitals(a, setting_names[i]));
    writer_puts(w, "\n\n");
}

bool c_write_table(api_job *job, const char *const *names, int count, const catalog *tensors,
                   const writer *rows, writer *w)
{
    arena *a = job->arena;
    writer_puts(w,
                "/* A table of test vectors from samepad. A tensor that a case lacks is NULL. */\n"
                "#ifndef SAMEPAD_CASES_H\n#define SAMEPAD_CASES_H\n\n#include <stddef.h>\n\n");
    for (int i = 0; i < count && job_tick(job, TICKS_PER_NUMBER); i++)
        writer_printf(w, "#include \"%s/case.h\"\n", names[i]);
    writer_printf(w, "\n#define SAMEPAD_CASE_COUNT %d\n", count);
    for (const catalog_entry *e = tensors->entries; e < tensors->entries + tensors->count; e++)
        writer_printf(w, "#define SAMEPAD_LARGEST_%s %" PRId64 "\n", name_in_capitals(a, e->name),
                      e->largest_count);
    writer_puts(w, "\n");
    write_struct(a, tensors, w);
    writer_puts(w, "static const struct samepad_case samepad_cases[SAMEPAD_CASE_COUNT] = {\n");
    for (int i = 0; i < rows->count; i++)
        writer_borrow(w, rows->parts[i]);
    writer_puts(w, "};\n\n#endif\n");
    return !job->stopped;
}
