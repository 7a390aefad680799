#include "api/frameworks/translation.h"

#include <assert.h>
#include <math.h>

static int64_t span_of(const sp_axis *axis)
{
    return (axis->kernel - 1) * axis->dilation + 1;
}

const parameter *target_parameter(const translation *t, role r)
{
    unsigned family = op_of_kind(t->op.kind, t->op.rank)->family;
    const parameter *p = dialect_parameter_for(t->target->dialect, family, r);
    assert(p);
    return p;
}

cJSON *spell_value(translation *t, role r, cJSON *value)
{
    return json_add(t->args, target_parameter(t, r)->name, value);
}

void spell_integer(translation *t, role r, int64_t value)
{
    json_add_integer(t->args, target_parameter(t, r)->name, value);
}

bool spell_keyword(translation *t, role r, int meaning)
{
    const parameter *p = target_parameter(t, r);
    const char *word = parameter_word_for(p, meaning);
    if (word)
        json_add_string(t->args, p->name, word);
    return word != NULL;
}

void spell_sizes(translation *t, role r, const sp_op *op, size_t offset)
{
    cJSON *list = spell_value(t, r, cJSON_CreateArray());
    for (int i = 0; i < op->rank; i++)
        json_add_integer(list, NULL, *(const int64_t *)((const char *)&op->axes[i] + offset));
}

bool is_pool(const translation *t)
{
    return t->source->info->family & (POOLS | LP_POOL);
}

bool is_global(const translation *t)
{
    const call *c = t->source;
    bool leaves_one_cell = c->info->family & ADAPTIVE_POOLS;
    for (int i = 0; i < c->op.rank; i++)
        leaves_one_cell &= c->op.axes[i].output == 1;
    return leaves_one_cell || c->info->family & GLOBAL_POOLS;
}

bool is_maximum(const translation *t)
{
    return t->source->info->family & (MAX_POOL | ADAPTIVE_MAX | GLOBAL_MAX);
}

void name_global_pool(translation *t)
{
    t->name = is_maximum(t) ? "global_max_pool" : "global_avg_pool";
}

void compare_norms(translation *t, sp_norm theirs)
{
    const sp_norm *ours = &t->op.norm;
    if (ours->keeps_signs != theirs.keeps_signs && fmod(ours->p, 2) != 0)
        t->refusal = "ONNX's Lp pool takes absolute values and PyTorch's does not, so they agree "
                     "only for an even p";
    else if (ours->rescales && !theirs.rescales && t->op.ceil_mode)
        t->refusal = "PyTorch's Lp pool scales up a window that overhangs, and ONNX's does not";
}

bool sides_are_empty(const sides *s)
{
    return memcmp(s, &(sides){0}, sizeof *s) == 0;
}

bool is_dilated(const sp_op *op)
{
    bool found = false;
    for (int i = 0; i < op->rank; i++)
        found |= op->axes[i].dilation > 1;
    return found;
}

bool is_strided(const sp_op *op)
{
    bool found = false;
    for (int i = 0; i < op->rank; i++)
        found |= op->axes[i].stride > 1;
    return found;
}

bool skips_cells(const sp_op *op)
{
    bool found = false;
    for (int i = 0; i < op->rank; i++)
        found |= op->axes[i].stride > span_of(&op->axes[i]);
    return found;
}

bool has_usual_fill(const sp_op *op)
{
    return op->kind == SP_CONV ? op->fill == SP_FILL_CONSTANT && op->fill_value.f == 0
                               : op->fill == SP_FILL_IGNORED;
}

bool is_narrow(const translation *t, const sides *s)
{
    bool narrow = true;
    for (int i = 0; i < t->op.rank; i++)
        narrow &= larger(s->axes[i][0], s->axes[i][1]) < t->source->op.axes[i].input;
    return narrow;
}
