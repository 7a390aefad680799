/* Pictures as tensors. */
#ifndef API_FORMATS_PICTURE_H
#define API_FORMATS_PICTURE_H

#include "api/formats/pixels.h"
#include "api/request/tensor.h"

bool picture_detect(text file);

/* These describe `t` from the header alone, as (H, W) or (H, W, C). */
bool picture_read(api_job *job, tensor *t, text file);
bool picture_read_rgba(api_job *job, tensor *t, text bytes, const field *width,
                       const field *height);

/* Applies the form's `alpha` to its pictures, if it has any. */
bool picture_read_options(api_job *job, form *f);

/* Sets *found_out to whether any pixel of the tensor's picture is less than opaque. It decodes a
 * picture that has an alpha channel. */
bool picture_find_transparency(api_job *job, const tensor *t, bool *found_out);

/* Gives a picture's tensor these axes. It keeps a channel axis if it has several channels. */
void picture_arrange(tensor *t, axes_form axes);

/* Where the cells of the upright picture lie among the stored samples: the cell at row y and column
 * x begins at sample first + y * down + x * right. */
typedef struct upright {
    int64_t height, width, first, down, right;
} upright;

upright picture_upright(const picture *p);

#endif
