/* Winograd's products with a filter that is transformed as it is used, with the same bits as if it
 * were kept. One row of points is made at a time, for a few vectors, so that the points never leave
 * the first-level cache. */
#include "core/kernels/winograd_tmpl.h"

/* The register block. */
enum { TAP_POINTS = SP_BLOCK_IN / 2, TAP_BLOCKS = 4, TAP_VECTORS = VECTOR_REGISTERS / 16 };

typedef vec point_row[SP_PART_LENGTH][SP_BLOCK_IN][TAP_VECTORS];
typedef vec tap_sums[TAP_POINTS][TAP_BLOCKS][TAP_VECTORS];

/* Where the taps of a piece begin. Those that it lacks read zeros. */
typedef struct tap_starts {
    const float *at[SP_PIECE_TAPS][SP_PIECE_TAPS];
} tap_starts;

static tap_starts find_taps(const sp_transform *taps)
{
    static const float zeros[LANES * SP_PART_LENGTH * PRODUCT_VECTORS];
    tap_starts starts;
    for (int y = 0; y < SP_PIECE_TAPS; y++)
        for (int x = 0; x < SP_PIECE_TAPS; x++)
            starts.at[y][x] =
                y < taps->rows && x < taps->cells ? grid_at(taps->block, y, x) : zeros;
    return starts;
}

/* `row` is a constant, and is -1 for a filter that is a single row. */
INLINE void make_row(const sp_tap_product *p, tap_starts starts, int64_t column, int row,
                     int vectors, point_row points)
{
    for (int64_t k = 0; k < p->depth; k++) {
        UNROLL
        for (int v = 0; v < vectors; v++) {
            vec taps[SP_PIECE_TAPS], across[SP_PIECE_TAPS], line[SP_BLOCK_IN];
            UNROLL
            for (int x = 0; x < SP_PIECE_TAPS; x++) {
                UNROLL
                for (int y = 0; y < SP_PIECE_TAPS; y++)
                    taps[y] = load(starts.at[y][x] + k * p->width + column + v * LANES);
                filter_to_points(line, taps);
                across[x] = row < 0 ? taps[0] : line[row];
            }
            filter_to_points(line, across);
            UNROLL
            for (int x = 0; x < SP_BLOCK_IN; x++)
                points[k][x][v] = line[x];
        }
    }
}

/* Where a register block lies, and the runs of taps that it prefetches. */
typedef struct tap_place {
    vec (*points)[SP_BLOCK_IN][TAP_VECTORS];
    int64_t first_point;
    const float *in, *ahead[2];
    float *out;
} tap_place;

INLINE void store_tap_sums(const sp_tap_product *p, float *to, tap_sums sums, int blocks,
                           int vectors, bool accumulates)
{
    UNROLL
    for (int x = 0; x < TAP_POINTS; x++) {
        float *out = to + x * p->out.row;
        UNROLL
        for (int b = 0; b < blocks; b++, out += p->out.cell) {
            IN_REGISTER(out);
            UNROLL
            for (int v = 0; v < vectors; v++)
                store(out + v * LANES,
                      accumulates ? sums[x][b][v] + load(out + v * LANES) : sums[x][b][v]);
        }
    }
}

INLINE void multiply_tap_block(const sp_tap_product *p, tap_place at, int blocks, int vectors)
{
    tap_sums sums;
    const float *in[TAP_POINTS];
    UNROLL
    for (int x = 0; x < TAP_POINTS; x++) {
        in[x] = at.in + x * p->in.row;
        UNROLL
        for (int i = 0; i < blocks * vectors; i++)
            sums[x][i / vectors][i % vectors] = splat(0);
    }
    for (int64_t k = 0; k < p->depth; k++) {
        UNROLL
        for (int x = 0; x < TAP_POINTS; x++) {
            const vec *weights = at.points[k][at.first_point + x];
            IN_REGISTER(in[x]);
            UNROLL
            for (int b = 0; b < blocks; b++) {
                vec input = splat(in[x][b * p->in.cell]);
                UNROLL
                for (int v = 0; v < vectors; v++)
                    sums[x][b][v] = multiply_add(input, weights[v], sums[x][b][v]);
            }
            in[x]++;
        }
        __builtin_prefetch(at.ahead[0] + k * LANES, 0, 2);
        __builtin_prefetch(at.ahead[1] + k * LANES, 0, 2);
    }
    if (p->accumulates)
        store_tap_sums(p, at.out, sums, blocks, vectors, true);
    else
        store_tap_sums(p, at.out, sums, blocks, vectors, false);
}

/* The next taps are prefetched in runs of `depth` vectors, which `count` numbers. */
INLINE const float *next_run(const sp_tap_product *p, uint32_t *count)
{
    enum { TAPS = SP_PIECE_TAPS * SP_PIECE_TAPS };
    int64_t y = *count % TAPS / SP_PIECE_TAPS, x = *count % SP_PIECE_TAPS, run = *count / TAPS;
    ++*count;
    if (y >= p->taps.rows || x >= p->taps.cells || run * LANES >= p->width)
        return p->in.data;
    return grid_at(p->taps.block, y, x) + p->next_taps + run * LANES * p->depth;
}

INLINE void multiply_columns(const sp_tap_product *p, const tap_starts *starts, int64_t column,
                             int vectors, uint32_t *prefetched)
{
    for (int64_t y = 0; y < (p->taps.is_row ? 1 : SP_BLOCK_IN); y++) {
        point_row points;
        UNROLL
        for (int row = -1; row < SP_BLOCK_IN; row++)
            if (row == (p->taps.is_row ? -1 : y))
                make_row(p, *starts, column, row, vectors, points);
        for (int64_t x = 0; x < SP_BLOCK_IN; x += TAP_POINTS) {
            for (int64_t first = 0; first < p->blocks; first += TAP_BLOCKS) {
                tap_place at = {points, x, grid_at(p->in, y * SP_BLOCK_IN + x, first),
                                .out = grid_at(p->out, y * SP_BLOCK_IN + x, first) + column};
                at.ahead[0] = next_run(p, prefetched);
                at.ahead[1] = next_run(p, prefetched);
                int64_t count = p->blocks - first < TAP_BLOCKS ? p->blocks - first : TAP_BLOCKS;
                UNROLL
                for (int blocks = 1; blocks <= TAP_BLOCKS; blocks++)
                    if (blocks == count)
                        multiply_tap_block(p, at, blocks, vectors);
            }
        }
    }
}

static void multiply_taps(const sp_tap_product *product)
{
    const sp_tap_product p = *product; /* a copy that no store can alias */
    const tap_starts starts = find_taps(&p.taps);
    uint32_t prefetched = 0;
    int64_t column = 0;
    for (; column + TAP_VECTORS * LANES <= p.width; column += TAP_VECTORS * LANES)
        multiply_columns(&p, &starts, column, TAP_VECTORS, &prefetched);
    if (TAP_VECTORS > 1 && column < p.width)
        multiply_columns(&p, &starts, column, 1, &prefetched);
}
