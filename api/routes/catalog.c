/* GET /v1/ops and /openapi.json, which describe the tables of ops and dialects. */
#include "api/base/assets.h"
#include "api/calls/padding.h"
#include "api/frameworks/frameworks.h"
#include "api/request/json.h"
#include "api/routes/route.h"

enum { OPENAPI_BUFFER_BYTES = 128 << 10 };

static const char *const role_names[ROLE_COUNT] = {
    [ROLE_INPUT] = "input",
    [ROLE_FILTER] = "filter",
    [ROLE_BIAS] = "bias",
    [ROLE_DTYPE] = "dtype",
    [ROLE_DATA_FORMAT] = "data_format",
    [ROLE_PAD_FILL] = "pad_fill",
    [ROLE_PRECISION] = "precision",
    [ROLE_RETURN_INDICES] = "return_indices",
    [ROLE_KERNEL] = "kernel",
    [ROLE_STRIDE] = "stride",
    [ROLE_DILATION] = "dilation",
    [ROLE_PADDING] = "padding",
    [ROLE_PAD_MODE] = "pad_mode",
    [ROLE_BORDER] = "border",
    [ROLE_CEIL_MODE] = "ceil_mode",
    [ROLE_GROUPS] = "groups",
    [ROLE_OUT_CHANNELS] = "out_channels",
    [ROLE_OUTPUT_SHAPE] = "output_shape",
    [ROLE_OUTPUT_PADDING] = "output_padding",
    [ROLE_DIVISOR] = "divisor",
    [ROLE_INDEX_ORDER] = "index_order",
    [ROLE_POINTWISE_FILTER] = "pointwise_filter",
    [ROLE_FOOTPRINT] = "footprint",
    [ROLE_INDICES] = "indices",
    [ROLE_IN_CHANNELS] = "in_channels",
    [ROLE_MULTIPLIER] = "multiplier",
    [ROLE_HAS_BIAS] = "has_bias",
    [ROLE_ACTIVATION] = "activation",
    [ROLE_KEEP_AXES] = "keep_axes",
    [ROLE_POWER] = "power",
    [ROLE_NAME] = "name",
    [ROLE_KERNEL_HEIGHT] = "kernel_height",
    [ROLE_KERNEL_WIDTH] = "kernel_width",
    [ROLE_STRIDE_HEIGHT] = "stride_height",
    [ROLE_STRIDE_WIDTH] = "stride_width",
    [ROLE_DILATION_HEIGHT] = "dilation_height",
    [ROLE_DILATION_WIDTH] = "dilation_width",
    [ROLE_FUSED_ACTIVATION] = "fused_activation",
    [ROLE_INPUT_SCALE] = "input_scale",
    [ROLE_FILTER_SCALE] = "filter_scale",
    [ROLE_OUTPUT_SCALE] = "output_scale",
    [ROLE_INPUT_ZERO_POINT] = "input_zero_point",
    [ROLE_FILTER_ZERO_POINT] = "filter_zero_point",
    [ROLE_OUTPUT_ZERO_POINT] = "output_zero_point",
    [ROLE_OUTPUT_MULTIPLIER] = "output_multiplier",
    [ROLE_OUTPUT_SHIFT] = "output_shift",
    [ROLE_ACTIVATION_MIN] = "activation_min",
    [ROLE_ACTIVATION_MAX] = "activation_max",
    [ROLE_OUTPUT_DTYPE] = "output_dtype",
    [ROLE_ROUNDING] = "rounding",
};

#define SCHEMA(name) "#/components/schemas/" name

