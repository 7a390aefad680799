#include "core/engine/algorithms/dense.h"

#include "core/base/arith.h"
#include "core/base/parts.h"
#include "core/engine/algorithms/costs.h"
#include "core/engine/tiling/tiles.h"
#include "core/engine/tiling/totals.h"
#include "core/kernels/box.h"

#include <assert.h>

enum {
    PIXEL_GRAIN = 24,     /* a multiple of the kernels' register blocks */
    TOTALLED_PIXELS = 96, /* at once, when sums are long */
};

sp_panel sp_panel_at(const sp_plan *plan, int64_t group, int64_t first_channel)
{
    int64_t lanes = plan->kernels->lanes, group_out = plan->problem.group_out;
    int64_t channels = sp_min(plan->kernels->panel, group_out - first_channel);
    return (sp_panel){channels, sp_round_up(channels, lanes),
                      group * sp_round_up(group_out, lanes) + first_channel};
}

void sp_dense_share(const sp_plan *plan, sp_pass *pass, const sp_plan *owner)
{
    sp_dense_state *state = pass->state;
    const sp_dense_state *packed = sp_pass_with_same_taps(plan, pass, owner)->state;
    state->weights = packed->weights;
    state->bias = packed->bias;
}

static bool pack_bias(sp_plan *plan, sp_dense_state *state, const void *bias)
{
    int64_t size = plan->lane_size, groups = plan->problem.geometry.groups;
    int64_t group_out = plan->problem.group_out, width = sp_panel_at(plan, 1, 0).place;
    void *packed = sp_plan_allocate(plan, groups * width, size);
    if (!packed)
        return false;
    state->bias = packed;
    sp_copy_run(plan->meter, plan->kernels, size, packed, NULL, groups * width);
    const sp_span spans[] = {{groups, width, group_out}, {group_out, 1, 1}};
    return sp_copy_box(plan->meter, plan->kernels, size, packed, bias, spans, 2);
}

static bool pack_filter(sp_plan *plan, sp_pass *pass, const sp_weights *weights)
{
    const sp_problem *problem = &plan->problem;
    const sp_line *z = &pass->lines[SP_Z], *y = &pass->lines[SP_Y], *x = &pass->lines[SP_X];
    int64_t size = plan->lane_size, depth = sp_pass_taps(pass) * problem->group_in;
    int64_t columns = sp_panel_at(plan, problem->geometry.groups, 0).place;
    char *packed = sp_plan_allocate(plan, sp_times(columns, depth), size);
    if (!packed)
        return false;

    for (int64_t group = 0; group < problem->geometry.groups; group++) {
        for (int64_t first = 0; first < problem->group_out; first += plan->kernels->panel) {
            sp_panel panel = sp_panel_at(plan, group, first);
            char *to = packed + panel.place * depth * size;
            int64_t from =
                pass->filter_offset + group * problem->filter.group + first * problem->filter.out;
            int64_t tap = problem->group_in * panel.width;
            const sp_span spans[] = {
                {z->taps, y->taps * x->taps * tap, z->filter_step},
                {y->taps, x->taps * tap, y->filter_step},
                {x->taps, tap, x->filter_step},
                {problem->group_in, panel.width, problem->filter.in},
                {panel.channels, 1, problem->filter.out},
            };
            if (panel.channels < panel.width)
                sp_copy_run(plan->meter, plan->kernels, size, to, NULL, panel.width * depth);
            if (!sp_copy_box(plan->meter, plan->kernels, size, to,
                             (const char *)weights->filter + from * size, spans, 5))
                return false;
        }
    }
    sp_dense_state *state = pass->state;
    state->weights = packed;
    return true;
}

bool sp_dense_pack(sp_plan *plan, sp_pass *pass, const sp_weights *weights)
{
    sp_dense_state *state = pass->state;
    if (!state->weights && !pack_filter(plan, pass, weights))
        return false;
    return pack_bias(plan, state, weights->bias);
}

