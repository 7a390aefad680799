/* Strided copies: padding, transposing and packing are all made of these. */
#include "core/kernels/square.h"

/* Small blocks, and narrow elements, are transposed in squares of 16-byte vectors. */
typedef lane_bits side __attribute__((vector_size(16)));
#define SIDE ((int64_t)(sizeof(side) / sizeof(lane)))

#if LANE_BITS == 8
#define ZIP(i) (i), (i) + 16, (i) + 1, (i) + 17, (i) + 2, (i) + 18, (i) + 3, (i) + 19
#define ZIP_LOW ZIP(0), ZIP(4)
#define ZIP_HIGH ZIP(8), ZIP(12)
#elif LANE_BITS == 16
#define ZIP_LOW 0, 8, 1, 9, 2, 10, 3, 11
#define ZIP_HIGH 4, 12, 5, 13, 6, 14, 7, 15
#elif LANE_BITS == 32
#define ZIP_LOW 0, 4, 1, 5
#define ZIP_HIGH 2, 6, 3, 7
#else
#define ZIP_LOW 0, 2
#define ZIP_HIGH 1, 3
#endif

#ifdef __clang__
#define SHUFFLE(a, b, order) __builtin_shufflevector(a, b, order)
#else
#define SHUFFLE(a, b, order) __builtin_shuffle(a, b, (side){order})
#endif

INLINE void transpose_square(lane *to, int64_t to_step, const lane *from, int64_t from_step)
{
    side rows[SIDE], zipped[SIDE];
    UNROLL
    for (int64_t i = 0; i < SIDE; i++)
        memcpy(&rows[i], from + i * from_step, sizeof(side));
    UNROLL
    for (int round = 0; round < __builtin_ctz(SIDE); round++) {
        UNROLL
        for (int64_t i = 0; i < SIDE / 2; i++) {
            zipped[2 * i] = SHUFFLE(rows[i], rows[i + SIDE / 2], ZIP_LOW);
            zipped[2 * i + 1] = SHUFFLE(rows[i], rows[i + SIDE / 2], ZIP_HIGH);
        }
        UNROLL
        for (int64_t i = 0; i < SIDE; i++)
            rows[i] = zipped[i];
    }
    UNROLL
    for (int64_t i = 0; i < SIDE; i++)
        memcpy(to + i * to_step, &rows[i], sizeof(side));
}

/* Works in bands of one cache line of the source, so that a line is used up when first read. */
static void transpose(lane *to, const lane *from, sp_span rows, sp_span run)
{
    const int64_t band = SP_ALIGNMENT / sizeof(lane);
    for (int64_t top = 0; top < rows.count; top += band) {
        int64_t bottom = top + band < rows.count ? top + band : rows.count;
        for (int64_t next = 0; next < run.count; next += SIDE) {
            int64_t i = clamp_start(next, SIDE, run.count);
            for (int64_t row = top; row < bottom; row += SIDE) {
                int64_t r = clamp_start(row, SIDE, rows.count);
                transpose_square(to + r * rows.to + i, rows.to, from + r + i * run.from, run.from);
            }
        }
    }
}

/* Each run is `piece` to 2 x `piece` bytes long: two overlapping moves, and no call to memcpy. */
INLINE void copy_short_runs(lane *to, const lane *from, sp_span rows, size_t bytes, size_t piece)
{
    for (int64_t r = 0; r < rows.count; r++, to += rows.to, from += rows.from) {
        memcpy(to, from, piece);
        memcpy((char *)to + bytes - piece, (const char *)from + bytes - piece, piece);
    }
}

static void copy_runs(lane *to, const lane *from, sp_span rows, int64_t length)
{
    size_t bytes = (size_t)length * sizeof(lane);
    if (length >= LANES) {
        for (int64_t r = 0; r < rows.count; r++, to += rows.to, from += rows.from) {
            for (int64_t i = 0; i + LANES < length; i += LANES)
                store(to + i, load(from + i));
            store(to + length - LANES, load(from + length - LANES));
        }
    } else if (bytes >= 32) {
        copy_short_runs(to, from, rows, bytes, 32);
    } else if (bytes >= 16) {
        copy_short_runs(to, from, rows, bytes, 16);
    } else if (bytes >= 8) {
        copy_short_runs(to, from, rows, bytes, 8);
    } else if (bytes >= 4) {
        copy_short_runs(to, from, rows, bytes, 4);
    } else {
        copy_short_runs(to, from, rows, bytes, bytes >= 2 ? 2 : 1);
    }
}

static void fill_runs(lane *to, const lane *from, sp_span rows, int64_t length)
{
    for (int64_t r = 0; r < rows.count; r++, to += rows.to, from += rows.from) {
        /* Through the bits, which arithmetic on a NaN might change. */
        lane_bits bits;
        memcpy(&bits, from, sizeof bits);
        for (int64_t i = 0; i < length; i += LANES)
            store(to + clamp_start(i, LANES, length), (vec)(bits | (vec_bits){0}));
    }
}

