/* A pipeline's body: its tensors, its steps, and which reads which. */
#include "../codecs/json.h"
#include "../codecs/json_tensor.h"
#include "../codecs/numbers.h"
#include "../dialects/dialect.h"
#include "../filters.h"
#include "../layout.h"
#include "pipeline.h"

enum { MOST_STEPS = 1024, LONGEST_NAME = 128, WORK_PER_STEP = 500000 };

bool pipeline_blame(const pipeline *p, const node *n)
{
    exchange *x = p->x;
    sp_error cause = x->error;
    if (n->step < 0)
        return false;
    const char *place = text_format(x->arena, "steps[%d]", n->step),
               *label = n->name ? n->name : n->op;
    bool placed = !cause.field[0] || text_starts(text_of(cause.field), "steps[");
    return fail(x, cause.code, placed ? place : text_format(x->arena, "%s.%s", place, cause.field),
                "%s%s: %s", place, label ? text_format(x->arena, " (%s)", label) : "",
                cause.message);
}

/* ---- Names ---- */

static node *find_node(const pipeline *p, const char *name)
{
    for (node *n = p->nodes; n < p->nodes + p->count; n++)
        if (n->name && strcmp(n->name, name) == 0)
            return n;
    return NULL;
}

bool pipeline_find_tensor(pipeline *p, field *f, int *index_out)
{
    const char *name = NULL;
    if (!field_is_string(f) || !read_string(p->x, f, &name))
        return !field_is_string(f);
    const field *found = form_find(&p->tensors, name);
    if (!found && index_out && filter_is_named(f))
        return true;
    if (!found)
        return refuse_value(p->x, f,
                            find_node(p, name)
                                ? "known before the pipeline runs, and so not a step's output"
                                : "a tensor, or the name of one that is sent beside the steps");
    p->uses[found - p->tensors.fields]++;
    if (index_out)
        *index_out = (int)(found - p->tensors.fields);
    name = f->name;
    *f = *found;
    f->name = name;
    return true;
}

/* With `has_axes` the tensor is read as an op's input, and so gets a layout. */
static node *add_source(pipeline *p, const field *f, bool has_axes)
{
    exchange *x = p->x;
    node *n = &p->nodes[p->count++];
    *n = (node){.step = -1, .filter_field = -1};
    if (!allocate(x, n->given, 1) || !json_tensor_read(x, f, n->given))
        return NULL;
    call c;
    if (has_axes) {
        if (!call_open(x, op_of_kind(SP_MAX_POOL, p->rank), p->dialect, n->given, p->data_format,
                       &c))
            return NULL;
        *n->given = c.input;
        p->order = n == p->nodes ? c.op.layout : p->order;
        n->given->layout = layout_name(x->arena, p->rank, c.op.layout, c.has_batch, c.has_channels);
    }
    n->value = (tensor){.name = f->name,
                        .dtype = p->dtype,
                        .typed = true,
                        .rank = n->given->rank,
                        .count = n->given->count,
                        .layout = has_axes ? n->given->layout : NULL};
    memcpy(n->value.shape, n->given->shape, sizeof n->value.shape);
    for (int i = 0; i < p->rank; i++)
        n->reach[i] = (reach){.size = 1, .stride = 1};
    return n;
}

node *pipeline_find_operand(pipeline *p, const field *f, bool has_axes)
{
    const char *name = "";
    field sent = *f;
    if (field_is_string(f) && !read_string(p->x, f, &name))
        return NULL;
    node *n = find_node(p, name);
    if (!n && field_is_string(f) && !form_find(&p->tensors, name)) {
        refuse_value(p->x, f, "the name of an earlier step, or of a tensor sent beside the steps");
        return NULL;
    }
    if (!f->binary && number_is_whole_text(f->value)) {
        sent.value = text_of(text_format(p->x->arena, "[%.*s]", (int)f->value.size, f->value.data));
        sent.origin = sent.value.data;
    }
    if (!n && pipeline_find_tensor(p, &sent, NULL))
        n = add_source(p, &sent, has_axes);
    if (n)
        n->readers++;
    return n;
}

static bool read_name(pipeline *p, const field *f, const char **name_out)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:";
    const char *name = NULL;
    if (!f || !read_string(p->x, f, &name))
        return !f;
    size_t length = strspn(name, plain);
    if (length == 0 || length > LONGEST_NAME || name[length])
        return refuse_value(p->x, f, "1 to 128 letters, digits or _ - . / :");
    if (find_node(p, name) || form_find(&p->tensors, name) || strcmp(name, "output") == 0 ||
        strcmp(name, "__metadata__") == 0)
        return refuse_value(p->x, f, "new: not input, output, another step's or a tensor's");
    *name_out = name;
    return true;
}

/* ---- Steps ---- */

static bool read_step(pipeline *p, form *arguments, node *previous, node *n)
{
    const field *op = form_take(arguments, "op"), *input = form_take(arguments, "input");
    if (!read_name(p, form_take(arguments, "name"), &n->name))
        return false;
    previous->readers += !input;
    n->input = input ? pipeline_find_operand(p, input, true) : previous;
    if (!n->input || !step_read(p, n, op, arguments))
        return false;
    n->value.name = n->name;
    for (int i = 0; i < p->rank; i++) {
        n->reach[i] = n->call ? reach_through(n->input->reach[i], n->call, i) : n->input->reach[i];
        if (n->other && n->other->value.layout)
            n->reach[i] = reach_union(n->reach[i], n->other->reach[i]);
    }
    return true;
}