bool sp_pack_by_output(sp_plan *plan, sp_pass *pass, const sp_weights *weights, sp_layout order)
{
    const sp_problem *problem = &plan->problem;
    const sp_line *z = &pass->lines[SP_Z], *y = &pass->lines[SP_Y], *x = &pass->lines[SP_X];
    int64_t size = plan->lane_size, depth = sp_pass_taps(pass) * problem->group_in;
    int64_t tap = order == SP_CHANNELS_LAST ? problem->group_in : 1;
    void *packed = sp_plan_allocate(plan, sp_times(problem->geometry.out_channels, depth), size);
    if (!packed)
        return false;
    sp_dense_state *state = pass->state;
    state->weights = packed;
    const sp_span spans[] = {
        {problem->geometry.groups, problem->group_out * depth, problem->filter.group},
        {problem->group_out, depth, problem->filter.out},
        {z->taps, y->taps * x->taps * tap, z->filter_step},
        {y->taps, x->taps * tap, y->filter_step},
        {x->taps, tap, x->filter_step},
        {problem->group_in, order == SP_CHANNELS_LAST ? 1 : sp_pass_taps(pass), problem->filter.in},
    };
    return sp_copy_box(plan->meter, plan->kernels, size, packed,
                       (const char *)weights->filter + pass->filter_offset * size, spans, 6);
}

void sp_dense_reserve(const sp_plan *plan, sp_pass *pass)
{
    sp_dense_state *state = pass->state;
    int64_t pixels = pass->cuts[SP_Z].largest * pass->cuts[SP_Y].largest * pass->cuts[SP_X].largest;
    state->pixels_in = sp_reserve(pass, pixels, sizeof(int64_t));
    state->pixels_out = sp_reserve(pass, pixels, sizeof(int64_t));
    int64_t runs = sp_min(sp_pass_taps(pass), SP_LONGEST_SUM);
    state->run_weights = sp_reserve(pass, runs, sizeof(int64_t));
    pass->slots.offsets = sp_reserve(pass, runs, sizeof(int64_t));
    if (sp_pass_taps(pass) * plan->problem.group_in > SP_LONGEST_SUM)
        sp_reserve_totals(plan, pass);
}

sp_pixels sp_pixels_empty(const sp_tile *tile)
{
    const sp_pass *pass = tile->pass;
    const sp_dense_state *state = pass->state;
    return (sp_pixels){.in = (int64_t *)(tile->scratch + state->pixels_in),
                       .out = (int64_t *)(tile->scratch + state->pixels_out),
                       .taps = {{0, pass->lines[SP_Z].taps}, {0, pass->lines[SP_Y].taps}}};
}

void sp_pixels_add(sp_pixels *pixels, const sp_patch *patch, const sp_view *canvas,
                   const int64_t corner[SP_MAX_RANK], int64_t rows, int64_t cells)
{
    const sp_view in = sp_patch_by_output(patch), out = *canvas;
    int64_t z = corner[SP_Z], top = corner[SP_Y], left = corner[SP_X], count = pixels->count;
    for (int64_t y = top; y < top + rows; y++) {
        for (int64_t x = left; x < left + cells; x++, count++) {
            pixels->in[count] = z * in.step[SP_Z] + y * in.step[SP_Y] + x * in.step[SP_X];
            pixels->out[count] = z * out.step[SP_Z] + y * out.step[SP_Y] + x * out.step[SP_X];
        }
    }
    pixels->count = count;
}

/* The terms of a sum form a box: the pixels' taps along z, y and x, and the input channels. */
enum { CHANNEL = SP_MAX_RANK, TERM_AXES };

