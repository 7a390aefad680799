/* PNG files, through libspng. Gamma and colour profiles are carried along, and not applied. */
#ifndef API_FORMATS_PNG_H
#define API_FORMATS_PNG_H

#include "api/base/writer.h"
#include "api/formats/pixels.h"

enum { PNG_LONGEST_SIDE = 1000000 }; /* libpng's limit too; it keeps the work on one row short */

/* Whether the file begins as a PNG does. */
bool png_detect(text file);

/* Reads the header of p->file, and sets p->stored, p->colours and p->decode. Sets *exif_out if
 * there is an EXIF block. */
bool png_describe(api_job *job, picture *p, text *exif_out);

/* Encodes pixels of 1 to 4 channels and 8 or 16 bits. */
bool png_write(api_job *job, writer *w, const pixels *image, const colour_space *colours);

#endif