/* The first windowed op decides how many axes are spatial; without one, the input does. */
static bool choose_rank(pipeline *p, const form *steps, const tensor *input)
{
    p->rank = input->picture    ? 2
              : input->layout   ? 0
              : input->rank > 2 ? input->rank - 2
                                : input->rank;
    for (const char *axis = input->layout; axis && *axis; axis++)
        p->rank += !strchr("NCnc", *axis);
    for (int i = p->step_count - 1; i >= 0; i--) {
        const field *op = form_find(&steps[i], "op");
        const op_info *info =
            field_is_string(op) ? op_find((text){op->value.data + 1, op->value.size - 2}) : NULL;
        p->rank = info ? info->rank : p->rank;
    }
    return (p->rank >= 1 && p->rank <= SP_MAX_RANK) ||
           fail(p->x, SP_VALUE_ERROR, "input", "input must have 1 to 3 spatial axes, got shape %s",
                tensor_shape_text(p->x, input));
}

/* The argument's, else the input's, else that of the first float tensor in binary. */
static bool choose_dtype(pipeline *p, const tensor *input)
{
    const tensor *stated = input->typed ? input : NULL;
    for (int i = 0; i < p->tensors.count && !stated; i++) {
        const tensor *t = p->tensors.fields[i].binary;
        stated = t && t->typed && sp_dtype_kind(t->dtype) == 'f' ? t : NULL;
    }
    p->dtype = stated ? stated->dtype : SP_FLOAT32;
    return !p->dtype_field || tensor_parse_dtype(p->x, p->dtype_field, &p->dtype);
}

static bool read_steps(pipeline *p, const field *list, const field *input)
{
    exchange *x = p->x;
    form elements = {0}, *steps;
    tensor described;
    if (!json_read_elements(x, list, MOST_STEPS, &elements))
        return false;
    if (elements.count == 0)
        return refuse_value(x, list, "a list of one step or more");
    p->step_count = elements.count;
    if (!exchange_afford(x, (double)p->step_count * WORK_PER_STEP) ||
        !allocate(x, steps, p->step_count) || !allocate(x, p->nodes, 3 * p->step_count + 1))
        return false;
    for (int i = 0; i < p->step_count; i++)
        if (!json_read_members(x, &elements.fields[i], &steps[i]))
            return pipeline_blame(p, &(node){.step = i});
    node *previous = NULL;
    if (!json_tensor_read(x, input, &described) || !choose_rank(p, steps, &described) ||
        !choose_dtype(p, &described) ||
        !(previous = add_source(p, &(field){.name = "input", .binary = &described}, true)))
        return false;
    previous->name = "input";
    previous->given->defaulted = !p->dtype_field && p->dtype == SP_FLOAT32 && !described.typed;

    for (int i = 0; i < p->step_count; i++) {
        node step = {.step = i,
                     .filter_field = -1}; /* joins the nodes after any tensors that it reads */
        if (!exchange_continue(x) || !read_step(p, &steps[i], previous, &step))
            return pipeline_blame(p, &step);
        *(previous = &p->nodes[p->count++]) = step;
    }
    return true;
}

static bool read_outputs(pipeline *p, const field *list)
{
    exchange *x = p->x;
    form names = {0};
    if (list && !(field_is_string(list) ? form_add(x, &names, *list)
                                        : json_read_elements(x, list, MOST_STEPS, &names)))
        return false;
    p->outputs = exchange_zeroed(x, (size_t)(names.count + 1) * sizeof(node *));
    if (!p->outputs)
        return false;
    p->outputs[p->output_count++] = &p->nodes[p->count - 1];
    for (int i = 0; i < names.count; i++) {
        const char *name = "";
        if (!read_string(x, &names.fields[i], &name))
            return false;
        node *n = find_node(p, name);
        if (!n || !n->op || n->wanted)
            return refuse_value(x, &names.fields[i], "the name of a step, given once");
        n->wanted = true;
        p->outputs[p->output_count++] = n;
    }
    p->outputs[0]->wanted = true;
    return true;
}

/* A file of weights may hold more than is needed. Any other stray field is a mistake, and so is a
 * candidate, whose sender would take a 200 for a verdict. */
static bool may_go_unused(const field *f)
{
    if (!f->archive)
        return field_is_null(f);
    return strcmp(f->name, "candidate") != 0 && strcmp(f->archive, "candidate") != 0;
}

static bool check_all_used(const pipeline *p)
{
    for (int i = 0; i < p->tensors.count; i++) {
        const field *f = &p->tensors.fields[i];
        if (!p->uses[i] && !may_go_unused(f))
            return fail(p->x, SP_VALUE_ERROR, f->name,
                        "no step uses \"%s\"; beside tensors, a pipeline takes input, steps, "
                        "outputs, dialect, dtype, data_format and precision",
                        text_excerpt(p->x->arena, text_of(f->name)));
    }
    return true;
}

bool pipeline_read(exchange *x, form *f, pipeline *p)
{
    *p = (pipeline){.x = x, .dialect = &tensorflow_dialect};
    const field *steps = form_take(f, "steps"), *input = form_take(f, "input"),
                *outputs = form_take(f, "outputs");
    p->dtype_field = form_take(f, "dtype");
    p->data_format = form_take(f, "data_format");
    p->precision = form_take(f, "precision");
    if (!dialect_read(x, form_take(f, "dialect"), &p->dialect))
        return false;
    if (!steps || !input)
        return fail(x, SP_VALUE_ERROR, steps ? "input" : "steps", "a pipeline needs %s",
                    steps ? "an input" : "steps");
    p->tensors = *f;
    return allocate(x, p->uses, f->count) && read_steps(p, steps, input) &&
           read_outputs(p, outputs) && check_all_used(p);
}
