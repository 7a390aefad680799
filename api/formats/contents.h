/* What a file holds, in whichever format it proves to be. The readers keep pointers into its bytes.
 */
#ifndef API_FORMATS_CONTENTS_H
#define API_FORMATS_CONTENTS_H

#include "api/formats/description.h"

/* Whether the bytes begin as a file of a binary format that is read. */
bool contents_have_signature(text bytes);

/* Whether that format holds tensors by name. */
bool contents_are_archive(text bytes);

/* Whether the bytes begin without the control characters that text lacks. */
bool contents_are_text(text bytes);

/* Whether the bytes are text that ends mostly in numbers and separators. */
bool contents_resemble_numbers(text bytes);

/* Adds a field to `found` for each tensor of the file, or one field for its JSON. The tensors of an
 * archive have their own names. Call description_apply() on any other. */
bool contents_read(api_job *job, const description *d, text bytes, form *found);

#endif