static const struct {
    const char *name, *schema;
} value_kinds[VALUE_KIND_COUNT] = {
    [VALUE_TENSOR] = {"tensor", SCHEMA("TensorArgument")},
    [VALUE_FILTER] = {"filter", SCHEMA("Filter")},
    [VALUE_FLAG] = {"flag", SCHEMA("Flag")},
    [VALUE_INTEGER] = {"integer", SCHEMA("Integer")},
    [VALUE_NUMBER] = {"number", SCHEMA("Number")},
    [VALUE_NUMBERS] = {"numbers", SCHEMA("Number")},
    [VALUE_WORD] = {"word", SCHEMA("Word")},
    [VALUE_FILL] = {"fill", SCHEMA("Fill")},
    [VALUE_SIZES] = {"sizes", SCHEMA("Sizes")},
    [VALUE_PAIRS] = {"pairs", SCHEMA("Pairs")},
    [VALUE_SIDES] = {"sides", SCHEMA("Sizes")},
    [VALUE_BEGINS_ENDS] = {"begins_ends", SCHEMA("Sizes")},
};

/* A NULL dialect stands for all of them. */
static bool applies(const dialect *d, const parameter *p, const op_info *info)
{
    return (p->families & info->family) && (!d || dialect_has(d, info));
}

/* Returns the dialect's row after `p`, or the first if `p` is NULL, and leaves out the common ones.
 * For a NULL dialect it returns those alone. */
static const parameter *next_row(const dialect *d, const parameter *p)
{
    if (d) {
        p = dialect_next_parameter(d, ALL_FAMILIES, p);
        return p == common_parameters ? NULL : p;
    }
    p = p ? p + 1 : common_parameters;
    return p->name ? p : NULL;
}

/* The row must have a default. */
static cJSON *default_to_json(const parameter *p)
{
    if (p->keywords)
        return cJSON_CreateStringReference(parameter_word_for(p, p->default_value));
    if (p->kind == VALUE_FLAG)
        return cJSON_CreateBool(p->default_value);
    return cJSON_CreateNumber(p->default_value);
}

/* ---- /v1/ops ---- */

static void add_names(cJSON *list, const dialect *d, const op_info *info)
{
    for (const parameter *p = NULL; (p = next_row(d, p));)
        if (p->families & info->family)
            json_add_string(list, NULL, p->name);
}

static void add_names_by_op(cJSON *by_op, const dialect *d)
{
    for (const op_info *info = ops; info->name; info++) {
        if (!dialect_has(d, info))
            continue;
        cJSON *list = json_add(by_op, info->name, cJSON_CreateArray());
        add_names(list, NULL, info);
        add_names(list, d, info);
    }
}

/* Lists the ops that take the argument and, unless it is NULL, the keyword. */
static void add_ops(cJSON *parent, const dialect *d, const parameter *p, const keyword *k)
{
    cJSON *list = json_add(parent, "ops", cJSON_CreateArray());
    for (const op_info *info = ops; info->name; info++)
        if (applies(d, p, info) && (!k || keyword_suits(k, info)))
            json_add_string(list, NULL, info->name);
}

static void add_keywords(cJSON *list, const dialect *d, const parameter *p)
{
    for (const keyword *k = p->keywords; k && k->word; k++) {
        if (k->rule && !(k->families & p->families))
            continue;
        cJSON *entry = json_add(list, NULL, cJSON_CreateObject());
        json_add_string(entry, "word", k->word);
        if (p->role == ROLE_PADDING || p->role == ROLE_PAD_MODE)
            json_add_string(entry, "mode", padding_mode_words[k->meaning]);
        if (k->rule)
            add_ops(entry, d, p, k);
    }
}

static void add_parameters(cJSON *list, const dialect *d)
{
    for (const parameter *p = NULL; (p = next_row(d, p));) {
        cJSON *entry = json_add(list, NULL, cJSON_CreateObject());
        json_add_string(entry, "name", p->name);
        cJSON *aliases = json_add(entry, "aliases", cJSON_CreateArray());
        for (const char *const *alias = p->aliases; *alias; alias++)
            json_add_string(aliases, NULL, *alias);
        json_add_string(entry, "role", role_names[p->role]);
        add_ops(entry, d, p, NULL);
        json_add_string(entry, "kind", value_kinds[p->kind].name);
        add_keywords(json_add(entry, "words", cJSON_CreateArray()), d, p);
        json_add(entry, "required", cJSON_CreateBool(p->absence == ABSENT_IS_ERROR));
        if (p->absence == ABSENT_IS_DEFAULT)
            json_add(entry, "default", default_to_json(p));
        if (p->absence == ABSENT_IS_KERNEL)
            json_add_string(entry, "default_role", role_names[ROLE_KERNEL]);
        if (p->largest)
            json_add_integer(entry, "largest", p->largest);
        json_add_string(entry, "description", p->description);
    }
}

