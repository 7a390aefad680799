/* Seeded properties of the geometry, checked by counting rather than by its formulas. */
#include "draw.h"

#include <criterion/criterion.h>

enum { ROUNDS = 20000 };

static sp_op line_op(rng *r, sp_pad_mode mode)
{
    sp_op op = {
        .rank = 1, .batch = 1, .channels = 1, .out_channels = 1, .groups = 1, .pad_mode = mode};
    op.axes[0].input = draw_between(r, 1, 40);
    op.axes[0].kernel = draw_between(r, 1, 8);
    op.axes[0].stride = draw_between(r, 1, 9);
    op.axes[0].dilation = draw_between(r, 1, 4);
    if (mode == SP_PAD_EXPLICIT) {
        op.axes[0].before = draw_between(r, 0, 6);
        op.axes[0].after = draw_between(r, 0, 6);
    }
    return op;
}

#define check(condition, op)                                                                       \
    do {                                                                                           \
        if (!(condition))                                                                          \
            cr_assert_fail("%s: %s", #condition, describe(op));                                    \
    } while (0)

Test(geometry, outputs_are_the_windows_that_fit)
{
    rng r = {1};
    for (int i = 0; i < ROUNDS; i++) {
        sp_op op = line_op(&r, i % 2 ? SP_PAD_EXPLICIT : SP_PAD_VALID);
        const sp_axis *a = op.axes;
        int64_t before = a->before, after = a->after, fitting = 0, last = 0;
        for (int64_t end = -before + (a->kernel - 1) * a->dilation; end < a->input + after;
             end += a->stride) {
            fitting++;
            last = end;
        }
        sp_geometry g;
        sp_error error;
        check(sp_resolve(&op, &g, &error) == (fitting > 0), &op);
        if (fitting == 0) {
            check(error.code == SP_VALUE_ERROR, &op);
            continue;
        }
        int64_t dropped = 0;
        for (int64_t cell = 0; cell < a->input; cell++)
            dropped += cell > last;
        check(g.axes[0].output == fitting && g.axes[0].dropped == dropped, &op);
        check(g.axes[0].padded == before + a->input + after && g.axes[0].overhang == 0, &op);
    }
}

Test(geometry, same_is_the_least_padding_that_gives_a_window_per_stride)
{
    rng r = {2};
    for (int i = 0; i < ROUNDS; i++) {
        sp_op op = line_op(&r, i % 2 ? SP_PAD_SAME_LOWER : SP_PAD_SAME), spelled = op;
        sp_geometry g, other;
        check(sp_resolve(&op, &g, NULL), &op);
        const sp_extent *e = g.axes;
        int64_t covered = e->output * op.axes[0].stride,
                odd = i % 2 ? e->before - e->after : e->after - e->before;
        check(covered >= op.axes[0].input && covered - op.axes[0].stride < op.axes[0].input, &op);
        check(e->before >= 0 && e->after >= 0 && (odd == 0 || odd == 1), &op);

        spelled.pad_mode = SP_PAD_EXPLICIT;
        spelled.axes[0].before = 0;
        spelled.axes[0].after = e->before + e->after;
        check(sp_resolve(&spelled, &other, NULL) && other.axes[0].output == e->output, &op);
        if (spelled.axes[0].after-- == 0)
            continue;
        check(!sp_resolve(&spelled, &other, NULL) || other.axes[0].output < e->output, &op);
    }
}

Test(geometry, ceil_mode_adds_only_a_window_that_starts_before_the_inputs_end)
{
    rng r = {3};
    for (int i = 0; i < ROUNDS; i++) {
        sp_op op = line_op(&r, SP_PAD_EXPLICIT);
        sp_geometry down, up;
        if (!sp_resolve(&op, &down, NULL))
            continue;
        op.ceil_mode = true;
        const sp_axis *a = op.axes;
        const sp_extent *e = down.axes;
        bool leftover = (e->output - 1) * a->stride + e->effective_kernel < e->padded;
        bool adds = leftover && e->output * a->stride < a->before + a->input;
        check(sp_resolve(&op, &up, NULL), &op);
        check(!leftover || up.axes[0].output == e->output + adds, &op);
        check((up.axes[0].overhang > 0) == adds, &op);
    }
}

Test(geometry, transposing_undoes_the_forward_size)
{
    rng r = {4};
    for (int i = 0; i < ROUNDS; i++) {
        sp_op op = line_op(&r, (sp_pad_mode)draw_between(&r, 0, SP_PAD_EXPLICIT)), back = op;
        sp_geometry forward, backward;
        if (!sp_resolve(&op, &forward, NULL))
            continue;
        back.kind = SP_CONV_TRANSPOSE;
        back.axes[0].input = forward.axes[0].output;
        back.axes[0].output = op.axes[0].input;
        check(sp_resolve(&back, &backward, NULL), &op);
        const sp_extent *e = backward.axes;
        check(e->output == op.axes[0].input && e->before == forward.axes[0].before, &op);
        check(e->padded == e->before + e->output + e->after, &op);
    }
}

/* Under UBSan this also shows that no sum or product overflows on the way. */
Test(geometry, huge_sizes_are_refused_or_counted_right)
{
    rng r = {5};
    int accepted = 0;
    for (int i = 0; i < ROUNDS; i++) {
        sp_op op = line_op(&r, (sp_pad_mode)draw_between(&r, 0, SP_PAD_EXPLICIT));
        sp_axis *a = op.axes;
        int64_t *sizes[] = {&a->input,  &a->kernel, &a->stride, &a->dilation,
                            &a->before, &a->after,  &a->output, &op.batch};
        op.kind = (sp_kind)draw_between(&r, 0, SP_EROSION);
        op.ceil_mode = draw_one_in(&r, 2);
        for (int k = 0; k < 2; k++)
            *sizes[draw_between(&r, 0, 7)] = (int64_t)(draw_bits(&r) >> draw_between(&r, 0, 40));
        sp_geometry g;
        if (!sp_resolve(&op, &g, NULL))
            continue;
        accepted++;
        check((long double)op.batch * g.axes[0].output == g.output_count && g.axes[0].output > 0,
              &op);
    }
    cr_assert(accepted > ROUNDS / 10 && accepted < ROUNDS);
}
