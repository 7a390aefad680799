#include "core/graph/nodes/formulas.h"

#include "core/graph/nodes/conversions.h"
#include "core/graph/nodes/parameters.h"
#include "core/graph/nodes/quantized.h"
#include "core/graph/nodes/scalars.h"
#include "core/graph/nodes/sharing.h"
#include "core/kernels/isa.h"

/* ---- Plain numbers ---- */

static void apply_function(const sp_formula *f, void *to, const void *const *from, int64_t count)
{
    const sp_node *def = f->def;
    sp_dtype type = f->lane_type;
    if (type == SP_FLOAT32) {
        f->math->function(def->function.kind, (float)def->function.alpha, (float)def->function.beta,
                          to, from[0], count);
        return;
    }
    for (int64_t i = 0; i < count; i++)
        sp_store(type, to, i, sp_apply_function(def, type, sp_load(type, from[0], i)));
}

void sp_activate(const void *context, float *values, int64_t count)
{
    const sp_formula formula = {.def = context, .lane_type = SP_FLOAT32, .math = sp_math_kernels()};
    apply_function(&formula, values, (const void *[]){values}, count);
}

static void apply_arithmetic(const sp_formula *f, void *to, const void *const *from, int64_t count)
{
    sp_node_kind kind = f->def->kind;
    f->kernels->arithmetic(kind == SP_NODE_ADD        ? SP_ARITHMETIC_ADD
                           : kind == SP_NODE_SUBTRACT ? SP_ARITHMETIC_SUBTRACT
                           : kind == SP_NODE_MULTIPLY ? SP_ARITHMETIC_MULTIPLY
                                                      : SP_ARITHMETIC_AFFINE,
                           to, from, count);
}

static void apply_binary(const sp_formula *f, void *to, const void *const *from, int64_t count)
{
    sp_dtype type = f->lane_type;
    if (type == SP_FLOAT32 && f->math->binary(f->def->kind, to, from[0], from[1], count))
        return;
    for (int64_t i = 0; i < count; i++)
        sp_store(type, to, i,
                 sp_apply_binary(f->def->kind, type, sp_load(type, from[0], i),
                                 sp_load(type, from[1], i)));
}

static void apply_quantize(const sp_formula *f, void *to, const void *const *from, int64_t count)
{
    f->math->quantize(f->def->quantize.ties_away, to, from, count);
}

static void apply_dequantize(const sp_formula *f, void *to, const void *const *from, int64_t count)
{
    f->math->dequantize(to, from, count);
}

/* ---- Quantized numbers, ---- */

static void apply_table(const sp_formula *f, void *to, const void *const *from, int64_t count)
{
    f->math->look_up(to, from[0], count, f->table);
}

static void apply_combination(const sp_formula *f, void *to, const void *const *from, int64_t count)
{
    f->math->combine(&f->combination, to, from, count);
}

/* Its lanes are float32. */
static void apply_quantized(const sp_formula *f, void *to, const void *const *from, int64_t count)
{
    const float *a = from[0], *b = from[f->operand_count - 1];
    for (int64_t i = 0; i < count; i++)
        ((float *)to)[i] = (float)(f->operand_count == 1
                                       ? sp_map_quantized(f->def, 0, f->output_type, (int64_t)a[i])
                                       : sp_combine_quantized(f->def, f->output_type, (int64_t)a[i],
                                                              (int64_t)b[i]));
}

bool sp_prepare_table(sp_task *task, const sp_preparation *preparation)
{
    const sp_node_entry *node = task->node;
    sp_dtype from = sp_input_type(node, preparation->facts, 0)->dtype;
    sp_dtype to = preparation->facts->types[node->output].dtype;
    if (!node->def.quantized.rule || !sp_is_byte(from) || !sp_is_byte(to))
        return true;
    sp_byte_table *table = sp_allocate_state(task, preparation, sizeof *table);
    if (table && node->table)
        *table = *node->table;
    else if (table)
        sp_fill_table(&node->def, 0, from, to, table);
    return table != NULL;
}

static void choose_quantized(sp_formula *f, sp_dtype input)
{
    if (f->table)
        f->apply = apply_table;
    else if (sp_find_combination(f->def, f->output_type, &f->combination))
        f->apply = apply_combination;
    else
        f->apply = apply_quantized;
    f->keeps_bits = f->apply != apply_quantized;
    f->lane_type = f->keeps_bits ? input : SP_FLOAT32;
}

static void choose_plain(sp_formula *f)
{
    switch ((int)f->def->kind) {
    case SP_NODE_CLIP:
    case SP_NODE_CAST:
        break;
    case SP_NODE_FUNCTION:
        f->apply = apply_function;
        break;
    case SP_NODE_QUANTIZE:
    case SP_NODE_DEQUANTIZE:
        f->apply = f->def->kind == SP_NODE_QUANTIZE ? apply_quantize : apply_dequantize;
        f->lane_type = SP_FLOAT32;
        f->operand_count = 3;
        break;
    case SP_NODE_ADD:
    case SP_NODE_SUBTRACT:
    case SP_NODE_MULTIPLY:
    case SP_NODE_AFFINE:
        f->apply = apply_arithmetic;
        break;
    default:
        f->apply = apply_binary;
    }
}

sp_formula sp_choose_formula(const sp_node *def, sp_dtype input, sp_dtype output,
                             const sp_byte_table *table)
{
    sp_formula f = {.def = def,
                    .operand_count = def->input_count,
                    .lane_type = sp_lane_type(input, def->precision),
                    .output_type = output,
                    .math = sp_math_kernels(),
                    .table = table};
    if (def->quantized.rule)
        choose_quantized(&f, input);
    else
        choose_plain(&f);
    f.kernels = sp_kernels_for(f.lane_type, SP_ISA_DEFAULT);
    return f;
}