bool answer_ops(api_job *job, route_input *in, api_reply *out)
{
    (void)job, (void)in;
    cJSON *reply = cJSON_CreateObject();
    json_add_string(reply, "version", SP_VERSION);
    json_add_string(reply, "isa", sp_isa_name(sp_default_isa()));
    cJSON *names = json_add(reply, "dialects", cJSON_CreateObject());
    json_add_string(reply, "default_dialect", frameworks[0]->dialect->name);

    cJSON *by_op = json_add(reply, "ops", cJSON_CreateObject());
    for (const op_info *info = ops; info->name; info++) {
        cJSON *entry = json_add(by_op, info->name, cJSON_CreateObject());
        json_add_string(entry, "family", info->traits->name);
        json_add_integer(entry, "rank", info->rank);
    }
    add_parameters(json_add(reply, "common_arguments", cJSON_CreateArray()), NULL);
    cJSON *tables = json_add(reply, "frameworks", cJSON_CreateObject());
    for (int i = 0; i < DIALECT_COUNT; i++) {
        const dialect *d = frameworks[i]->dialect;
        add_names_by_op(json_add(names, d->name, cJSON_CreateObject()), d);
        cJSON *table = json_add(tables, d->name, cJSON_CreateObject());
        json_add_string(table, "title", d->title);
        add_parameters(json_add(table, "arguments", cJSON_CreateArray()), d);
    }
    return reply_json(reply, out);
}

/* ---- /openapi.json ---- */

/* The document is the file openapi.json, with the parts that the tables decide filled in. */

static cJSON *member(const cJSON *object, const char *name)
{
    return cJSON_GetObjectItemCaseSensitive(object, name);
}

/* Such as "onnx (max_pool, avg_pool): ", or "" for a common argument. */
static const char *scope_text(arena *a, const dialect *d, const parameter *p)
{
    if (!d)
        return "";
    const char *families = NULL;
    unsigned listed = 0;
    for (const op_info *info = ops; info->name; info++) {
        if (!applies(d, p, info) || listed & info->family)
            continue;
        listed |= info->family;
        const char *name = info->traits->name;
        families = families ? text_format(a, "%s, %s", families, name) : name;
    }
    return text_format(a, "%s (%s): ", d->name, families ? families : "");
}

static const char *describe(arena *a, const parameter *p)
{
    const char *sentences = p->description, *words[MOST_KEYWORDS + 1] = {0};
    int count = 0;
    for (const keyword *k = p->keywords; k && k->word; k++)
        if (!k->rule || k->families & p->families)
            words[count++] = k->word;
    if (count > 0)
        sentences = text_format(a, "%s It takes %s.", sentences, text_choices(a, words));
    if (p->largest)
        sentences = text_format(a, "%s It is at most %d.", sentences, p->largest);
    switch (p->absence) {
    case ABSENT_IS_ERROR:
        return text_format(a, "%s It is required.", sentences);
    case ABSENT_IS_DEFAULT:
        return text_format(a, "%s The default is %s.", sentences, json_print(default_to_json(p)));
    case ABSENT_IS_KERNEL:
        return text_format(a, "%s The default is the window's size.", sentences);
    case ABSENT_IS_UNSET:
        break;
    }
    return sentences;
}

static void add_reference(cJSON *parent, const char *name, const char *schema)
{
    json_add_string(json_add(parent, name, cJSON_CreateObject()), "$ref", schema);
}

