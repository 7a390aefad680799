/* Translates to a graph in ONNX's text syntax, at opset 22, keeping clear of what ONNX Runtime gets
 * wrong. */
#include "api/frameworks/onnx/port.h"

#include "api/base/numbers.h"
#include "api/calls/padding.h"
#include "api/frameworks/onnx/dialect.h"
#include "api/frameworks/script.h"
#include "api/request/json.h"

#include <math.h>

static void adapt(translation *t)
{
    sides padding = {0};
    for (int i = 0; i < t->op.rank; i++) {
        padding.axes[i][0] = t->source->geometry.axes[i].before;
        padding.axes[i][1] = t->source->geometry.axes[i].after;
    }
    if (t->source->info->family & MORPHOLOGY)
        t->refusal = "ONNX has no grayscale dilation or erosion";
    else if (t->op.kind == SP_LP_POOL)
        compare_norms(t, (sp_norm){0});
    else if (t->op.fill == SP_FILL_SYMMETRIC && !sides_are_empty(&padding))
        t->refusal = "ONNX's Pad has no symmetric mode";
    else if ((t->op.fill == SP_FILL_REFLECT || t->op.fill == SP_FILL_WRAP) &&
             !is_narrow(t, &padding))
        t->refusal = "ONNX Runtime cannot reflect or wrap by as much as the input's size";
}

/* The runtime counts padded cells rightly only if all sides have as many. */
static bool spell_pads(translation *t, const sp_op *op, bool pools)
{
    cJSON *pads = spell_value(t, ROLE_PADDING, cJSON_CreateArray());
    for (int side = 0; side < 2; side++) {
        for (const sp_axis *axis = op->axes; axis < op->axes + op->rank; axis++) {
            int64_t cells = side ? axis->after : axis->before;
            bool miscounts =
                op->fill == SP_FILL_CONSTANT && op->rank > 1 && cells != op->axes[0].before;
            if (pools && (cells >= axis->kernel || miscounts))
                return false;
            json_add_integer(pads, NULL, cells);
        }
    }
    return true;
}

static bool spell_output_padding(translation *t, const sp_op *op)
{
    bool extends = false;
    for (const sp_axis *axis = op->axes; axis < op->axes + op->rank; axis++) {
        if (axis->output || axis->output_padding >= axis->stride)
            return false;
        extends |= axis->output_padding > 0;
    }
    if (extends)
        SPELL_SIZES(t, ROLE_OUTPUT_PADDING, op, output_padding);
    return true;
}

static bool spell(translation *t, const sp_op *op)
{
    bool pools = is_pool(t);
    bool same = op->pad_mode == SP_PAD_SAME || op->pad_mode == SP_PAD_SAME_LOWER;
    bool counts = op->kind == SP_AVG_POOL && op->fill == SP_FILL_CONSTANT && op->fill_value.u == 0;
    if ((!has_usual_fill(op) && !counts) || op->divisor || op->pad_mode == SP_PAD_CAUSAL)
        return false;
    bool runtime_breaks_same = is_dilated(op) || skips_cells(op) || op->kind == SP_CONV_TRANSPOSE ||
                               (counts && op->rank > 1);
    if (same && runtime_breaks_same)
        return false;
    SPELL_SIZES(t, ROLE_KERNEL, op, kernel);
    SPELL_SIZES(t, ROLE_STRIDE, op, stride);
    if (is_dilated(op))
        SPELL_SIZES(t, ROLE_DILATION, op, dilation);
    if (same)
        spell_keyword(t, ROLE_PAD_MODE, (int)op->pad_mode);
    if (op->ceil_mode)
        spell_integer(t, ROLE_CEIL_MODE, 1);
    if (op->kind == SP_LP_POOL)
        json_add_number(t->args, target_parameter(t, ROLE_POWER)->name, SP_FLOAT64,
                        (sp_scalar){.f = op->norm.p});
    if (counts)
        spell_integer(t, ROLE_BORDER, 1);
    if (!pools && op->groups > 1)
        spell_integer(t, ROLE_GROUPS, op->groups);
    if (op->pad_mode == SP_PAD_EXPLICIT && !spell_pads(t, op, pools))
        return false;
    return spell_output_padding(t, op);
}

static bool spell_whole(translation *t)
{
    if (t->op.kind != SP_MAX_UNPOOL) {
        name_global_pool(t);
        return is_global(t);
    }
    SPELL_SIZES(t, ROLE_KERNEL, &t->op, kernel);
    SPELL_SIZES(t, ROLE_STRIDE, &t->op, stride);
    spell_pads(t, &t->op, false);
    return t->source->dialect == &onnx_dialect;
}

/* ---- Code ---- */

/* As the graph's inputs of that type, or without a type as the members of a Python dict. */
static const char *list_operands(const translation *t, const char *type)
{
    const char *names[MOST_OPERANDS];
    writer w = {.arena = t->arena};
    for (int i = 0, count = script_operands(t, names); i < count; i++) {
        writer_puts(&w, i ? ", " : "");
        if (type)
            writer_printf(&w, "%s[] %s", strcmp(names[i], "indices") == 0 ? "int64" : type,
                          names[i]);
        else
            writer_printf(&w, "\"%s\": %s", names[i], names[i]);
    }
    return writer_join(&w).data;
}

