#include "core/engine/tiling/patch.h"

#include "core/base/arith.h"
#include "core/engine/tiling/convert.h"
#include "core/kernels/box.h"

#include <string.h>

/* Mirrored and wrapped cells are located one by one. */
enum { LONGEST_SEARCH = 4096, STEPS_PER_SEARCH = 16 };

enum { SMALL_PATCH_BYTES = 24 << 10 }; /* measured */

int64_t sp_view_pack(sp_view *view, const sp_pass *pass)
{
    int64_t cell = pass->planar ? 1 : view->channels, row = sp_times(cell, view->size[SP_X]);
    /* Rows an odd number of cache lines apart stay aligned, and spread over the cache's sets. */
    if (row > 4 * pass->line_lanes)
        row = (sp_ceil_div(row, pass->line_lanes) | 1) * pass->line_lanes;
    view->step[SP_X] = cell;
    view->step[SP_Y] = row;
    view->step[SP_Z] = sp_times(row, view->size[SP_Y]);
    int64_t block = sp_times(view->step[SP_Z], view->size[SP_Z]);
    view->channel_step = pass->planar ? block : 1;
    return pass->planar ? sp_times(block, view->channels) : block;
}

bool sp_suits_kernels(const sp_storage *storage, const sp_pass *pass, const sp_view *view)
{
    if (storage->converted)
        return false;
    if (pass->planar)
        return view->step[SP_X] == 1;
    if (view->channel_step != 1 && view->channels > 1)
        return false;
    return !pass->contiguous_rows || view->step[SP_X] == view->channels;
}

void sp_list_spans(const sp_view *to, const sp_view *from, const sp_view *shape, sp_span spans[4])
{
    for (int axis = SP_Z; axis <= SP_X; axis++)
        spans[axis] = (sp_span){shape->size[axis], to->step[axis], from->step[axis]};
    spans[3] = (sp_span){shape->channels, to->channel_step, from->channel_step};
}

/* Enough cells for any `outputs` consecutive windows. */
static sp_track lay_out_adaptive_track(const sp_line *line, int64_t outputs, int64_t least)
{
    int64_t last_start = sp_adaptive_window(line->input, line->outputs, outputs - 1).first;
    int64_t length = last_start + line->taps + (line->input % line->outputs != 0);
    return (sp_track){.bands = 1,
                      .length = sp_max(sp_min(length, line->input), least),
                      .cell_gap = 1,
                      .per_tap = 1};
}

int64_t sp_patch_origin(const sp_tile *tile, const sp_patch *patch, int axis)
{
    const sp_line *line = &tile->pass->lines[axis];
    if (!line->is_adaptive)
        return line->origin + tile->first[axis] * line->stride;
    /* The track may have cells to spare. They are kept inside the input, which is then read in
     * place. */
    int64_t first = sp_adaptive_window(line->input, line->outputs, tile->first[axis]).first;
    return sp_max(sp_min(first, line->input - patch->tracks[axis].length), 0);
}

/* The smallest layout of the cells that `outputs` windows read. */
static void lay_out_track(sp_track *track, const sp_pass *pass, int axis, int64_t outputs)
{
    const sp_line *line = &pass->lines[axis];
    if (line->is_adaptive) {
        *track = lay_out_adaptive_track(line, outputs, axis == SP_X ? pass->min_patch_width : 1);
        return;
    }
    if (axis == SP_X)
        outputs = sp_max(outputs, pass->min_width);
    if (pass->block[axis] > 1)
        outputs = sp_round_up(outputs, pass->block[axis]) + pass->overreach[axis];

    /* Positions between multiples of `gap` are never read. */
    int64_t gap = line->stride == 1 ? 1 : sp_gcd(line->stride, line->dilation);
    int64_t stride = line->stride / gap, dilation = line->dilation / gap;
    int64_t reach = (line->taps - 1) * dilation;
    *track = (sp_track){1, (outputs - 1) * stride + reach + 1, 0, gap, stride, dilation, false};
    if (pass->keeps_strides)
        return;
    if (axis == SP_X && pass->contiguous_rows && stride > 1)
        *track = (sp_track){stride, outputs + reach / stride, gap, line->stride, 1, dilation, true};
    /* Windows that are mostly gaps take less room tap by tap. */
    if (sp_times(line->taps, outputs) < sp_times(track->bands, track->length))
        *track = (sp_track){line->taps, outputs, line->dilation, line->stride, 1, outputs, false};
}

