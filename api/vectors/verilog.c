#include "api/vectors/verilog.h"

static uint32_t word_of(const case_settings *s, setting which)
{
    if (which < FIRST_REAL_SETTING)
        return (uint32_t)(int32_t)s->numbers[which];
    uint32_t bits;
    sp_store(SP_FLOAT32, &bits, 0, (sp_scalar){.f = s->numbers[which]});
    return bits;
}

void verilog_write_parameters(const case_settings *s, writer *w)
{
    for (setting i = 0; i < FIRST_WORD_SETTING; i++)
        writer_printf(w, "%08" PRIx32 " // %s = %.10g\n", word_of(s, i), setting_names[i],
                      s->numbers[i]);
}

void verilog_write_constants(int case_count, const catalog *tensors, writer *w)
{
    writer_printf(
        w,
        "// Test vectors from samepad. Include this file inside a module.\n"
        "localparam CASE_COUNT = %d;\n\n// The most words that a file of each name has.\n",
        case_count);
    for (const catalog_entry *e = tensors->entries; e < tensors->entries + tensors->count; e++)
        writer_printf(w, "localparam LARGEST_%s = %" PRId64 ";\n",
                      name_in_capitals(w->arena, e->name), e->largest_count);
    writer_printf(w,
                  "\n// The places of the 32-bit words in parameters.hex.\n"
                  "localparam PARAMETER_COUNT = %d;\n",
                  FIRST_WORD_SETTING);
    for (setting i = 0; i < FIRST_WORD_SETTING; i++)
        writer_printf(w, "localparam %s = %d;%s\n", name_in_capitals(w->arena, setting_names[i]),
                      (int)i, i < FIRST_REAL_SETTING ? "" : " // the bits of a float32");
}
