/* Runs the daemon from the event loop. */
#include "server/http/loop.h"

static void on_again(uv_idle_t *handle)
{
    loop_pump(handle->data);
}

void loop_pump(loop *l)
{
    l->closed_some = false;
    MHD_run(l->daemon);
    /* A 0 ms timer would starve the loop, so leftover work runs from an idle handle. A daemon at
     * its connection limit starts to accept again only in the run after a close. */
    MHD_UNSIGNED_LONG_LONG wait;
    if (l->closed_some || (MHD_get_timeout(l->daemon, &wait) == MHD_YES && wait == 0))
        uv_idle_start(&l->again, on_again);
    else
        uv_idle_stop(&l->again);
}
