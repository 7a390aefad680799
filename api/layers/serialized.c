#include "api/layers/serialized.h"

#include "api/request/arguments.h"
#include "api/request/json.h"

static const cJSON *member(const cJSON *object, const char *name)
{
    return cJSON_GetObjectItemCaseSensitive(object, name);
}

static const char *string_member(const cJSON *object, const char *name)
{
    return cJSON_GetStringValue(member(object, name));
}

/* Returns the name of the layer that feeds this one, or NULL. Keras 3 keeps it in the history of
 * the first argument, and Keras 2 in plain lists. */
static const char *find_source(const cJSON *layer)
{
    const cJSON *node = cJSON_GetArrayItem(member(layer, "inbound_nodes"), 0);
    const cJSON *argument = cJSON_GetArrayItem(member(node, "args"), 0);
    const cJSON *history = argument ? member(member(argument, "config"), "keras_history")
                                    : cJSON_GetArrayItem(node, 0);
    return cJSON_GetStringValue(cJSON_GetArrayItem(history, 0));
}

/* Keras writes nulls, and groups of 1, even for parameters that the class does not have. */
static bool is_superfluous(const cJSON *item)
{
    if (cJSON_IsNull(item))
        return true;
    return strcmp(item->string, "groups") == 0 && cJSON_GetNumberValue(item) == 1;
}

static bool read_config(api_job *job, const field *object, const cJSON *config,
                        python_arguments *list)
{
    int count = cJSON_GetArraySize(config);
    if (count > PYTHON_MOST_ARGUMENTS)
        return refuse_value(job, object, "a layer whose config has at most 48 members");
    if (!ALLOCATE(job, list->items, count + 1))
        return false;
    const cJSON *item;
    cJSON_ArrayForEach (item, config) {
        if (is_superfluous(item))
            continue;
        const cJSON *policy = member(member(item, "config"), "name");
        const char *json = json_print(policy && strcmp(item->string, "dtype") == 0 ? policy : item);
        list->items[list->count++] = (python_argument){item->string, text_of(json), json};
    }
    return true;
}

bool serialized_read_call(api_job *job, const field *object, python_call *call_out)
{
    const cJSON *layer;
    if (!json_parse(job, object, &layer))
        return false;
    const cJSON *config = member(layer, "config");
    const char *class_name = string_member(layer, "class_name");
    const char *module = string_member(layer, "module");
    if (!class_name || !cJSON_IsObject(config))
        return refuse_value(job, object, "a line of code, or an object with class_name and config");
    *call_out = (python_call){
        .callee = text_format(job->arena, "%s.%s", module ? module : "keras.layers", class_name)};
    if (!read_config(job, object, config, &call_out->arguments))
        return false;

    const char *source = find_source(layer);
    if (!source)
        return true;
    call_out->target = string_member(config, "name");
    if (!ALLOCATE(job, call_out->applied.items, 1))
        return false;
    call_out->applied.items[call_out->applied.count++] =
        (python_argument){.source = text_of(source), .name = source};
    return true;
}
