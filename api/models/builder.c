/* Adds values and nodes to a pipeline's graph, and works out from them what each step reads. */
#include "api/models/builder.h"

#include <assert.h>
#include <unistr.h>

enum { LONGEST_NAME = 4096, WORK_PER_NODE = 20000 };

bool builder_open(api_job *job, const dialect *d, int most_steps, pipeline *p, builder *b)
{
    *p = (pipeline){.dialect = d};
    *b = (builder){job, p, .capacity = most_steps + 1};
    p->graph = sp_graph_create(&(sp_graph_options){arena_allocator(job->arena)});
    return p->graph && ALLOCATE(job, p->steps, b->capacity);
}

const char *builder_name(api_job *job, text name)
{
    size_t size = name.size < LONGEST_NAME ? name.size : LONGEST_NAME;
    char *copy = arena_alloc(job->arena, size + 1);
    if (!copy)
        return "";
    for (size_t at = 0; at < size;) {
        ucs4_t c = 0;
        int length = u8_mbtoucr(&c, (const uint8_t *)name.data + at, size - at);
        bool is_control = c < ' ' || (c >= 0x7f && c < 0xa0);
        if (length < 1 || is_control || c == '"' || c == '\\')
            copy[at++] = '_';
        else
            for (int i = 0; i < length; i++, at++)
                copy[at] = name.data[at];
    }
    copy[size] = '\0';
    return copy;
}

/* ---- Failures ---- */

static sp_value give_up(builder *b)
{
    b->has_failed = true;
    return SP_NO_VALUE;
}

bool builder_blame(builder *b)
{
    b->has_failed = true;
    return b->current && pipeline_name_step_in_error(b->job, b->current);
}

bool builder_check(builder *b)
{
    if (b->has_failed)
        return builder_blame(b);
    if (sp_graph_check(b->p->graph, &b->job->error))
        return job_may_proceed(b->job);
    return builder_blame(b);
}

/* ---- Values ---- */

/* Returns a list with room for one more than `count` items, or NULL. Its room is a power of two. */
static void *extend(api_job *job, void *list, int count, size_t item_size)
{
    if (count & (count - 1))
        return list;
    void *longer = job_allocate_zeroed(job, (size_t)(count ? 2 * count : 1) * item_size);
    if (longer && count)
        memcpy(longer, list, (size_t)count * item_size);
    return longer;
}

/* Says where the graph's newest values come from. `first` is the first of them. */
static sp_value record(builder *b, sp_value first, provenance from)
{
    pipeline *p = b->p;
    while (first && b->value_count < sp_graph_value_count(p->graph)) {
        provenance *values = extend(b->job, p->values, b->value_count, sizeof *values);
        if (!values)
            return give_up(b);
        p->values = values;
        values[b->value_count] = b->value_count >= first ? from : (provenance){0};
        b->value_count++;
    }
    return first;
}

step *builder_add_entry(builder *b, const char *name, sp_value value)
{
    pipeline *p = b->p;
    assert(p->count < b->capacity - 1);
    step *s = &p->steps[p->count++];
    *s = (step){.index = -1, .name = name, .value = value};
    if (value)
        p->values[value] = (provenance){.step = s, .data = p->values[value].data};
    return s;
}

sp_value builder_input(builder *b, const char *name, sp_dtype dtype, sp_shape shape)
{
    pipeline *p = b->p;
    assert(p->count == p->input_count);
    tensor *inputs = extend(b->job, p->inputs, p->input_count, sizeof *inputs);
    if (!inputs)
        return give_up(b);
    sp_value value = record(b, sp_graph_input(p->graph, dtype, shape), (provenance){0});
    if (!value)
        return SP_NO_VALUE;
    step *s = builder_add_entry(b, name, value);
    p->inputs = inputs;
    inputs[p->input_count++] = step_describe(s, &(sp_tensor_type){dtype, shape}, s->axes);
    return value;
}

sp_value builder_constant(builder *b, sp_dtype dtype, sp_shape shape, const void *data)
{
    sp_value value = sp_graph_constant(b->p->graph, dtype, shape, NULL);
    if (!value || b->has_failed)
        return SP_NO_VALUE;
    if ((uintptr_t)data % sp_dtype_size(dtype) != 0) {
        text bytes = {data, sp_dtype_size(dtype)};
        for (int i = 0; i < shape.rank; i++)
            bytes.size *= (size_t)shape.sizes[i];
        void *aligned = arena_alloc(b->job->arena, bytes.size);
        if (!aligned || !job_copy(b->job, aligned, bytes))
            return give_up(b);
        data = aligned;
    }
    sp_graph_set_data(b->p->graph, value, data);
    return record(b, value, (provenance){.data = data, .is_static = true});
}

sp_value builder_integers(builder *b, const int64_t *values, int count)
{
    int64_t *copy;
    if (!ALLOCATE(b->job, copy, count + 1))
        return give_up(b);
    for (int i = 0; i < count; i++)
        copy[i] = values[i];
    return builder_constant(b, SP_INT64, (sp_shape){1, {count}}, copy);
}

