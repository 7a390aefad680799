/* Unpooling, against a max pool's own indices and against the reference. */
#include "core/ops/indices.h"
#include "draw.h"

#include <criterion/criterion.h>
#include <string.h>

/* Picks a cell for each input, often the same one twice, and scatters the inputs in order. */
static void scatter_plainly(rng *r, const sp_problem *problem, const void *input, int64_t *indices,
                            void *expected)
{
    const sp_op *op = &problem->op;
    for (int64_t i = 0; i < problem->geometry.input_count; i++) {
        int64_t image = i / problem->input.batch,
                channel = i / problem->input.channel % op->channels;
        int64_t cell = image * problem->output.batch + channel * problem->output.channel;
        indices[i] = sp_first_index_of(problem, image, channel);
        for (int axis = 0; axis < op->rank; axis++) {
            int64_t position = draw_between(r, 0, problem->geometry.axes[axis].output - 1);
            cell += position * problem->output.axes[axis];
            indices[i] += position * problem->index.axes[axis];
        }
        sp_store(op->dtype, expected, cell,
                 sp_narrow(problem->value_type, sp_load(op->dtype, input, i)));
    }
}

Test(unpool, every_type_layout_and_index_order)
{
    rng r = {(uint64_t)from_environment("TEST_SEED", 1)};
    sp_run_options options = {.threads = sp_threads_create(3, true)};
    for (int round = 0; round < 300; round++) {
        sp_op op = draw_op(&r, SP_MAX_UNPOOL, round % 10 ? 1e5 : 3e6);
        op.output = (sp_operand){.has_layout = true, .layout = (sp_layout)draw_between(&r, 0, 1)};
        op.precision = round % 7 ? op.precision : SP_PRECISION_EXACT;
        sp_problem problem;
        cr_assert(sp_problem_init(&problem, &op, NULL));
        int64_t count = problem.geometry.output_count;
        size_t bytes = (size_t)count * sp_dtype_size(op.dtype);
        void *input = draw_values(&r, op.dtype, problem.geometry.input_count, ORDINARY);
        void *expected = calloc(bytes, 1), *got = memset(malloc(bytes), 0xa5, bytes);
        int64_t *indices = calloc((size_t)problem.geometry.input_count, sizeof *indices);
        scatter_plainly(&r, &problem, input, indices, expected);

        sp_plan *plan = sp_plan_create(&op, NULL, NULL, &(sp_plan_options){.threads = 3}, NULL);
        cr_assert_str_eq(sp_plan_kernel(plan), "scatter");
        cr_assert(sp_plan_run(plan, input, got, indices, &options, NULL), "%s", describe(&op));
        cr_assert(memcmp(expected, got, bytes) == 0, "%s", describe(&op));
        for (int i = 0; i < 20; i++) {
            int64_t cell = draw_between(&r, 0, count - 1);
            sp_trace trace = {.indices = indices};
            cr_assert(sp_trace_cell(&op, input, NULL, NULL, cell, &trace, NULL));
            cr_assert_eq(trace.value.u, sp_load(op.dtype, expected, cell).u, "%s", describe(&op));
        }

        const int64_t outside[] = {-1, INT64_MIN, INT64_MAX, count};
        sp_error error;
        indices[draw_between(&r, 0, problem.geometry.input_count - 1)] = outside[round % 4];
        cr_assert_not(sp_plan_run(plan, input, got, indices, &options, &error), "%s",
                      describe(&op));
        cr_assert(error.code == SP_VALUE_ERROR && strcmp(error.field, "indices") == 0);
        sp_plan_destroy(plan);
        free(input);
        free(expected);
        free(got);
        free(indices);
    }
    sp_threads_destroy(options.threads);
}

Test(unpool, an_index_must_stay_in_its_own_channel)
{
    sp_op op = {.kind = SP_MAX_UNPOOL,
                .layout = SP_CHANNELS_FIRST,
                .rank = 1,
                .batch = 1,
                .channels = 2,
                .axes = {{1, 2, 2, 1}},
                .index_order = SP_INDEX_BATCH_CHANNEL_SPATIAL};
    int64_t indices[] = {1, 0};
    const float input[] = {5, 6};
    sp_error error;
    sp_plan *plan = sp_plan_create(&op, NULL, NULL, NULL, NULL);
    cr_assert_not(sp_plan_run(plan, input, (float[4]){0}, indices, NULL, &error));
    cr_assert(strstr(error.message, "channel 1 of image 0 has the index 0"), "%s", error.message);
    cr_assert(strstr(error.message, "from 2 to 3"), "%s", error.message);
    cr_assert_not(sp_trace_cell(&op, input, NULL, NULL, 2, &(sp_trace){.indices = indices}, NULL));
    cr_assert_not(sp_trace_cell(&op, input, NULL, NULL, 0, &(sp_trace){0}, NULL));
    sp_plan_destroy(plan);
}