static void allow_kind(cJSON *any_of, value_kind kind)
{
    const cJSON *allowed;
    cJSON_ArrayForEach (allowed, any_of) {
        const char *schema = cJSON_GetStringValue(member(allowed, "$ref"));
        if (schema && strcmp(schema, value_kinds[kind].schema) == 0)
            return;
    }
    add_reference(any_of, NULL, value_kinds[kind].schema);
}

/* Several rows may have one name. Its property allows the values of each, and its description has
 * a paragraph for each. */
static void add_property(arena *a, cJSON *properties, const char *name, const parameter *p,
                         const char *paragraph)
{
    cJSON *property = member(properties, name);
    if (!property) {
        property = json_add(properties, name, cJSON_CreateObject());
        json_add(property, "anyOf", cJSON_CreateArray());
    }
    allow_kind(member(property, "anyOf"), p->kind);
    if (p->keywords)
        allow_kind(member(property, "anyOf"), VALUE_WORD);
    if (p->kind == VALUE_NUMBERS)
        allow_kind(member(property, "anyOf"), VALUE_TENSOR);
    const char *earlier =
        cJSON_GetStringValue(cJSON_DetachItemFromObjectCaseSensitive(property, "description"));
    json_add_string(property, "description",
                    earlier ? text_format(a, "%s\n\n%s", earlier, paragraph) : paragraph);
}

static void add_properties(arena *a, cJSON *properties, const dialect *d)
{
    for (const parameter *p = NULL; (p = next_row(d, p));) {
        const char *scope = scope_text(a, d, p);
        add_property(a, properties, p->name, p, text_format(a, "%s%s", scope, describe(a, p)));
        for (const char *const *alias = p->aliases; *alias; alias++)
            add_property(a, properties, *alias, p,
                         text_format(a, "%sAnother name for %s.", scope, p->name));
    }
}

bool answer_openapi(api_job *job, route_input *in, api_reply *out)
{
    (void)in;
    arena *a = job->arena;
    const asset *file = asset_find("api/routes/openapi.json");
    cJSON *document = cJSON_ParseWithLength(file->data, file->size);
    const cJSON *components = member(document, "components");
    const cJSON *schemas = member(components, "schemas");

    cJSON *op_schema = member(member(member(components, "parameters"), "Op"), "schema");
    cJSON *op_names = json_add(op_schema, "enum", cJSON_CreateArray());
    for (const op_info *info = ops; info->name; info++)
        json_add_string(op_names, NULL, info->name);
    json_add_string(op_names, NULL, "layer");

    cJSON *kind = member(member(member(schemas, "Argument"), "properties"), "kind");
    cJSON_DeleteItemFromObjectCaseSensitive(kind, "enum");
    cJSON *kind_names = json_add(kind, "enum", cJSON_CreateArray());
    for (int i = 0; i < VALUE_KIND_COUNT; i++)
        json_add_string(kind_names, NULL, value_kinds[i].name);

    cJSON *arguments = member(member(schemas, "Call"), "properties");
    cJSON *translations = member(member(schemas, "Translations"), "properties");
    const char *names[DIALECT_COUNT + 1] = {0};
    add_properties(a, arguments, NULL);
    for (int i = 0; i < DIALECT_COUNT; i++) {
        names[i] = frameworks[i]->dialect->name;
        add_properties(a, arguments, frameworks[i]->dialect);
        add_reference(translations, names[i], SCHEMA("Translation"));
    }
    json_add_string(
        member(schemas, "Dialect"), "description",
        text_format(a, "One of %s. The default is %s.", text_choices(a, names), names[0]));

    /* If memory ran out, the arena remembers it and the request fails. */
    const char *printed = cJSON_PrintBuffered(document, OPENAPI_BUFFER_BYTES, true);
    writer_borrow(&out->body, text_of(printed ? printed : ""));
    return true;
}
