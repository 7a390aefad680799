/* WebP files, through libwebp. */
#ifndef API_FORMATS_WEBP_H
#define API_FORMATS_WEBP_H

#include "api/base/writer.h"
#include "api/formats/pixels.h"

enum { WEBP_LONGEST_SIDE = 16383 };

/* Whether the file begins as a WebP does. */
bool webp_detect(text file);

/* Reads the header of p->file, and sets p->stored, p->colours and p->decode. Sets *exif_out if
 * there is an EXIF block. */
bool webp_describe(api_job *job, picture *p, text *exif_out);

/* Encodes RGBA pixels of 8 bits. `quality` is from 1 to 100, and 100 is lossless. */
bool webp_write(api_job *job, writer *w, const pixels *image, const colour_space *colours,
                int quality);

#endif