static void open_graph(translation *t)
{
    sp_dtype dtype = t->op.dtype;
    const char *type = dtype == SP_FLOAT32   ? "float"
                       : dtype == SP_FLOAT64 ? "double"
                                             : sp_dtype_name(dtype);
    script_line(t, "model = onnx.parser.parse_model(\"\"\"");
    script_line(t, "<ir_version: 10, opset_import: [\"\": 22]>");
    script_line(t, "run (%s) => (%s[] y) {", list_operands(t, type), type);
}

static const char *node(translation *t, const char *name, const char *expression)
{
    const char *fresh = text_format(t->arena, "%s%d", name, ++t->variables);
    script_line(t, "    %s = %s", fresh, expression);
    return fresh;
}

static const char *constant(translation *t, const char *type, const char *number)
{
    const char *value =
        node(t, "number", text_format(t->arena, "Constant <value=%s {%s}> ()", type, number));
    return node(t, "value", text_format(t->arena, "CastLike (%s, x)", value));
}

static const char *ones(translation *t, const char *x)
{
    const char *one = constant(t, "double", "1"),
               *shape = node(t, "shape", text_format(t->arena, "Shape (%s)", x));
    return node(t, "counted", text_format(t->arena, "Expand (%s, %s)", one, shape));
}

static const char *combine(translation *t, const char *a, char operation, const char *b)
{
    if (operation == '*')
        return node(t, "y", text_format(t->arena, "Mul (%s, %s)", a, constant(t, "double", b)));
    return node(t, "y",
                text_format(t->arena, "%s (%s, %s)", operation == '+' ? "Add" : "Div", a, b));
}

static const char *pad(translation *t, const char *name, const char *x, const sides *s,
                       sp_fill fill, sp_scalar value)
{
    int axes = t->op.rank + 2;
    int64_t list[2 * (SP_MAX_RANK + 2)] = {0};
    for (int i = 2; i < axes; i++) {
        list[i] = s->axes[i - 2][0];
        list[axes + i] = s->axes[i - 2][1];
    }
    const char *pads = node(
        t, "pads",
        text_format(t->arena, "Constant <value_ints=%s> ()", text_sizes(t->arena, list, 2 * axes)));
    if (fill != SP_FILL_CONSTANT)
        return node(
            t, name,
            text_format(t->arena, "Pad <mode=\"%s\"> (%s, %s)", padding_fill_words[fill], x, pads));
    if (value.u) {
        bool is_float = sp_dtype_kind(t->op.dtype) == 'f';
        const char *number = is_float && !isfinite(value.f) ? text_format(t->arena, "%g", value.f)
                                                            : script_number(t, value);
        pads = text_format(t->arena, "%s, %s", pads,
                           constant(t, is_float ? "double" : sp_dtype_name(t->op.dtype), number));
    }
    return node(t, name, text_format(t->arena, "Pad (%s, %s)", x, pads));
}

static const char *apply(translation *t, const char *name, const char *x, bool with_bias)
{
    static const char *const types[] = {
        [SP_CONV] = "Conv",        [SP_CONV_TRANSPOSE] = "ConvTranspose",
        [SP_MAX_POOL] = "MaxPool", [SP_AVG_POOL] = "AveragePool",
        [SP_LP_POOL] = "LpPool",   [SP_MAX_UNPOOL] = "MaxUnpool"};
    if (t->is_whole && is_global(t))
        return node(
            t, name,
            text_format(t->arena, "Global%sPool (%s)", is_maximum(t) ? "Max" : "Average", x));
    return node(t, name,
                text_format(t->arena, "%s <%s> (%s%s%s)", types[t->op.kind],
                            script_arguments(t, "[]"), x, script_filter_argument(t),
                            with_bias ? ", b" : ""));
}

static const char *activate(translation *t, const char *y, const activation *a)
{
    if (a->kind == ACTIVATION_RELU)
        return node(t, "y", text_format(t->arena, "Relu (%s)", y));
    const char *low = constant(t, "double", text_format(t->arena, "%g", a->low));
    const char *high = constant(t, "double", text_format(t->arena, "%g", a->high));
    return node(t, "y", text_format(t->arena, "Clip (%s, %s, %s)", y, low, high));
}

static const char *close_graph(translation *t, const char *y)
{
    script_line(t, "    y = Identity (%s)", y);
    script_line(t, "}\"\"\")");
    script_line(t, "session = onnxruntime.InferenceSession(model.SerializeToString())");
    script_line(t, "(y,) = session.run(None, {%s})", list_operands(t, NULL));
    return "y";
}

static const graph_syntax syntax = {open_graph, ones, combine, activate, close_graph};

const framework onnx_framework = {
    .dialect = &onnx_dialect,
    .imports = "import onnx.parser\nimport onnxruntime\n",
    .takes_bias = true,
    .adapt = adapt,
    .spell = spell,
    .spell_whole = spell_whole,
    .to_tensor = "np.ascontiguousarray",
    .graph = &syntax,
    .pad = pad,
    .apply = apply,
};
