/* JPEG files. */
#ifndef API_FORMATS_JPEG_H
#define API_FORMATS_JPEG_H

#include "api/base/writer.h"
#include "api/formats/pixels.h"

enum { JPEG_LONGEST_SIDE = 65500 };

/* Whether the file begins as a JPEG does. */
bool jpeg_detect(text file);

/* Reads the header of p->file, and sets p->stored, p->colours and p->decode. *exif_out is the
 * EXIF block, or is empty. */
bool jpeg_describe(api_job *job, picture *p, text *exif_out);

/* Encodes gray or RGB pixels of 8 bits. `quality` is from 1 to 100. */
bool jpeg_write(api_job *job, writer *w, const pixels *image, const colour_space *colours,
                int quality);

#endif
