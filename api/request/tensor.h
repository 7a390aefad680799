/* A tensor is described first and filled later, so that limits apply before memory is taken and
 * JSON numbers are read straight into their final type. */
#ifndef API_REQUEST_TENSOR_H
#define API_REQUEST_TENSOR_H

#include "api/request/form.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "tensors are sent as they lie in memory");

enum { TENSOR_MAX_RANK = 8 };

typedef struct tensor tensor;

/* Makes `data` hold the values as `dtype`. */
typedef bool tensor_filler(api_job *job, tensor *t);

struct tensor {
    const char *name;
    sp_dtype dtype;
    bool typed;               /* dtype was stated; if not, it is set before filling */
    bool defaulted;           /* dtype is float32 only because no one stated any */
    bool is_bool;             /* held as uint8, and usable only after a conversion */
    const char *unknown_type; /* as its file spells it; using such a tensor is an error */
    bool any_batch;           /* the first size was left open, and is taken as 1 */
    bool shaped_by_lines;     /* the shape is only how a text was laid out */
    int rank;
    int64_t shape[TENSOR_MAX_RANK];
    int64_t count;
    const char *layout; /* a letter per axis, or NULL */
    const void *data;   /* row-major, native and aligned; NULL until filled */

    tensor_filler *fill;           /* NULL for a shape alone */
    field source;                  /* for the filler */
    const void *reader;            /* whatever else the filler needs */
    struct picture *picture;       /* the source, if it is one */
    bool big_endian, column_major; /* how binary values lie in the source */
};

/* Which axes a tensor spells out beside its spatial ones, and where its channels are. */
typedef struct axes_form {
    sp_layout order;
    bool has_batch, has_channels;
} axes_form;

/* Returns a layout such as "NHWC" or "CHW", for `rank` spatial axes. */
const char *tensor_layout_name(int rank, axes_form axes);

/* Checks the shape and sets `count`. */
bool tensor_check_shape(api_job *job, tensor *t);

/* Reads `shape` from a JSON array, then counts. */
bool tensor_read_shape(api_job *job, tensor *t, const field *shape);

/* Reads the name of an element type. An unknown name is a type error. */
bool tensor_parse_dtype(api_job *job, const field *f, sp_dtype *dtype_out);

/* Fails with the tensor's unknown_type. */
bool tensor_refuse_type(api_job *job, const tensor *t);

/* Checks that a typed and counted tensor takes this many bytes. */
bool tensor_check_bytes(api_job *job, const tensor *t, size_t size);

/* Makes `bytes` the source of a typed and counted tensor, if they are as many as it needs. */
bool tensor_set_bytes(api_job *job, tensor *t, text bytes);

/* Gives the tensor uninitialised data, within the limits. */
void *tensor_allocate(api_job *job, tensor *t);

/* Fills the tensor and converts it to `dtype`. A value that the type cannot hold is an error. */
bool tensor_load(api_job *job, tensor *t, sp_dtype dtype);

/* An sp_gather() that can be stopped, for up to TENSOR_MAX_RANK axes. */
bool tensor_gather(api_job *job, sp_dtype dtype, void *to, const void *first, int axes,
                   const int64_t *shape, const int64_t *steps);

static inline sp_scalar tensor_at(const tensor *t, int64_t flat_index)
{
    return sp_load(t->dtype, t->data, flat_index);
}

/* Returns the size of the axis with this letter, or 1 if the layout has no such axis. */
static inline int64_t tensor_axis_size(const tensor *t, char letter)
{
    const char *axis = strchr(t->layout, letter);
    return axis ? t->shape[axis - t->layout] : 1;
}

static inline text tensor_bytes(const tensor *t)
{
    return (text){t->data, (size_t)t->count * sp_dtype_size(t->dtype)};
}

static inline const char *tensor_shape_text(api_job *job, const tensor *t)
{
    return text_sizes(job->arena, t->shape, t->rank);
}

/* Sets `index` to the coordinates of an element. */
void tensor_locate(const tensor *t, int64_t flat_index, int64_t index[TENSOR_MAX_RANK]);

/* Returns the coordinates of an element as "[1, 0, 2]". */
const char *tensor_index_text(api_job *job, const tensor *t, int64_t flat_index);

#endif
