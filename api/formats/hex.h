/* Tensors as the text that Verilog's $readmemh reads and $writememh writes. A word is the bits of
 * one element in hexadecimal: two's complement for an integer, and IEEE 754 for a float. */
#ifndef API_FORMATS_HEX_H
#define API_FORMATS_HEX_H

#include "api/base/writer.h"
#include "api/request/tensor.h"

/* Fills `t`, whose name and type are set, with the words of `source` as a flat list. */
bool hex_read(api_job *job, tensor *t, text source);

/* Writes a word on each line, with all the digits of its type. */
bool hex_write(api_job *job, writer *w, const tensor *t);

/* The bits of one element. */
uint64_t hex_bits(const tensor *t, int64_t index);

#endif