/* Lists the product's runs for `count` terms from `first` on. */
static void list_runs(const sp_tile *tile, const sp_patch *patch, const sp_pixels *pixels,
                      bool joins_taps, const int64_t first[TERM_AXES],
                      const int64_t count[TERM_AXES], sp_product *product)
{
    const sp_pass *pass = tile->pass;
    const sp_dense_state *state = pass->state;
    int64_t *offsets = (int64_t *)(tile->scratch + pass->slots.offsets);
    int64_t *weights = (int64_t *)(tile->scratch + state->run_weights);
    int64_t channels = patch->view.channels, height = pass->lines[SP_Y].taps,
            width = pass->lines[SP_X].taps;
    int64_t step[SP_MAX_RANK];
    for (int axis = SP_Z; axis <= SP_X; axis++)
        step[axis] = patch->tracks[axis].per_tap * patch->view.step[axis];
    int64_t joined = joins_taps && step[SP_X] == count[CHANNEL] ? count[SP_X] : 1, runs = 0;
    int64_t front = pixels->taps[SP_Z].first + first[SP_Z],
            top = pixels->taps[SP_Y].first + first[SP_Y];
    for (int64_t z = front; z < front + count[SP_Z]; z++) {
        for (int64_t y = top; y < top + count[SP_Y]; y++) {
            for (int64_t x = first[SP_X]; x < first[SP_X] + count[SP_X]; x += joined) {
                offsets[runs] = z * step[SP_Z] + y * step[SP_Y] + x * step[SP_X] + first[CHANNEL];
                weights[runs++] = ((z * height + y) * width + x) * channels + first[CHANNEL];
            }
        }
    }
    product->runs = runs;
    product->run_offsets = offsets;
    product->run_weights = weights;
    product->run_length = joined * count[CHANNEL];
}

/* Each load serves several multiply-adds, so a term costs one step however wide the panel is. */
static int64_t steps_per_pixel(const sp_product *product)
{
    return product->runs * product->run_length + product->channels;
}

static void select_pixels(sp_product *product, const sp_pixels *pixels, const sp_parts *part)
{
    product->pixel_in = pixels->in + part->first[0];
    product->pixel_out = pixels->out + part->first[0];
    product->pixels = part->count[0];
}

/* Sums the product's pixels in parts, which depend on their taps alone and never on the tile. */
static void multiply_long(const sp_tile *tile, const sp_patch *patch, const sp_pixels *pixels,
                          const sp_product_method *method, const int64_t terms[TERM_AXES],
                          const sp_product *whole)
{
    static const double no_bias[4 * SP_ALIGNMENT / sizeof(double)]; /* the widest panel */
    int64_t places[TOTALLED_PIXELS + PIXEL_GRAIN], size = tile->plan->lane_size;
    assert(whole->pixels <= TOTALLED_PIXELS + PIXEL_GRAIN);
    for (int64_t i = 0; i < whole->pixels; i++)
        places[i] = i * whole->channels;
    sp_totals totals = sp_totals_open(tile, SP_FOLD_SUM, whole->pixels * whole->channels);
    sp_product product = *whole;
    product.out = totals.partial;
    product.pixel_out = places;
    product.epilogue = NULL;

    sp_parts part =
        sp_parts_of(TERM_AXES, terms, (int64_t[]){1, 1, 1, method->least_run}, method->longest_sum);
    while (sp_next_part(&part)) {
        list_runs(tile, patch, pixels, method->joins_taps, part.first, part.count, &product);
        if (!sp_spend(tile->meter, product.pixels * steps_per_pixel(&product)))
            return;
        method->kernel(&product);
        sp_totals_add(&totals);
        product.bias = no_bias;
    }
    const char *sums = sp_totals_close(&totals);
    for (int64_t i = 0; i < whole->pixels; i++) {
        int64_t at = whole->pixel_out[i] * size;
        sp_epilogue e = whole->epilogue ? *whole->epilogue : (sp_epilogue){0};
        e.other = e.other ? (const char *)e.other + at : NULL;
        tile->plan->kernels->finish((char *)whole->out + at, sums + places[i] * size,
                                    whole->channels, &e);
    }
}

