/* Pictures as tensors, and tensors as pictures. */
#ifndef API_IMAGE_H
#define API_IMAGE_H

#include "../reply.h"

/* Rows of interleaved samples: gray, gray and alpha, RGB or RGBA. */
typedef struct pixels {
    int64_t width, height, channels;
    sp_dtype dtype; /* uint8 or uint16 */
    const void *data;
} pixels;

typedef enum alpha_use { ALPHA_KEEP, ALPHA_FILTER, ALPHA_DROP } alpha_use;

typedef struct picture {
    const char *name;
    text file;
    pixels stored;   /* its data is NULL until decoded */
    int orientation; /* EXIF's, 1 to 8 */
    alpha_use alpha;
    bool (*decode)(exchange *x, const struct picture *p, void *to); /* NULL for raw pixels */
} picture;

static inline bool pixels_have_alpha(const pixels *p)
{
    return p->channels % 2 == 0;
}

/* ---- In ---- */

bool picture_detect(text file);

/* These describe `t` from the header alone, as (H, W) or (H, W, C). */
bool picture_read(exchange *x, tensor *t, text file);
bool picture_read_rgba(exchange *x, tensor *t, text bytes, const field *width, const field *height);

/* Applies the form's `alpha` to its pictures, if it has any. */
bool picture_read_options(exchange *x, form *f);

/* Gives a picture's tensor these axes. It keeps a channel axis if it has several channels. */
void picture_arrange(tensor *t, axes_form axes);

/* Where the upright picture's cells lie in its stored pixels, in samples. */
typedef struct upright {
    int64_t height, width, first, down, right;
} upright;

upright picture_upright(const picture *p);

/* ---- Out ---- */

/* Whether the reply keeps the output's scale in 8 bits, so that an op may store bytes itself. */
bool image_takes_bytes(const reply_style *style, const picture *source);

/* Checks that the output can be an image, and charges for making it. */
bool image_afford(exchange *x, const reply_style *style, const results *r);
bool image_write(exchange *x, const reply_style *style, const results *r);

/* ---- Codecs ---- */

enum { PNG_LONGEST_SIDE = 1000000 }; /* libpng's limit too; it keeps the work on one row short */
bool png_detect(text file);
bool png_describe(exchange *x, picture *p, text *exif_out);
bool png_write(exchange *x, const pixels *image);

enum { JPEG_LONGEST_SIDE = 65500 };
bool jpeg_detect(text file);
bool jpeg_describe(exchange *x, picture *p, text *exif_out);
bool jpeg_write(exchange *x, const pixels *image, int quality);

#endif