static int64_t lay_out_patch(sp_patch *patch, const sp_plan *plan, const sp_pass *pass,
                             const int64_t count[SP_TILE_AXES])
{
    patch->view.channels = count[SP_GROUP] * plan->problem.group_in;
    for (int axis = SP_Z; axis <= SP_X; axis++) {
        sp_track *track = &patch->tracks[axis];
        lay_out_track(track, pass, axis, count[axis]);
        patch->view.size[axis] = sp_times(track->bands, track->length);
    }
    return sp_view_pack(&patch->view, pass);
}

static int64_t lay_out_largest_patch(sp_patch *patch, const sp_plan *plan, const sp_pass *pass)
{
    int64_t count[SP_TILE_AXES];
    for (int axis = 0; axis < SP_TILE_AXES; axis++)
        count[axis] = pass->cuts[axis].largest;
    return lay_out_patch(patch, plan, pass, count);
}

int64_t sp_largest_patch(const sp_plan *plan, const sp_pass *pass)
{
    sp_patch patch;
    return lay_out_largest_patch(&patch, plan, pass);
}

int64_t sp_largest_row(const sp_plan *plan, const sp_pass *pass)
{
    sp_patch patch;
    lay_out_largest_patch(&patch, plan, pass);
    return patch.view.step[SP_Y];
}

bool sp_can_read_in_place(const sp_plan *plan, const sp_pass *pass)
{
    const sp_line *x = &pass->lines[SP_X];
    sp_view whole = {.channels = plan->problem.op.channels,
                     .step[SP_X] = x->input_step * (pass->keeps_strides ? 1 : x->stride),
                     .channel_step = plan->problem.input.channel};
    return !pass->always_copies && sp_suits_kernels(&plan->input, pass, &whole);
}

/* Cells along one axis whose sources lie evenly in the input, or which all hold one filler. */
typedef struct stretch {
    int64_t count, source, source_step;
} stretch;

static stretch stretch_from(const sp_line *line, sp_fill fill, int64_t position, int64_t gap,
                            int64_t most)
{
    stretch s = {.count = 1, .source = sp_locate(position, line->input, line->after, fill)};
    if (s.source < 0 || s.source == position) {
        int64_t end = position < 0 ? 0 : line->input + (position < line->input ? 0 : line->after);
        s.count = position < end ? sp_min(most, sp_ceil_div(end - position, gap)) : most;
        s.source_step = s.source >= 0 && s.count > 1 ? gap : 0;
        return s;
    }
    for (; s.count < sp_min(most, LONGEST_SEARCH); s.count++) {
        int64_t next = sp_locate(position + s.count * gap, line->input, line->after, fill);
        if (next < 0 || (s.count > 1 && next != s.source + s.count * s.source_step))
            break;
        if (s.count == 1)
            s.source_step = next - s.source;
    }
    return s;
}

/* Copies a patch, one box for each combination of stretches. */
typedef struct patch_copy {
    const sp_tile *tile;
    const sp_patch *patch;
    const char *input;           /* NULL: real cells get `constant` too */
    sp_scalar constant, ignored; /* each begins with one element */
    char *to;
    const sp_kernels *copy_kernels;
    int64_t size; /* of an element */
    sp_span spans[SP_MAX_RANK + 1];
    int64_t prefilled; /* boxes with this filler or a lower one hold it already */
} patch_copy;

static void copy_box(const patch_copy *s, int64_t to, int64_t from, int64_t filler)
{
    int64_t size = s->size;
    if (filler == 0 && s->input) {
        sp_copy_box(s->tile->meter, s->copy_kernels, size, s->to + to * size,
                    s->input + from * size, s->spans, 4);
        return;
    }
    sp_span spans[4];
    for (int i = 0; i < 4; i++)
        spans[i] = (sp_span){s->spans[i].count, s->spans[i].to, 0};
    const sp_scalar *element = filler == SP_IGNORED_CELL ? &s->ignored : &s->constant;
    sp_copy_box(s->tile->meter, s->copy_kernels, size, s->to + to * size, element, spans, 4);
}

/* `filler` is 0 for input cells, SP_CONSTANT_CELL or SP_IGNORED_CELL. The lowest on any axis wins.
 */
