/* What a window reads when a hypothesis has wrong bounds in its loops. */
#ifndef API_DIAGNOSIS_BOUNDS_H
#define API_DIAGNOSIS_BOUNDS_H

#include "api/diagnosis/computation.h"

/* The offset that a tap of the window at `c` reads, SP_CONSTANT_CELL or SP_IGNORED_CELL. */
int64_t bounds_offset_read(const computation *k, const cell *c, const sp_tap *tap);

/* Whether some tap of the window at `c` may read another cell than the op's own. */
bool bounds_change_window(const computation *k, const cell *c);

#endif
