#include "bugs.h"

#include <stddef.h>

const char *bug_name(int bug)
{
#define NAME(name) #name,
    static const char *const names[] = {"NO_BUG", PLANTED_BUGS(NAME) INT8_BUGS(NAME)};
#undef NAME
    return bug >= 0 && bug < BUG_COUNT ? names[bug] : NULL;
}
