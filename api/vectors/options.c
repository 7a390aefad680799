#include "api/vectors/options.h"

#include "api/frameworks/tflite/dialect.h"

#include <assert.h>

/* ---- Words and flags ---- */

static bool set_word(sketch *s, role r, const char *word)
{
    return sketch_set(s, r, text_format(s->job->arena, "\"%s\"", word));
}

/* A keyword with the meaning `favourite` comes up `weight` times as often as another. */
static bool draw_keyword(sketch *s, role r, int favourite, int weight)
{
    const keyword *chosen = NULL;
    int64_t total = 0;
    assert(s->call.parameters[r]);
    for (const keyword *k = s->call.parameters[r]->keywords; k->word; k++) {
        int64_t chances = k->meaning == favourite ? weight : 1;
        if (!keyword_suits(k, s->recipe->info))
            continue;
        total += chances;
        if (dice_between(&s->dice, 1, total) <= chances)
            chosen = k;
    }
    return !chosen || set_word(s, r, chosen->word);
}

static bool draw_flag(sketch *s, role r)
{
    return !sketch_may_draw(s, r) || sketch_set(s, r, dice_one_in(&s->dice, 2) ? "true" : "false");
}

/* TensorFlow Lite's amounts stand for a PAD before the op, which is not the kernel's work. */
static bool takes_amounts(const sketch *s)
{
    return s->call.parameters[ROLE_PADDING]->kind != VALUE_WORD &&
           s->recipe->dialect != &tflite_dialect;
}

static bool draw_padding_word(sketch *s)
{
    const parameter *mode = s->call.parameters[ROLE_PAD_MODE];
    const char *explicit = mode ? parameter_word_for(mode, SP_PAD_EXPLICIT) : NULL;
    if (explicit && sketch_find(s, ROLE_PADDING))
        return s->recipe->is_layer || set_word(s, ROLE_PAD_MODE, explicit);
    if (sketch_may_draw(s, ROLE_PAD_MODE))
        return draw_keyword(s, ROLE_PAD_MODE, explicit ? SP_PAD_EXPLICIT : SP_PAD_SAME, 2);
    if (!sketch_may_draw(s, ROLE_PADDING) || !s->call.parameters[ROLE_PADDING]->keywords)
        return true;
    if (takes_amounts(s) && dice_one_in(&s->dice, 3))
        return true;
    return draw_keyword(s, ROLE_PADDING, SP_PAD_SAME, 3);
}

static bool draw_border(sketch *s)
{
    if (!sketch_may_draw(s, ROLE_BORDER) || sketch_find(s, ROLE_PAD_FILL))
        return true;
    if (s->call.parameters[ROLE_BORDER]->kind == VALUE_FLAG)
        return draw_flag(s, ROLE_BORDER);
    return draw_keyword(s, ROLE_BORDER, SP_FILL_CONSTANT, 9);
}

static bool draw_activation(sketch *s)
{
    static const role rivals[] = {ROLE_ACTIVATION, ROLE_ACTIVATION_MIN, ROLE_ACTIVATION_MAX};
    for (int i = 0; i < COUNT_OF(rivals); i++)
        if (sketch_find(s, rivals[i]))
            return true;
    int weight = s->aim == AIM_TIES ? 30 : 4; /* Rules differ most on ties below zero. */
    return !sketch_may_draw(s, ROLE_FUSED_ACTIVATION) ||
           draw_keyword(s, ROLE_FUSED_ACTIVATION, ACTIVATION_LINEAR, weight);
}

static bool draw_adaptive_size(sketch *s)
{
    int64_t sizes[SP_MAX_RANK];
    for (int i = 0; i < s->rank; i++)
        sizes[i] = dice_between(&s->dice, 1, s->rank == SP_MAX_RANK ? 4 : 7);
    return sketch_set_sizes(s, ROLE_OUTPUT_SHAPE, sizes, s->rank);
}

