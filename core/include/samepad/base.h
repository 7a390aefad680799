/* Errors, element types and whole tensors. */
#ifndef SAMEPAD_BASE_H
#define SAMEPAD_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SP_API __attribute__((visibility("default")))

/* ---- Errors ---- */

enum sp_code {
    SP_OK,
    SP_TYPE_ERROR,  /* the wrong kind of value */
    SP_VALUE_ERROR, /* a wrong shape, rank or range */
    SP_TOO_LARGE,
    SP_NO_MEMORY,
    SP_STOPPED,         /* a `proceed` callback returned false */
    SP_FIRST_USER_CODE, /* callers may number their own codes from here */
};

typedef struct sp_error {
    int code;
    char field[64]; /* the argument at fault, or "" */
    char message[448];
} sp_error;

/* Fills `error` unless it is NULL, and returns false, so that a check can end in one statement. */
SP_API bool sp_fail(sp_error *error, int code, const char *field, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

/* ---- Element types ---- */

typedef enum sp_dtype {
    SP_FLOAT32,
    SP_FLOAT64,
    SP_FLOAT16,
    SP_INT8,
    SP_INT16,
    SP_INT32,
    SP_INT64,
    SP_UINT8,
    SP_UINT16,
    SP_UINT32,
    SP_UINT64,
    SP_BFLOAT16, /* the upper half of a float32 */
    SP_DTYPE_COUNT,
} sp_dtype;

/* One element of any type: `f` for floats, `i` for signed and `u` for unsigned integers. */
typedef union sp_scalar {
    double f;
    int64_t i;
    uint64_t u;
} sp_scalar;

/* A value that is no sp_dtype has the name "unknown", and a size, kind and range of 0. sp_load()
 * and sp_narrow() return 0 for it, and sp_store() and sp_finish() write nothing. */
SP_API const char *sp_dtype_name(sp_dtype dtype); /* NumPy's: "float32" */
SP_API size_t sp_dtype_size(sp_dtype dtype);      /* in bytes */
SP_API char sp_dtype_kind(sp_dtype dtype);        /* 'f', 'i' or 'u' */
/* The finite ends of the type's range. */
SP_API sp_scalar sp_dtype_lowest(sp_dtype dtype);
SP_API sp_scalar sp_dtype_highest(sp_dtype dtype);

SP_API sp_scalar sp_load(sp_dtype dtype, const void *tensor, int64_t index);
/* Floats round to nearest even; integers wrap. */
SP_API void sp_store(sp_dtype dtype, void *tensor, int64_t index, sp_scalar value);
/* `value` as it would read back after sp_store(). */
SP_API sp_scalar sp_narrow(sp_dtype dtype, sp_scalar value);

/* ---- Whole tensors ---- */

/* What may follow an op, element by element and in this order: a sum, and then a clip. Both work in
 * the op's dtype, after the bias and before the conversion to the output's own type. After a
 * quantized op they work on its finished output, in the output's type. */
typedef struct sp_epilogue {
    const void *other; /* laid out like the output, and added to it; may be NULL. Integers wrap */
    bool subtracts;    /* it is subtracted instead */
    bool clips;        /* to low..high; NaN stays */
    sp_scalar low, high;
} sp_epilogue;

/* `to` may be `from`. */
SP_API void sp_finish(sp_dtype dtype, void *to, const void *from, int64_t count,
                      const sp_epilogue *epilogue);

enum { SP_MAX_AXES = 7 };

/* Fills a tensor of `shape` with elements that lie `steps` apart along each axis, from `first` on.
 * Steps may be 0 or negative, so this transposes, broadcasts and flips. Returns false, and writes
 * nothing, for an unknown type, a negative size, 2^56 elements or more than SP_MAX_AXES axes. */
SP_API bool sp_gather(sp_dtype dtype, void *to, const void *first, int axes, const int64_t *shape,
                      const int64_t *steps);

/* Convert between float32 and uint8, as an op does for an sp_operand. */
SP_API void sp_from_bytes(float *to, const uint8_t *from, int64_t count);
SP_API void sp_to_bytes(uint8_t *to, const float *from, int64_t count);

#ifdef __cplusplus
}
#endif

#endif
