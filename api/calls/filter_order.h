/* Filters that a dialect sends in an order of axes that the library lacks. A call's `filter` is
 * always in the op's filter_layout, and these functions lead back to the one that was sent. */
#ifndef API_CALLS_FILTER_ORDER_H
#define API_CALLS_FILTER_ORDER_H

#include "api/calls/call.h"

/* Once the call's types are chosen: if the dialect has a filter_order, moves c->filter to
 * c->sent_filter, and describes its rearranged copy in its place. Loading that loads both. */
bool filter_rearrange(call *c);

/* The filter as the request has it. */
static inline const tensor *filter_as_sent(const call *c)
{
    return c->sent_filter ? c->sent_filter : &c->filter;
}

/* The flat index in filter_as_sent() of the element `weight` of c->filter. */
int64_t filter_sent_index(const call *c, int64_t weight);

#endif
