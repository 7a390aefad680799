/* Convolution of stride 1 by Winograd's F(4, 3), which makes 4 outputs from 6 products and not 12.
 *
 * It is applied along y, along x or along both, wherever the filter has more than one tap. A longer
 * filter is cut into pieces of 3 taps, and into its planes along z. Each piece reads its own block
 * of input, so the pieces are summed as if they were more input channels. */
#ifndef SP_WINOGRAD_FORM_H
#define SP_WINOGRAD_FORM_H

#include "core/engine/algorithms/dense.h"

/* What follows from the filter's shape. The arrays are indexed by the axes of a pass. */
typedef struct sp_winograd_form {
    int64_t block[SP_MAX_RANK];  /* outputs that are made together: 4, or 1 */
    int64_t piece[SP_MAX_RANK];  /* taps in a piece: 3, or 1 */
    int64_t pieces[SP_MAX_RANK]; /* the last may be filled up with zeros */
    int64_t piece_count;
    int64_t points; /* products for each block, piece and channel: 36 or 6 */
    int64_t depth;  /* pieces x input channels, the length of each point's sum */
} sp_winograd_form;

typedef struct sp_winograd_state {
    sp_dense_state dense; /* for the blocks that the guard turns away; it must come first */
    sp_winograd_form form;
    const float *points; /* the transformed filter, or NULL if it is transformed as it is used */
    float unevenness;    /* of the filter; see measure_unevenness() */
    /* Offsets into scratch memory. */
    size_t points_in, points_out, magnitudes, corners, rows_in, rows_out;
} sp_winograd_state;

static inline sp_winograd_state *sp_winograd_state_of(const sp_pass *pass)
{
    return pass->state;
}

/* A place within a tile or a filter. */
typedef struct sp_corner {
    int64_t at[SP_MAX_RANK];
} sp_corner;

/* The first tap of piece `number`. */
static inline sp_corner sp_first_tap_of_piece(const sp_winograd_form *form, int64_t number)
{
    if (number == 0)
        return (sp_corner){{0}};
    int64_t row = number / form->pieces[SP_X];
    return (sp_corner){{row / form->pieces[SP_Y], row % form->pieces[SP_Y] * form->piece[SP_Y],
                        number % form->pieces[SP_X] * form->piece[SP_X]}};
}

/* Describes rows x cells of a block to the kernels, which take a block along y alone as a row. */
static inline sp_transform sp_describe_block(const sp_winograd_form *form, sp_grid block,
                                             int64_t rows, int64_t cells)
{
    if (form->block[SP_X] == 1)
        return (sp_transform){{block.data, 0, block.row}, .is_row = true, .rows = 1, .cells = rows};
    return (sp_transform){block, .is_row = form->block[SP_Y] == 1, .rows = rows, .cells = cells};
}

/* The block of the patch that the piece at `tap` reads for the outputs from `corner` on. */
static inline sp_transform sp_input_block(const sp_winograd_form *form, const sp_patch *patch,
                                          sp_corner corner, sp_corner tap)
{
    const sp_view *view = &patch->view;
    float *first = (float *)view->data;
    for (int axis = SP_Z; axis <= SP_X; axis++)
        first += (corner.at[axis] + tap.at[axis]) * view->step[axis];
    sp_transform t = sp_describe_block(form, (sp_grid){first, view->step[SP_Y], view->step[SP_X]},
                                       form->block[SP_Y] > 1 ? SP_BLOCK_IN : 1, SP_BLOCK_IN);
    t.channels = view->channels;
    return t;
}

#endif
