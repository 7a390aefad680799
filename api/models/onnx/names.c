#include "api/models/onnx/names.h"

#include "api/models/builder.h"

enum { LONGEST_NAME = 4096, MOST_NODE_INPUTS = 4096 };

/* ---- The table ---- */

/* Returns the slot that has the name, or the empty one where it belongs. The hash is FNV-1a. */
static named_tensor **find_slot(const tensor_names *names, const char *name)
{
    uint64_t hash = 0xcbf29ce484222325;
    size_t length = strnlen(name, LONGEST_NAME + 1);
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ (unsigned char)name[i]) * 0x100000001b3;
    for (size_t at = hash % names->slot_count;; at = (at + 1) % names->slot_count) {
        named_tensor **slot = &names->slots[at];
        job_tick(names->job, (int64_t)length + 1);
        if (!*slot || strcmp((*slot)->name, name) == 0)
            return slot;
    }
}

named_tensor *names_find(const tensor_names *names, const char *name)
{
    return names->job->stopped ? NULL : *find_slot(names, name);
}

static bool refuse_name(const tensor_names *names, const char *name, const char *fault)
{
    return FAIL(names->job, API_BAD_REQUEST, NULL, "the ONNX file's tensor \"%s\" %s",
                text_excerpt(names->job->arena, text_of(name)), fault);
}

static bool add(tensor_names *names, named_tensor added)
{
    if (strnlen(added.name, LONGEST_NAME + 1) > LONGEST_NAME)
        return refuse_name(names, added.name, "has too long a name");
    named_tensor **slot = find_slot(names, added.name);
    if (*slot)
        return refuse_name(names, added.name, "is defined twice");
    if (names->job->stopped || !ALLOCATE(names->job, *slot, 1))
        return false;
    **slot = added;
    return true;
}

/* ---- Reading ---- */

static bool check_count(api_job *job, size_t count, int most, const char *what)
{
    if (count <= (size_t)most)
        return true;
    return FAIL(job, SP_TOO_LARGE, NULL, "the model has %zu %s, and at most %d are read", count,
                what, most);
}

static bool count_tensors(api_job *job, const Onnx__Graph *g, int *count_out)
{
    size_t count = g->n_inputs + g->n_initializers;
    if (!check_count(job, g->n_nodes, MOST_FILE_NODES, "nodes"))
        return false;
    if (!check_count(job, g->n_outputs, MOST_FILE_ENDS, "outputs"))
        return false;
    for (size_t i = 0; i < g->n_nodes; i++) {
        count += g->nodes[i]->n_outputs;
        if (!check_count(job, g->nodes[i]->n_inputs, MOST_NODE_INPUTS, "inputs to one node"))
            return false;
    }
    *count_out = (int)count;
    return check_count(job, count, MOST_FILE_TENSORS, "tensors");
}

/* Old files list their initializers as inputs too. */
static bool add_all(tensor_names *names, const Onnx__Graph *g)
{
    for (size_t i = 0; i < g->n_initializers; i++)
        if (!add(names, (named_tensor){g->initializers[i]->name, g->initializers[i], -1}))
            return false;
    for (size_t i = 0; i < g->n_inputs; i++) {
        const named_tensor *same = names_find(names, g->inputs[i]->name);
        if (!(same && same->initializer) &&
            !add(names, (named_tensor){g->inputs[i]->name, NULL, -1}))
            return false;
    }
    for (size_t i = 0; i < g->n_nodes; i++) {
        for (size_t k = 0; k < g->nodes[i]->n_outputs; k++) {
            const char *name = g->nodes[i]->outputs[k];
            if (name[0] && !add(names, (named_tensor){name, NULL, (int)i}))
                return false;
        }
    }
    return true;
}

static bool mark_as_read(tensor_names *names, const char *name)
{
    named_tensor *t = names_find(names, name);
    if (t)
        t->is_read = true;
    return t || refuse_name(names, name, "is read, but is no input, initializer or node's output");
}

static void declare(tensor_names *names, Onnx__Declaration *const *list, size_t count)
{
    for (size_t i = 0; i < count && !names->job->stopped; i++) {
        named_tensor *t = names_find(names, list[i]->name);
        if (t && list[i]->type)
            t->declared = list[i];
    }
}

bool names_read(api_job *job, const Onnx__Graph *g, tensor_names *names)
{
    *names = (tensor_names){job};
    if (!count_tensors(job, g, &names->count))
        return false;
    names->slot_count = 2 * (size_t)names->count + 1;
    names->slots = job_allocate_zeroed(job, names->slot_count * sizeof(named_tensor *));
    if (!names->slots || !add_all(names, g))
        return false;
    for (size_t i = 0; i < g->n_nodes; i++)
        for (size_t k = 0; k < g->nodes[i]->n_inputs; k++)
            if (g->nodes[i]->inputs[k][0] && !mark_as_read(names, g->nodes[i]->inputs[k]))
                return false;
    for (size_t i = 0; i < g->n_outputs; i++)
        if (!mark_as_read(names, g->outputs[i]->name))
            return false;
    declare(names, g->others, g->n_others);
    declare(names, g->outputs, g->n_outputs);
    return job_may_proceed(job);
}

/* ---- Sorting ---- */

typedef struct visit {
    bool has_begun, has_ended;
    int caller;        /* the node that waits for this one, or -1 */
    size_t next_input; /* the first that has not been followed */
} visit;

/* Appends the node at `root` to `order`, after those that it needs. The callers form a stack. */
static bool append_in_order(const tensor_names *names, const Onnx__Graph *g, visit *visits,
                            int root, int **end)
{
    visits[root] = (visit){.has_begun = true, .caller = -1};
    for (int at = root; at >= 0 && !names->job->stopped;) {
        visit *v = &visits[at];
        if (v->next_input == g->nodes[at]->n_inputs) {
            v->has_ended = true;
            *(*end)++ = at;
            at = v->caller;
            continue;
        }
        const named_tensor *t = names_find(names, g->nodes[at]->inputs[v->next_input++]);
        if (!t || t->producer < 0 || visits[t->producer].has_ended)
            continue;
        if (visits[t->producer].has_begun)
            return refuse_name(names, t->name, "is computed from itself");
        visits[t->producer] = (visit){.has_begun = true, .caller = at};
        at = t->producer;
    }
    return !names->job->stopped;
}

bool names_sort_nodes(const tensor_names *names, const Onnx__Graph *g, int **order_out)
{
    visit *visits;
    if (!ALLOCATE(names->job, visits, g->n_nodes) || !ALLOCATE(names->job, *order_out, g->n_nodes))
        return false;
    int *end = *order_out;
    for (int i = 0; i < (int)g->n_nodes; i++)
        if (!visits[i].has_begun && !append_in_order(names, g, visits, i, &end))
            return false;
    return true;
}