void sp_dense_multiply(const sp_tile *tile, const sp_patch *patch, const sp_pixels *pixels,
                       const sp_product_method *method, sp_product product)
{
    const sp_range *taps = pixels->taps;
    const int64_t terms[TERM_AXES] = {sp_max(taps[SP_Z].end - taps[SP_Z].first, 0),
                                      sp_max(taps[SP_Y].end - taps[SP_Y].first, 0),
                                      tile->pass->lines[SP_X].taps, patch->view.channels};
    bool is_long = terms[SP_Z] * terms[SP_Y] * terms[SP_X] * terms[CHANNEL] > method->longest_sum;
    product.in = patch->view.data;
    if (!is_long)
        list_runs(tile, patch, pixels, method->joins_taps, (int64_t[TERM_AXES]){0}, terms,
                  &product);

    int64_t most = is_long ? TOTALLED_PIXELS : SP_STEPS_PER_CALL / steps_per_pixel(&product);
    sp_parts part = sp_parts_of(1, &pixels->count, (int64_t[]){PIXEL_GRAIN}, most);
    while (!tile->meter->stopped && sp_next_part(&part)) {
        select_pixels(&product, pixels, &part);
        if (is_long)
            multiply_long(tile, patch, pixels, method, terms, &product);
        else if (sp_spend(tile->meter, product.pixels * steps_per_pixel(&product)))
            method->kernel(&product);
    }
}

void sp_dense_compute(const sp_tile *tile, const sp_patch *patch, const sp_view *canvas,
                      const sp_pixels *pixels)
{
    const sp_plan *plan = tile->plan;
    const sp_pass *pass = tile->pass;
    int64_t depth = sp_pass_taps(pass) * plan->problem.group_in, size = plan->lane_size;
    const sp_dense_state *state = pass->state;
    const sp_product_method method = {plan->kernels->product, SP_LONGEST_SUM, 1, true};
    sp_product product = {0};
    for (int64_t done = 0; done < tile->count[SP_OUT] && !tile->meter->stopped;
         done += plan->kernels->panel) {
        sp_panel panel = sp_panel_at(plan, tile->first[SP_GROUP], tile->first[SP_OUT] + done);
        product.out = canvas->data + done * size;
        product.channels = panel.channels;
        product.weights = (const char *)state->weights + panel.place * depth * size;
        product.bias = (const char *)state->bias + panel.place * size;
        sp_epilogue epilogue;
        product.epilogue = sp_epilogue_at(tile, canvas, product.out, &epilogue);
        bool has_next = done + 2 * panel.width <= tile->count[SP_OUT];
        product.next_panel = has_next ? panel.width * depth : 0;
        sp_dense_multiply(tile, patch, pixels, &method, product);
    }
}

/* Measured. */
enum { TILE_BYTES = 192 << 10, LEAST_TILE_PIXELS = 96, LONGEST_BORDERED_LINE = 64 };

/* Whether over a tenth of the taps along the line lie on padding. */
static bool has_wide_border(const sp_line *line)
{
    if (line->outputs > LONGEST_BORDERED_LINE)
        return false;
    int64_t used = 0;
    for (int64_t output = 0; output < line->outputs; output++) {
        sp_range taps = sp_taps_on_input(line, output);
        used += sp_max(taps.end - taps.first, 0);
    }
    return used > 0 && 10 * used < 9 * line->outputs * line->taps;
}

bool sp_dense_prepare(sp_plan *plan, sp_pass *pass, const sp_weights *weights, sp_packer *pack)
{
    /* A tile's patch is reread for each panel, so it should stay in the second-level cache. Each
     * panel is fetched once per tile, so a tile should have enough pixels to pay for that. */
    sp_tiling tiling = {
        .bytes = TILE_BYTES,
        .align[SP_OUT] = plan->kernels->panel,
        .least[SP_Y] = pass->lines[SP_Y].taps > 1 ? 4 : 1,
        .least_pixels = LEAST_TILE_PIXELS,
        .one_group = true,
        .work = (double)(sp_pass_taps(pass) * plan->problem.group_in * plan->lane_size) / 4,
    };
    /* Lanes that no output channel fills cost as much as the others. */
    if (pack == sp_dense_pack)
        tiling.work *= (double)sp_round_up(plan->problem.group_out, plan->kernels->lanes) /
                       (double)plan->problem.group_out;
    /* Outputs that share their taps go through the kernel together, so they must fill its block. */
    sp_dense_state *state = pass->state;
    int64_t row = pass->lines[SP_X].outputs, plane = row * pass->lines[SP_Y].outputs;
    int64_t images = pass->lines[SP_Z].taps == 1 ? pass->lines[SP_Z].outputs : 1;
    state->skips_padded_taps[SP_Z] =
        plan->padding_has_no_effect && plane >= 3 && has_wide_border(&pass->lines[SP_Z]);
    state->skips_padded_taps[SP_Y] =
        plan->padding_has_no_effect && row * images >= 3 && has_wide_border(&pass->lines[SP_Y]);
    sp_cut(plan, pass, &tiling);
    sp_dense_reserve(plan, pass);
    if (plan->weights_owner)
        sp_dense_share(plan, pass, plan->weights_owner);
    if (plan->is_resized)
        return true;
    return pack(plan, pass, weights);
}

