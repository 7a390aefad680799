/* A tile's input and output, in the form that its algorithm wants.
 *
 * A patch is the input that a tile reads, padding included. A canvas is where it writes. Each is
 * the caller's own memory when that already has the right form, and otherwise a copy in scratch.
 * All handling of borders, layouts, 16-bit floats and bytes is here, so that kernels need none. */
#ifndef SP_PATCH_H
#define SP_PATCH_H

#include "core/engine/tiling/plan.h"

/* A block of lanes with three axes and channels; the steps are in elements. */
typedef struct sp_view {
    char *data;
    int64_t size[SP_MAX_RANK], channels;
    int64_t step[SP_MAX_RANK], channel_step;
} sp_view;

/* The offset of the element at z, y, x and a channel. */
static inline int64_t sp_view_offset(const sp_view *view, const int64_t at[SP_MAX_RANK + 1])
{
    return at[SP_Z] * view->step[SP_Z] + at[SP_Y] * view->step[SP_Y] + at[SP_X] * view->step[SP_X] +
           at[SP_GROUP] * view->channel_step;
}

/* Which input positions one axis of a patch holds: `bands` runs of `length` cells, end to end.
 * A strided row is split into a band for each phase of the stride, so that one tap of consecutive
 * outputs reads consecutive cells. */
typedef struct sp_track {
    int64_t bands, length;
    int64_t band_gap, cell_gap;  /* in input positions */
    int64_t per_output, per_tap; /* in cells */
    bool phased;                 /* consecutive positions lie in consecutive bands */
} sp_track;

typedef struct sp_patch {
    sp_view view;
    const char *mask; /* for a masked pass, if the tile has ignored cells */
    sp_track tracks[SP_MAX_RANK];
    int64_t omitted[SP_MAX_RANK]; /* with may_omit_padding: the padded cells before the view */
} sp_patch;

sp_patch sp_patch_open(const sp_tile *tile);

enum { SP_STEPS_PER_OFFSET = 4 }; /* to work out a tap's place and list it */

/* How many cells from an output's first tap its tap number `tap` lies. */
static inline int64_t sp_track_tap(const sp_track *track, int64_t tap)
{
    int64_t cells = tap * track->per_tap;
    return track->phased ? cells % track->bands * track->length + cells / track->bands : cells;
}

/* The input position of the patch's first cell along `axis`. */
int64_t sp_patch_origin(const sp_tile *tile, const sp_patch *patch, int axis);

/* The patch with steps from one output's first tap to the next output's. */
sp_view sp_patch_by_output(const sp_patch *patch);

/* Writes the offset of each of the first taps[z] x taps[y] x taps[x] taps; returns how many. */
int64_t sp_patch_offsets(const sp_tile *tile, const sp_patch *patch,
                         const int64_t taps[SP_MAX_RANK], int64_t *offsets);

/* The same for each input channel of a group in turn. */
int64_t sp_patch_terms(const sp_tile *tile, const sp_patch *patch, const int64_t taps[SP_MAX_RANK],
                       int64_t *offsets);

/* The tile's part of the caller's output. */
sp_view sp_tile_output(const sp_tile *tile);

/* The flat index at which that part begins. */
static inline int64_t sp_first_output(const sp_tile *tile, const sp_view *output)
{
    return (output->data - tile->output) / tile->plan->output.size;
}

/* Its size is the tile's, widened to the pass's min_width. */
sp_view sp_canvas_open(const sp_tile *tile);

static inline bool sp_is_output(const sp_tile *tile, const sp_view *canvas)
{
    return canvas->data != tile->scratch + tile->pass->slots.canvas;
}

/* The epilogue for a kernel that writes from `to` on within the canvas, or NULL if it has none to
 * apply. The result lies in `room`. */
const sp_epilogue *sp_epilogue_at(const sp_tile *tile, const sp_view *canvas, const void *to,
                                  sp_epilogue *room);

/* If the canvas is in scratch memory, finishes the output stage and copies it to the output. */
void sp_canvas_close(const sp_tile *tile, const sp_view *canvas);

/* Gives a view steps of its own in the pass's order of axes, and returns its number of elements. */
int64_t sp_view_pack(sp_view *view, const sp_pass *pass);

/* Whether the kernels can work on a tensor with these steps as it lies. */
bool sp_suits_kernels(const sp_storage *storage, const sp_pass *pass, const sp_view *view);

/* The spans that copy as many cells and channels as `shape` has between two views. */
void sp_list_spans(const sp_view *to, const sp_view *from, const sp_view *shape, sp_span spans[4]);

/* For planning; the sizes are in elements. */
bool sp_can_read_in_place(const sp_plan *plan, const sp_pass *pass);
int64_t sp_largest_patch(const sp_plan *plan, const sp_pass *pass);
int64_t sp_largest_row(const sp_plan *plan, const sp_pass *pass); /* of a patch */
int64_t sp_largest_canvas(const sp_pass *pass);

#endif
