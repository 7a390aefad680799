/* JPEG files. */
#ifndef API_FORMATS_JPEG_H
#define API_FORMATS_JPEG_H

#include "api/base/writer.h"
#include "api/formats/pixels.h"

enum { JPEG_LONGEST_SIDE = 65500 };
bool jpeg_detect(text file);
bool jpeg_describe(api_job *job, picture *p, text *exif_out);
bool jpeg_write(api_job *job, writer *w, const pixels *image, int quality);

#endif