bool options_draw_words(sketch *s)
{
    if (!draw_padding_word(s) || !draw_border(s))
        return false;
    if (!draw_flag(s, ROLE_CEIL_MODE) || !draw_activation(s))
        return false;
    bool draws_divisor = sketch_may_draw(s, ROLE_DIVISOR) && dice_one_in(&s->dice, 8);
    if (draws_divisor && !sketch_set_integer(s, ROLE_DIVISOR, dice_between(&s->dice, 1, 12)))
        return false;
    if (!s->recipe->is_layer && !sketch_set_integer(s, ROLE_POWER, dice_between(&s->dice, 1, 3)))
        return false;
    return !(s->recipe->info->family & ADAPTIVE_POOLS) || draw_adaptive_size(s);
}

/* ---- Amounts ---- */

/* A pool's window always keeps a real cell. A convolution's may lie wholly in the padding. */
static int64_t draw_amount(sketch *s, const sp_axis *axis)
{
    enum { MOST_CELLS = 8 };
    unsigned family = s->recipe->info->family;
    bool is_symmetric = s->call.parameters[ROLE_PADDING]->kind == VALUE_SIZES;
    int64_t most = is_symmetric ? axis->kernel / 2 : axis->kernel - 1;
    if (family & (TRANSPOSED | UNPOOL))
        most = (axis->kernel - 1) / 2;
    else if (family & CONV_LAYERS && dice_one_in(&s->dice, 4))
        most = axis->kernel + axis->dilation - 1;
    return dice_between(&s->dice, 0, most < MOST_CELLS ? most : MOST_CELLS);
}

static bool draw_padding(sketch *s)
{
    value_kind kind = s->call.parameters[ROLE_PADDING]->kind;
    int64_t amounts[2 * SP_MAX_RANK];
    int count = kind == VALUE_SIZES ? s->rank : 2 * s->rank;
    bool sides_adjoin = kind == VALUE_PAIRS || kind == VALUE_SIDES;
    for (int i = 0; i < count; i++)
        amounts[i] = draw_amount(s, &s->call.op.axes[sides_adjoin ? i / 2 : i % s->rank]);
    if (kind != VALUE_PAIRS)
        return sketch_set_sizes(s, ROLE_PADDING, amounts, count);
    const char *pairs = "";
    for (int i = 0; i < count; i += 2)
        pairs = text_format(s->job->arena, "%s%s%s", pairs, i ? ", " : "",
                            text_sizes(s->job->arena, amounts + i, 2));
    return sketch_set(s, ROLE_PADDING, text_format(s->job->arena, "[%s]", pairs));
}

static bool draw_output_padding(sketch *s)
{
    int64_t amounts[SP_MAX_RANK];
    for (int i = 0; i < s->rank; i++)
        amounts[i] = dice_between(&s->dice, 0, s->call.op.axes[i].stride - 1);
    return sketch_set_sizes(s, ROLE_OUTPUT_PADDING, amounts, s->rank);
}

bool options_draw_amounts(sketch *s)
{
    bool is_explicit = !s->call.parameters[ROLE_PAD_MODE] || s->call.op.pad_mode == SP_PAD_EXPLICIT;
    if (sketch_may_draw(s, ROLE_PADDING) && takes_amounts(s) && is_explicit && !draw_padding(s))
        return false;
    if (!sketch_may_draw(s, ROLE_OUTPUT_PADDING) || sketch_find(s, ROLE_OUTPUT_SHAPE))
        return true;
    return !dice_one_in(&s->dice, 3) || draw_output_padding(s);
}

bool options_draw_output_size(sketch *s)
{
    const call *c = &s->call;
    if (!sketch_may_draw(s, ROLE_OUTPUT_SHAPE) || sketch_find(s, ROLE_OUTPUT_PADDING))
        return true;
    if (!dice_one_in(&s->dice, 3))
        return true;
    bool crops = c->op.pad_mode == SP_PAD_SAME || c->op.pad_mode == SP_PAD_SAME_LOWER;
    int64_t sizes[SP_MAX_RANK];
    for (int i = 0; i < s->rank; i++) {
        int64_t change = dice_between(&s->dice, 0, c->op.axes[i].stride - 1);
        sizes[i] = c->geometry.axes[i].output + (crops ? -change : change);
    }
    return sketch_set_sizes(s, ROLE_OUTPUT_SHAPE, sizes, s->rank);
}