static bool prepare(sp_plan *plan, sp_pass *pass, const sp_weights *weights)
{
    return sp_dense_prepare(plan, pass, weights, sp_dense_pack);
}

/* How many of the tile's outputs from `first` on need the same taps along the axis, and which. */
static int64_t count_with_same_taps(const sp_tile *tile, int axis, int64_t first, sp_range *taps)
{
    const sp_line *line = &tile->pass->lines[axis];
    const sp_dense_state *state = tile->pass->state;
    if (!state->skips_padded_taps[axis])
        return tile->count[axis];
    *taps = sp_taps_on_input(line, tile->first[axis] + first);
    int64_t end = first + 1;
    for (; end < tile->count[axis]; end++) {
        sp_range next = sp_taps_on_input(line, tile->first[axis] + end);
        if (next.first != taps->first || next.end != taps->end)
            break;
    }
    return end - first;
}

void sp_dense_visit(const sp_tile *tile, sp_pixel_function *compute)
{
    sp_patch patch = sp_patch_open(tile);
    sp_view canvas = sp_canvas_open(tile);
    sp_pixels pixels = sp_pixels_empty(tile);
    for (int64_t front = 0, planes; front < tile->count[SP_Z]; front += planes) {
        planes = count_with_same_taps(tile, SP_Z, front, &pixels.taps[SP_Z]);
        for (int64_t top = 0, rows; top < tile->count[SP_Y]; top += rows) {
            rows = count_with_same_taps(tile, SP_Y, top, &pixels.taps[SP_Y]);
            pixels.count = 0;
            for (int64_t z = front; z < front + planes; z++)
                sp_pixels_add(&pixels, &patch, &canvas, (int64_t[]){z, top, 0}, rows,
                              tile->count[SP_X]);
            compute(tile, &patch, &canvas, &pixels);
        }
    }
    sp_canvas_close(tile, &canvas);
}

bool sp_takes_any_epilogue(const sp_tile *tile, const sp_epilogue *epilogue)
{
    (void)tile;
    (void)epilogue;
    return true;
}

static void run(const sp_tile *tile)
{
    sp_dense_visit(tile, sp_dense_compute);
}

/* Measured, in cycles. */
#define CYCLES_PER_TAP 0.6             /* for each vector of output channels */
#define CYCLES_PER_TRANSPOSED_CELL 0.3 /* of a channels-first input */
#define CYCLES_PER_OUTPUT_CELL 6.5

double sp_dense_cost(const sp_plan *plan)
{
    const sp_problem *problem = &plan->problem;
    sp_window_size window = sp_measure_window(problem);
    double vectors = (double)sp_ceil_div(problem->group_out, plan->kernels->lanes);
    double reading = CYCLES_PER_TAP * window.taps * vectors, writing = CYCLES_PER_OUTPUT_CELL;
    if (problem->op.input.layout == SP_CHANNELS_FIRST)
        reading += CYCLES_PER_TRANSPOSED_CELL * window.new_cells;
    if (problem->op.output.layout == SP_CHANNELS_FIRST)
        writing += (problem->kind->is_transposed ? 1 : CYCLES_PER_TRANSPOSED_CELL) *
                   (double)problem->group_out;
    return reading + writing / (double)problem->group_in;
}

const sp_algorithm sp_dense = {
    .name = "dense",
    .cost = sp_dense_cost,
    .applies = sp_can_tile_convolution,
    .state_size = sizeof(sp_dense_state),
    .shares_weights = true,
    .takes_epilogue = sp_takes_any_epilogue,
    .prepare = prepare,
    .run = run,
};
