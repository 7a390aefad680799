/* The cause `rounding`: a quantized op that turns its sums into outputs by another rule. */
#include "api/diagnosis/cause.h"

#include "api/calls/dialect.h"
#include "api/request/json.h"

/* Of the rules that fit, the first is named and the others are alternatives. A row that replaces
 * the last step takes the value to round from `rule`. */
/* clang-format off */
static const rounding_habit convolution_habits[] = {
    {.rule = SP_ROUND_DOUBLE, .words = "as TensorFlow Lite's reference kernels, TFLite Micro and CMSIS-NN do"},
    {.rule = SP_ROUND_FLOAT, .words = "as XNNPACK does, and ONNX Runtime"},
    {.rule = SP_ROUND_DOUBLE_UP, .words = "as TensorFlow Lite's optimized kernels do on x86"},
    {.rule = SP_ROUND_SINGLE, .words = "as CMSIS-NN's single-rounding build and ruy on Arm do"},
    {.rule = SP_ROUND_SINGLE16, .words = "with a 16-bit multiplier, as TensorFlow Lite does for int16"},
    {.rule = SP_ROUND_FBGEMM, .words = "as PyTorch's fbgemm engine does"},
    {.rule = SP_ROUND_QNNPACK, .words = "as PyTorch's qnnpack engine does"},
    {.rule = SP_ROUND_ONEDNN, .words = "as PyTorch's onednn engine does"},
    {"double_up_in_blocks", SP_ROUND_DOUBLE_UP, .tail_rule = SP_ROUND_DOUBLE,
     .words = "by double_up on whole blocks of 8 channels and by double on the rest, as TensorFlow "
              "Lite's optimized depthwise and transposed kernels do"},
    {"down", SP_ROUND_SINGLE, true, DOWNWARD, .words = "down, as a plain right shift does"},
    {"down", SP_ROUND_DOUBLE, true, DOWNWARD, .words = "down, as a plain right shift does"},
    {"toward_zero", SP_ROUND_SINGLE, true, TOWARD_ZERO, .words = "toward zero, as a cast or a division in C does"},
    {"toward_zero", SP_ROUND_DOUBLE, true, TOWARD_ZERO, .words = "toward zero, as a cast or a division in C does"},
    {"toward_zero", SP_ROUND_FLOAT, true, TOWARD_ZERO, .words = "toward zero, as a cast or a division in C does"},
    {"ties_away", SP_ROUND_SINGLE, true, TO_NEAREST_AWAY, .words = "once, with ties away from zero, as C's round() does"},
    {"ties_away", SP_ROUND_FLOAT, true, TO_NEAREST_AWAY, .words = "once, with ties away from zero, as C's round() does"},
    {"ties_even", SP_ROUND_SINGLE, true, TO_NEAREST_EVEN, .words = "once, with ties to even, as NumPy does in float64"},
    {0},
};

static const rounding_habit average_habits[] = {
    {.rule = SP_ROUND_AWAY, .words = "as TensorFlow Lite and CMSIS-NN do"},
    {.rule = SP_ROUND_FLOAT, .words = "as PyTorch does with channels last"},
    {.rule = SP_ROUND_FLOAT_OFFSET, .words = "as PyTorch does with channels first"},
    {.rule = SP_ROUND_DEQUANTIZED, .words = "as ONNX Runtime does"},
    {.rule = SP_ROUND_FLOAT_GLOBAL, .words = "as ONNX Runtime does for a window that is the whole input"},
    {"down", SP_ROUND_AWAY, true, DOWNWARD, .words = "down, as a plain right shift does"},
    {"toward_zero", SP_ROUND_AWAY, true, TOWARD_ZERO, .words = "toward zero, as a cast or a division in C does"},
    {"toward_zero", SP_ROUND_FLOAT, true, TOWARD_ZERO, .words = "toward the zero point, as a cast or a division in C does"},
    {"ties_up", SP_ROUND_AWAY, true, DOWNWARD, .nudge = 0.5, .words = "ties up, also below zero"},
    {"ties_even", SP_ROUND_AWAY, true, TO_NEAREST_EVEN, .words = "ties to even, as NumPy does"},
    {"ties_away", SP_ROUND_FLOAT, true, TO_NEAREST_AWAY, .words = "ties away from the zero point, and not from 0"},
    {0},
};
/* clang-format on */

static const char *name_of(const rounding_habit *habit)
{
    return habit->name ? habit->name : sp_rounding_info_of(habit->rule).name;
}

/* With no whole block or no tail, the mix is one of its two rules. */
static bool can_mix(const call *c)
{
    int64_t channels = c->geometry.out_channels;
    bool is_depthwise = c->geometry.groups == c->op.channels;
    return (is_depthwise || c->info->family == TRANSPOSED) && channels > CHANNELS_PER_BLOCK &&
           channels % CHANNELS_PER_BLOCK != 0;
}

static void list_habits(variants *v)
{
    const call *c = v->call;
    if (!call_is_requantized(c))
        return;
    const rounding_habit *habit = c->info->family & CONVS ? convolution_habits : average_habits;
    for (; habit->rule; habit++) {
        bool is_own = !habit->name && habit->rule == c->op.quantization.rounding;
        if (!is_own && (!habit->tail_rule || can_mix(c)))
            variants_add(v)->rounding = habit;
    }
}

static const char *say_habit(const call *c, const hypothesis *h, cJSON *entry)
{
    const rounding_habit *habit = h->rounding;
    json_add_string(entry, "value", name_of(habit));
    return SAY(c, "your output rounds %s%s; this %s call has the rule %s", habit->words,
               habit->name ? "" : SAY(c, " (the rule %s)", name_of(habit)), c->dialect->title,
               sp_rounding_info_of(c->op.quantization.rounding).name);
}

static bool habits_differ(const hypothesis *a, const hypothesis *b)
{
    return strcmp(name_of(a->rounding), name_of(b->rounding)) != 0;
}

const cause cause_rounding = {
    .name = "rounding",
    .families = QUANTIZED_FAMILIES,
    .offset = offsetof(hypothesis, rounding),
    .size = sizeof(const rounding_habit *),
    .differ = habits_differ,
    .list = list_habits,
    .say = say_habit,
};
