/* The inner loops of quantized ops, compiled once for each instruction set.
 *
 * A step of a sum multiplies the terms that share an int32 lane: four bytes where the CPU has a dot
 * product for them, and otherwise two 16-bit words. Neither saturates. Sums of bytes become bytes
 * again while they are in registers. Others go through a strip in the first-level cache.
 *
 * A column is the place of an output within a row of sums. Arrays by column hold whole vectors, and
 * distances within a patch or an output are in bytes. */
#ifndef SP_QUANTIZED_KERNELS_H
#define SP_QUANTIZED_KERNELS_H

#include "samepad/plan.h"

enum {
    SP_BYTE_TERMS = 4, /* in a step */
    SP_WORD_TERMS = 2,
    SP_BLOCK_VECTORS = 4, /* of sums; they narrow to one vector of bytes */
    SP_WIDEST_BLOCK = 64, /* columns */
    SP_SIGN_BIT = 0x80,   /* of a byte */
};

/* ---- Sums ---- */

/* sums[pixel][row][column] = start[column] + the products of all steps. They wrap. */
typedef struct sp_integer_sums {
    int terms; /* in a step */
    const char *in;
    const int64_t *pixel_in; /* where each pixel's window begins */
    int64_t pixels, steps;
    /* From there. A product has one for each step, whose terms lie together and serve all columns.
     * A depthwise sum has one for each term, where an input for each column lies. */
    const int64_t *offsets;
    const int32_t *weights; /* [step][row][column] */
    int64_t next_panel;     /* from those to the weights that a product should prefetch, or 0 */
    const int32_t *start;
    int32_t *sums;
    int64_t width; /* columns: whole vectors up to a panel, or a block for a depthwise sum */
    int rows;      /* 1; or 2, for two rows of a depthwise output that share their loads */
    bool flips;    /* a product inverts the sign bit of each input byte */
} sp_integer_sums;

/* One term of one step, in `count` columns of packed weights. */
typedef struct sp_term_weights {
    int terms, term;
    bool is_whole_step; /* it takes all the terms of a step of bytes, which lie together in the
                           filter */
    const void *filter; /* the first column's weight */
    int64_t step, count;
    bool is_signed;
    const int32_t *zero_points; /* by column; they are subtracted */
    int32_t *packed;            /* the term's bits must be 0 */
    int32_t *totals;            /* each weight is added to its column's; may wrap */
} sp_term_weights;

/* ---- The output stage ---- */

/* How R becomes an element of the output. */
typedef struct sp_output_format {
    int64_t size; /* in bytes */
    bool is_signed;
    int32_t zero_point;
    sp_bounds clamp;
} sp_output_format;

/* The integer forms take A + 2^31, and multiply it as an unsigned number. They add a 64-bit addend
 * to the product, and keep the upper half as t. */
typedef enum sp_stage_form {
    SP_FORM_RAW,
    SP_FORM_UP,      /* t >> right */
    SP_FORM_AWAY,    /* (t + (A >= 0)) >> right */
    SP_FORM_GENERAL, /* A is first shifted left, and t is rounded by a shift that cannot overflow */
    SP_FORM_FLOAT,   /* A x scale */
    SP_FORM_FBGEMM,  /* fma(bias, factor, S) x scale */
    SP_FORM_ONEDNN,  /* (S x scale + bias) x factor + float_zero_point */
    /* These take 64-bit totals. */
    SP_FORM_WIDE,   /* ((S + addend) x multiplier) / 2^right, with ties up */
    SP_FORM_SCALAR, /* no kernel: the reference's own function */
} sp_stage_form;

/* A rounding rule as constants by column. A float form's result must fit an int32. */
typedef struct sp_vector_stage {
    sp_stage_form form;
    sp_output_format output;
    int32_t *multipliers, *left, *right;
    int32_t *ties_away; /* 1 or 0 */
    int64_t *addends;   /* an integer form has each vector's even columns first, and then its odd */
    float *scales, *biases, *factors;
    float float_zero_point;
} sp_vector_stage;

/* Rows of sums, and where their outputs go. */
typedef struct sp_strip {
    const void *sums; /* [row][width] */
    int64_t rows, width;
    int64_t column, count; /* the first column's number in the stage, and how many are stored */
    char *const *outputs;  /* of each row */
    int64_t output_offset;
} sp_strip;

/* Fills sums->sums if `stage` is NULL. Otherwise stores the strip's outputs, and may use those sums
 * as scratch. */
typedef void sp_sum_kernel(const sp_integer_sums *sums, const sp_vector_stage *stage,
                           const sp_strip *strip);

/* Whether such a kernel requantizes its sums in registers. */
static inline bool sp_fuses_stage(int terms, const sp_output_format *output)
{
    return terms == SP_BYTE_TERMS && output->size == 1;
}

/* ---- Averages ---- */

/* sums[i] takes in the words at `offsets` from in[i], for whole blocks that cover `length`. */
typedef struct sp_word_window {
    const int16_t *in;
    const int64_t *offsets; /* in words */
    int64_t count, length;
    bool continues; /* the sums hold those of earlier taps */
    float scale;    /* unless it is 0, each word is multiplied by it, and the sums are floats */
    int32_t *sums;
} sp_word_window;

/* Outputs from those sums. The divisor of output i is factor x divisors[i]. */
typedef struct sp_average_run {
    sp_rounding rule;
    float input_scale, output_scale;
    sp_output_format output;
    const int32_t *sums, *divisors;
    int32_t factor;
    int64_t length;
    char *out;
} sp_average_run;

typedef struct sp_quantized_kernels {
    int64_t lanes, panel; /* columns in a vector, and in the widest product */
    bool has_byte_steps;
    bool takes_signed_bytes; /* as the input of such a step; its weights are always signed */

    void (*flip_bytes)(char *bytes, int64_t count); /* inverts their sign bits */
    void (*widen_bytes)(int16_t *to, const char *from, int64_t count, bool is_signed,
                        int32_t zero_point);
    void (*pack_term)(const sp_term_weights *term);
    /* Where `depthwise` wants each column of a block: in its weights, in its start and, if it fuses
     * the stage, in that. Its sums and outputs are in the usual order. */
    void (*place_columns)(int32_t places[SP_WIDEST_BLOCK], int terms);

    sp_sum_kernel *product, *depthwise;
    void (*add_to_totals)(int64_t *totals, const int32_t *sums, int64_t count, bool first);
    void (*requantize)(const sp_vector_stage *stage, const sp_strip *strip);

    void (*sum_words)(const sp_word_window *window);
    void (*average)(const sp_average_run *averages);
} sp_quantized_kernels;

#endif