sp_value builder_scalar(builder *b, sp_dtype dtype, sp_scalar value)
{
    sp_scalar *element;
    if (!ALLOCATE(b->job, element, 1))
        return give_up(b);
    sp_store(dtype, element, 0, value);
    return builder_constant(b, dtype, (sp_shape){0}, element);
}

bool builder_is_static(const builder *b, sp_value value)
{
    return value != SP_NO_VALUE && b->p->values[value].is_static;
}

/* ---- Steps ---- */

void builder_begin(builder *b, step names)
{
    assert(b->p->count < b->capacity);
    step *s = b->current = &b->p->steps[b->p->count];
    *s = names;
    s->index = b->layer_count;
    if (!s->name || !s->name[0])
        s->name = s->tensor_name;
    s->label = pipeline_label(b->job, s);
}

static bool note_input(builder *b, const step *input)
{
    step *s = b->current;
    for (int i = 0; i < s->input_count; i++)
        if (s->inputs[i] == input)
            return true;
    const step **inputs = extend(b->job, (void *)s->inputs, s->input_count, sizeof(step *));
    if (!inputs)
        return false;
    s->inputs = inputs;
    inputs[s->input_count++] = input;
    return job_tick(b->job, s->input_count);
}

static bool note_operand(builder *b, sp_value value)
{
    step *s = b->current;
    const provenance *from = &b->p->values[value];
    if (!from->is_static)
        return from->step == s || note_input(b, from->step);
    sp_value *constants = extend(b->job, s->constants, s->constant_count, sizeof *constants);
    if (!constants)
        return false;
    s->constants = constants;
    constants[s->constant_count++] = value;
    return true;
}

sp_value builder_node(builder *b, sp_node node, const sp_value *inputs, int count)
{
    if (b->has_failed)
        return SP_NO_VALUE;
    if (!job_charge_work(b->job, WORK_PER_NODE))
        return give_up(b);
    node.name = b->current->label;
    node.inputs = inputs;
    node.input_count = count;
    sp_value value = sp_graph_node(b->p->graph, &node);
    if (!value)
        return SP_NO_VALUE;

    bool is_static = node.kind != SP_NODE_OPAQUE;
    for (int i = 0; i < count && node.kind != SP_NODE_SHAPE; i++)
        is_static &= !inputs[i] || builder_is_static(b, inputs[i]);
    for (int i = 0; i < count && !is_static; i++)
        if (inputs[i] && !note_operand(b, inputs[i]))
            return give_up(b);
    return record(b, value,
                  (provenance){.step = is_static ? NULL : b->current, .is_static = is_static});
}

sp_value builder_cast(builder *b, sp_value x, sp_dtype dtype)
{
    if (builder_type(b, x).dtype == dtype)
        return x;
    return BUILD(b, ((sp_node){.kind = SP_NODE_CAST, .cast.dtype = dtype}), x);
}

sp_value builder_repeat(builder *b, sp_value x, int axis, int count)
{
    sp_value copies[MOST_COPIES];
    assert(count >= 1 && count <= MOST_COPIES);
    if (count == 1)
        return x;
    for (int i = 0; i < count; i++)
        copies[i] = x;
    return builder_node(b, (sp_node){SP_NODE_CONCAT, .concat.axis = axis}, copies, count);
}

sp_value builder_activation(builder *b, const activation *a, sp_value x)
{
    if (!a)
        return x;
    sp_epilogue clip = activation_epilogue(a, builder_type(b, x).dtype);
    b->current->activation = a;
    return BUILD(b, ((sp_node){.kind = SP_NODE_CLIP, .clip = {clip.low, clip.high}}), x);
}

sp_value builder_opaque(builder *b, const char *refusal, sp_tensor_type type,
                        const sp_value *inputs, int count)
{
    b->current->refusal = refusal;
    return builder_node(b, (sp_node){.kind = SP_NODE_OPAQUE, .opaque = {1, &type}}, inputs, count);
}

static void keep_step(builder *b, sp_value value)
{
    b->current->value = value;
    b->p->count++;
    b->layer_count++;
}

bool builder_end(builder *b, sp_value value)
{
    if (!builder_check(b))
        return false;
    step *s = b->current;
    provenance *from = &b->p->values[value];
    bool is_alias = from->step && from->step != s && from->step->value == value;
    if (s->file_op && (from->is_static || is_alias))
        return true;
    if (from->step && from->step != s && !note_input(b, from->step))
        return false;
    if (!is_alias)
        from->step = s;
    keep_step(b, value);
    return true;
}

bool builder_output(builder *b, const char *name, sp_value value)
{
    const step *s = b->p->values[value].step;
    if (!s) {
        builder_begin(b, (step){.op = "constant", .file_op = "Constant", .tensor_name = name});
        keep_step(b, value);
        s = b->current;
    }
    return builder_output_step(b, name, s);
}

bool builder_output_step(builder *b, const char *name, const step *s)
{
    pipeline *p = b->p;
    int count = p->output_count;
    const step **outputs = extend(b->job, (void *)p->outputs, count, sizeof(step *));
    const char **names = extend(b->job, (void *)p->output_names, count, sizeof *names);
    if (!outputs || !names)
        return false;
    outputs[count] = s;
    names[count] = name;
    p->outputs = outputs;
    p->output_names = names;
    p->output_count++;
    b->current = NULL;
    return builder_check(b);
}