static void copy_axis(patch_copy *s, int axis, int64_t to, int64_t from, int64_t filler)
{
    if (axis == SP_MAX_RANK) {
        copy_box(s, to, from, filler);
        return;
    }
    const sp_line *line = &s->tile->pass->lines[axis];
    const sp_track *track = &s->patch->tracks[axis];
    int64_t origin = sp_patch_origin(s->tile, s->patch, axis);
    int64_t step = s->patch->view.step[axis];
    for (int64_t band = 0; band < track->bands; band++) {
        for (int64_t cell = 0; cell < track->length;) {
            int64_t position = origin + band * track->band_gap + cell * track->cell_gap;
            stretch run = stretch_from(line, s->tile->plan->problem.op.fill, position,
                                       track->cell_gap, track->length - cell);
            int64_t searched = run.source < 0 || run.source == position ? 1 : run.count;
            if (!sp_spend(s->tile->meter, STEPS_PER_SEARCH * searched))
                return;
            s->spans[axis] = (sp_span){run.count, step, run.source_step * line->input_step};
            if (run.source > s->prefilled)
                copy_axis(s, axis + 1, to + (band * track->length + cell) * step,
                          from + run.source * line->input_step, sp_min(filler, run.source));
            cell += run.count;
        }
    }
}

/* In a small patch a box costs more than its cells do, so one box fills all the padding first. */
static void copy_boxes(patch_copy *s, int64_t elements)
{
    s->prefilled = INT64_MIN;
    if (elements * s->size <= SMALL_PATCH_BYTES) {
        bool are_alike = memcmp(&s->constant, &s->ignored, (size_t)s->size) == 0;
        s->prefilled = are_alike ? SP_CONSTANT_CELL : SP_IGNORED_CELL;
        s->copy_kernels->copy(s->to, &s->ignored,
                              (sp_span[]){{1, 0, 0}, {1, 0, 0}, {elements, 1, 0}});
    }
    copy_axis(s, SP_Z, 0, 0, 0);
}

static bool has_ignored_cells(const sp_tile *tile)
{
    sp_fill fill = tile->plan->problem.op.fill;
    for (int axis = SP_Z; axis <= SP_X; axis++) {
        const sp_line *line = &tile->pass->lines[axis];
        int64_t first = line->origin + tile->first[axis] * line->stride;
        int64_t last =
            first + (tile->count[axis] - 1) * line->stride + (line->taps - 1) * line->dilation;
        if (sp_locate(first, line->input, line->after, fill) == SP_IGNORED_CELL ||
            sp_locate(last, line->input, line->after, fill) == SP_IGNORED_CELL)
            return true;
    }
    return false;
}

/* Where a patch is copied to while it has the input's type. */
static char *unconverted_patch(const sp_tile *tile)
{
    bool is_narrow = tile->plan->input.size < tile->plan->lane_size;
    return tile->scratch + (is_narrow ? tile->pass->slots.narrow : tile->pass->slots.patch);
}

static void convert_patch(const sp_tile *tile, sp_patch *patch, int64_t elements)
{
    const sp_plan *plan = tile->plan;
    char *lanes = patch->view.data = tile->scratch + tile->pass->slots.patch;
    if (plan->input.size < plan->lane_size)
        sp_widen_to_lanes(tile->meter, plan, plan->input.type, lanes, unconverted_patch(tile),
                          elements);
    if (plan->input.rounded)
        sp_round_lanes(tile->meter, plan, lanes, lanes, elements);
}

static void copy_patch(const sp_tile *tile, sp_patch *patch, const char *input, int64_t elements)
{
    const sp_plan *plan = tile->plan;
    const sp_problem *problem = &plan->problem;
    patch_copy s = {.tile = tile, .patch = patch, .input = input, .to = unconverted_patch(tile)};
    s.copy_kernels = plan->input.copy_kernels;
    s.size = plan->input.size;
    s.spans[3] = (sp_span){patch->view.channels, patch->view.channel_step, problem->input.channel};
    sp_scalar fill = problem->op.fill_value;
    /* The selector has checked that the fill fits a byte, and that ignored cells hold 0. */
    if (plan->input.type == SP_UINT8 && plan->lane_type != SP_UINT8)
        fill.u = (uint8_t)fill.f;
    sp_store(plan->input.type, &s.constant, 0, fill);
    sp_store(plan->input.type, &s.ignored, 0, plan->ignored);
    copy_boxes(&s, elements);
    convert_patch(tile, patch, elements);
    if (tile->pass->masked && has_ignored_cells(tile)) {
        patch->mask = s.to = tile->scratch + tile->pass->slots.mask;
        s.copy_kernels = plan->kernels;
        s.size = plan->lane_size;
        s.input = NULL;
        s.constant.u = UINT64_MAX;
        s.ignored.u = 0;
        copy_boxes(&s, elements);
    }
}

/* Shrinks the patch to the cells that lie on the input. Returns false, and leaves it as it is, if
 * it needs its padding. */
