/* A case while it is being drawn. It is a request, to which each step adds the fields that are
 * missing. The steps only propose, and the ordinary reading of a call decides what is valid. */
#ifndef API_VECTORS_SKETCH_H
#define API_VECTORS_SKETCH_H

#include "api/calls/call.h"
#include "api/vectors/dice.h"

/* What all cases of a suite are drawn from. */
typedef struct recipe {
    const op_info *info;
    const dialect *dialect;
    form fields;     /* they may hold choices */
    int rank;        /* the spatial axes, or 0 if the op and the fields say */
    bool is_layer;   /* a line of code has given every argument, also those that are absent */
    bool lacks_bias; /* that line adds none */
} recipe;

/* The sizes of a call, in no dialect's terms. 0 means that one is open. */
typedef struct dimensions {
    int64_t batch, channels, out_channels, groups, multiplier;
    int64_t sizes[SP_MAX_RANK], kernel[SP_MAX_RANK], stride[SP_MAX_RANK], dilation[SP_MAX_RANK];
} dimensions;

/* What the values of a case are chosen to show. */
typedef enum aim {
    AIM_TYPICAL,
    AIM_LARGE,    /* results that reach an activation's bounds, or saturate */
    AIM_NEGATIVE, /* inputs below zero or the zero point, so that 0 is no maximum */
    AIM_TIES,     /* whole numbers, and scales that leave many results halfway between two */
    AIM_EXTREMES, /* integers from the ends of their range only */
    AIM_GAIN,     /* a multiplier above 1, which takes a left shift */
} aim;

/* A tensor's members `low` and `high`. Either may be NULL. */
typedef struct value_bounds {
    const field *low, *high;
} value_bounds;

typedef struct sketch {
    api_job *job;
    const recipe *recipe;
    dice dice;
    bool is_plain; /* it draws nothing that a call can do without */
    bool is_usual; /* it has a window that kernels have special code for, such as 3x3 */
    aim aim;

    form fields;
    call call; /* the latest reading of the fields; at first it has only the parameters */
    int rank;
    axes_form axes; /* of the input */
    sp_dtype dtype; /* of the input */
    dimensions asked, drawn;
    bool has_bias;
    value_bounds bounds[ROLE_COUNT];
} sketch;

/* Returns the field that has this role, or NULL. It is valid until the fields change. */
field *sketch_find(const sketch *s, role r);

/* Whether the op has the argument, and the request leaves it out. */
bool sketch_lacks(const sketch *s, role r);

/* Whether it also may be drawn, although a call can do without it. */
bool sketch_may_draw(const sketch *s, role r);

/* These give the argument a value if sketch_lacks() it. */
bool sketch_set(sketch *s, role r, const char *json);
bool sketch_set_integer(sketch *s, role r, int64_t value);
bool sketch_set_sizes(sketch *s, role r, const int64_t *sizes, int count);

/* Sets t's rank and shape from the request. The rank is -1 if the request does not give them. */
bool sketch_get_shape(const sketch *s, role r, tensor *t);

/* Gives a shape to a tensor that has no values of its own. */
bool sketch_set_shape(sketch *s, role r, int rank, const int64_t *shape);

/* Makes a loaded tensor the argument. */
bool sketch_set_tensor(sketch *s, role r, const tensor *t);

/* Reads the fields into s->call, as call_read() and call_describe() do. */
bool sketch_read(sketch *s);
bool sketch_describe(sketch *s);

#endif
