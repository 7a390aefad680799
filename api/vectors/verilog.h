/* What a test bench needs beside the hex files of the tensors. */
#ifndef API_VECTORS_VERILOG_H
#define API_VECTORS_VERILOG_H

#include "api/base/writer.h"
#include "api/vectors/catalog.h"
#include "api/vectors/settings.h"

/* Writes a case's parameters.hex: a word of 32 bits for each number, with its name. */
void verilog_write_parameters(const case_settings *s, writer *w);

/* Writes cases.vh: the number of cases, the largest tensors, and the place of each parameter. */
void verilog_write_constants(int case_count, const catalog *tensors, writer *w);

#endif
