/* The binary and wrapping formats. A reader keeps pointers into the bytes that it is given. */
#ifndef API_CODECS_H
#define API_CODECS_H

#include "../tensor.h"

/* For messages. */
#define CODEC_FILES "a .npy, safetensors, PNG or JPEG file"
#define CODEC_CURL_HINT "With curl, send a binary file by --data-binary @FILE: -d drops bytes"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "tensors are sent as they lie in memory");

bool npy_detect(text bytes);
bool npy_read(exchange *x, tensor *t, text bytes);
void npy_write(writer *w, const tensor *t);

bool safetensors_detect(text bytes);
bool safetensors_read(exchange *x, form *f, const char *name, text bytes);
void safetensors_write(writer *w, const tensor *tensors, int count);

bool multipart_detect(exchange *x, text body, const char *content_type);
bool multipart_read(exchange *x, form *f, text body);

/* The request's body without its Content-Encoding, followed by a NUL. */
bool inflate_body(exchange *x, text *body_out);

#endif
