/* Receptive fields. */
#ifndef API_REACH_H
#define API_REACH_H

/* Along one axis, output j depends on `size` input cells from offset + j x stride on. A transposed
 * convolution makes these fractional. */
typedef struct reach {
    double size, stride, offset;
} reach;

struct call;

/* That of the call's output, given that of its input. */
reach reach_through(reach r, const struct call *c, int axis);

/* That of a sum, which sees what either side does. */
reach reach_union(reach a, reach b);

#endif
