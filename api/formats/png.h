/* PNG files, through libspng. Gamma and colour profiles are not applied. */
#ifndef API_FORMATS_PNG_H
#define API_FORMATS_PNG_H

#include "api/base/writer.h"
#include "api/formats/pixels.h"

enum { PNG_LONGEST_SIDE = 1000000 }; /* libpng's limit too; it keeps the work on one row short */
bool png_detect(text file);
bool png_describe(api_job *job, picture *p, text *exif_out);
bool png_write(api_job *job, writer *w, const pixels *image);

#endif