static bool omit_padding(const sp_tile *tile, sp_patch *patch)
{
    int64_t omitted[SP_MAX_RANK], size[SP_MAX_RANK];
    for (int axis = SP_Z; axis <= SP_X; axis++) {
        const sp_track *track = &patch->tracks[axis];
        int64_t first = sp_patch_origin(tile, patch, axis), gap = track->cell_gap;
        int64_t end = sp_ceil_div(tile->pass->lines[axis].input - first, gap);
        omitted[axis] = first < 0 ? sp_ceil_div(-first, gap) : 0;
        size[axis] = sp_min(track->length, end) - omitted[axis];
        int64_t least = track->length;
        if (tile->pass->may_omit_padding && axis != SP_Z)
            least = axis == SP_X ? tile->pass->min_width : 1;
        if (track->bands > 1 || size[axis] < least)
            return false;
    }
    memcpy(patch->omitted, omitted, sizeof omitted);
    memcpy(patch->view.size, size, sizeof size);
    return true;
}

/* The input's cells under a patch that has no padding. They are never written. */
static sp_view view_input(const sp_tile *tile, const sp_patch *patch, const char *input)
{
    sp_view view = patch->view;
    int64_t offset = 0;
    for (int axis = SP_Z; axis <= SP_X; axis++) {
        int64_t gap = patch->tracks[axis].cell_gap, step = tile->pass->lines[axis].input_step;
        view.step[axis] = gap * step;
        offset += (sp_patch_origin(tile, patch, axis) + patch->omitted[axis] * gap) * step;
    }
    view.channel_step = tile->plan->problem.input.channel;
    view.data = (char *)input + offset * tile->plan->input.size;
    return view;
}

/* Copies a patch that has no padding, which is a single box. */
static void copy_inner_patch(const sp_tile *tile, sp_patch *patch, const sp_view *source)
{
    int64_t elements = sp_view_pack(&patch->view, tile->pass);
    sp_span spans[4];
    sp_list_spans(&patch->view, source, source, spans);
    sp_copy_box(tile->meter, tile->plan->input.copy_kernels, tile->plan->input.size,
                unconverted_patch(tile), source->data, spans, 4);
    convert_patch(tile, patch, elements);
}

sp_patch sp_patch_open(const sp_tile *tile)
{
    const sp_problem *problem = &tile->plan->problem;
    int64_t offset = problem->first_input + tile->image * problem->input.batch +
                     tile->first[SP_GROUP] * problem->group_in * problem->input.channel;
    const char *input = tile->input + offset * tile->plan->input.size;
    sp_patch patch = {0};
    int64_t elements = lay_out_patch(&patch, tile->plan, tile->pass, tile->count);
    if (!omit_padding(tile, &patch)) {
        copy_patch(tile, &patch, input, elements);
        return patch;
    }
    sp_view source = view_input(tile, &patch, input);
    if (tile->pass->always_copies || !sp_suits_kernels(&tile->plan->input, tile->pass, &source))
        copy_inner_patch(tile, &patch, &source);
    else
        patch.view = source;
    return patch;
}

sp_view sp_patch_by_output(const sp_patch *patch)
{
    sp_view view = patch->view;
    for (int axis = SP_Z; axis <= SP_X; axis++)
        view.step[axis] *= patch->tracks[axis].per_output;
    return view;
}

int64_t sp_patch_offsets(const sp_tile *tile, const sp_patch *patch,
                         const int64_t taps[SP_MAX_RANK], int64_t *offsets)
{
    const int64_t *step = patch->view.step;
    int64_t count = 0;
    for (int64_t z = 0; z < taps[SP_Z]; z++) {
        for (int64_t y = 0; y < taps[SP_Y]; y++) {
            int64_t row = sp_track_tap(&patch->tracks[SP_Z], z) * step[SP_Z] +
                          sp_track_tap(&patch->tracks[SP_Y], y) * step[SP_Y];
            for (int64_t x = 0; x < taps[SP_X]; x++) {
                if (!sp_spend(tile->meter, SP_STEPS_PER_OFFSET))
                    return count;
                offsets[count++] = row + sp_track_tap(&patch->tracks[SP_X], x) * step[SP_X];
            }
        }
    }
    return count;
}

int64_t sp_patch_terms(const sp_tile *tile, const sp_patch *patch, const int64_t taps[SP_MAX_RANK],
                       int64_t *offsets)
{
    int64_t count = sp_patch_offsets(tile, patch, taps, offsets);
    int64_t total = count * tile->plan->problem.group_in;
    for (int64_t i = count; i < total && sp_spend(tile->meter, SP_STEPS_PER_OFFSET); i++)
        offsets[i] = offsets[i - count] + patch->view.channel_step;
    return total;
}
