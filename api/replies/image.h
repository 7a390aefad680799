/* An output as an image. */
#ifndef API_REPLIES_IMAGE_H
#define API_REPLIES_IMAGE_H

#include "api/formats/pixels.h"
#include "api/replies/results.h"

/* Whether the reply keeps the output's scale in 8 bits, so that an op may store bytes itself. */
bool image_takes_bytes(const reply_style *style, const picture *source);

/* Checks that the output can be an image, and charges for making it. */
bool image_charge_work(api_job *job, const reply_style *style, const results *r);

/* Writes the output in the style's image format, and sets the reply's width and height. */
bool image_write(api_job *job, const reply_style *style, const results *r, api_reply *out);

#endif
