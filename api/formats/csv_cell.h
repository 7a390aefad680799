/* One cell of a text table, in the spellings that programs and spreadsheets give to a number. */
#ifndef API_FORMATS_CSV_CELL_H
#define API_FORMATS_CSV_CELL_H

#include "api/base/numbers.h"

enum { LONGEST_CELL = 512 }; /* bytes; printf("%f") of the largest double takes 317 */

/* Returns the cell without its quotes, and without the white space inside or around them. */
text cell_unquoted(text cell);

/* Reads all of `cell`. Beyond what number_read() takes, it may have a plus sign, a typographic
 * minus, leading zeros or a decimal comma, or be in the hexadecimal form of printf("%a"). */
number_status cell_read(text cell, sp_dtype dtype, sp_scalar *value_out);

/* Whether the cell stands for a value, though perhaps a mistyped or missing one, and not a name. */
bool cell_is_value(text cell);

/* Whether the text begins with a spreadsheet's error, such as #N/A, which is no comment. */
bool cell_is_error(text rest);

/* Whether the cell's one point or comma could also group thousands, as in 1,234. */
bool cell_may_be_grouped(text cell);

#endif