INLINE void copy_spaced(lane *to, const lane *from, sp_span rows, int64_t count, int to_step,
                        int from_step)
{
    for (int64_t r = 0; r < rows.count; r++, to += rows.to, from += rows.from) {
        for (int64_t next = 0; next < count; next += LANES) {
            int64_t i = clamp_start(next, LANES, count);
            store_spaced(to + i * to_step, load_spaced(from + i * from_step, from_step), to_step);
        }
    }
}

/* With constant steps the compiler turns this into shuffles. */
INLINE void copy_elements(lane *restrict to, const lane *restrict from, sp_span rows, int64_t count,
                          int64_t to_step, int64_t from_step)
{
    for (int64_t r = 0; r < rows.count; r++, to += rows.to, from += rows.from)
        for (int64_t i = 0; i < count; i++)
            to[i * to_step] = from[i * from_step];
}

static void copy_plane(lane *to, const lane *from, sp_span rows, sp_span run)
{
    bool packs = run.to == 1;
    if (packs && run.from == 1)
        copy_runs(to, from, rows, run.count);
    else if (packs && run.from == 0 && run.count >= LANES)
        fill_runs(to, from, rows, run.count);
    else if (packs && rows.from == 1 && rows.count >= SIDE && run.count >= SIDE)
        transpose(to, from, rows, run);
    else if (packs && run.from == 2 && run.count >= LANES)
        copy_spaced(to, from, rows, run.count, 1, 2);
    else if (run.to == 2 && run.from == 1 && run.count >= LANES)
        copy_spaced(to, from, rows, run.count, 2, 1);
    else if (packs && run.from == 3)
        copy_elements(to, from, rows, run.count, 1, 3);
    else if (run.count < 8 && run.count < rows.count)
        copy_elements(to, from, run, rows.count, rows.to, rows.from);
    else
        copy_elements(to, from, rows, run.count, run.to, run.from);
}

#ifdef TRANSPOSES_VECTORS
INLINE void transpose_whole_square(lane *to, int64_t to_step, int to_spacing, const lane *from,
                                   int64_t from_step, int from_spacing)
{
    vec rows[LANES];
    UNROLL
    for (int64_t i = 0; i < LANES; i++, from += from_step) {
        IN_REGISTER(from);
        rows[i] = load_spaced(from, from_spacing);
    }
    transpose_vectors(rows);
    UNROLL
    for (int64_t i = 0; i < LANES; i++, to += to_step) {
        IN_REGISTER(to);
        store_spaced(to, rows[i], to_spacing);
    }
}

/* Takes one band of the axis with the longer step at a time, so that the hardware can follow those
 * few streams. A remainder along the other axis that fits a small square is left to those. */
INLINE void transpose_whole_vectors(lane *to, const lane *from, const sp_span spans[3],
                                    int to_spacing, int from_spacing)
{
    const sp_span planes = spans[0], rows = spans[1], run = spans[2];
    bool reads_far = run.from > rows.to;
    const sp_span far = reads_far ? run : rows, near = reads_far ? rows : run;
    int64_t rest = near.count % LANES;
    int64_t end = rest <= SIDE && to_spacing == from_spacing ? near.count - rest : near.count;
    for (int64_t band = 0; band < far.count; band += LANES) {
        int64_t first = clamp_start(band, LANES, far.count);
        for (int64_t plane = 0; plane < planes.count; plane++) {
            lane *target = to + first * far.to + plane * planes.to;
            const lane *source = from + first * far.from + plane * planes.from;
            for (int64_t next = 0; next < end; next += LANES) {
                int64_t i = clamp_start(next, LANES, end);
                transpose_whole_square(target + i * near.to, rows.to, to_spacing,
                                       source + i * near.from, run.from, from_spacing);
            }
            int64_t last = near.count - SIDE;
            for (int64_t i = 0; end < near.count && i < LANES; i += SIDE)
                transpose_square(target + last * near.to + i * far.to, rows.to,
                                 source + last * near.from + i * far.from, run.from);
        }
    }
}

/* Every other element is what a dilation or a transposed stride of 2 leads to. */
static bool try_whole_vectors(lane *to, const lane *from, const sp_span spans[3])
{
    const sp_span rows = spans[1], run = spans[2];
    if (rows.count < LANES || run.count < LANES || run.from <= 2)
        return false;
    if (run.to == 1 && rows.from == 1)
        transpose_whole_vectors(to, from, spans, 1, 1);
    else if (run.to == 1 && rows.from == 2)
        transpose_whole_vectors(to, from, spans, 1, 2);
    else if (run.to == 2 && rows.from == 1)
        transpose_whole_vectors(to, from, spans, 2, 1);
    else
        return false;
    return true;
}
#endif

static void copy(void *to, const void *from, const sp_span spans[3])
{
#ifdef TRANSPOSES_VECTORS
    if (try_whole_vectors(to, from, spans))
        return;
#endif
    for (int64_t i = 0; i < spans[0].count; i++)
        copy_plane((lane *)to + i * spans[0].to, (const lane *)from + i * spans[0].from, spans[1],
                   spans[2]);
}
