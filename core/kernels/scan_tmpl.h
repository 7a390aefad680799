/* A maximum that follows the reference tap by tap and remembers the winner. */
#include "core/kernels/vector.h"

enum { SCAN_VECTORS = 4 };

INLINE vec_bits scan_wins(sp_nan_rule rule, vec value, vec best, vec_bits first)
{
    vec_bits wins = (vec_bits)(value > best);
    if (rule == SP_NAN_PROPAGATES)
        return wins | is_nan(value);
    if (rule == SP_NAN_IF_FIRST)
        return wins | first;
    if (rule == SP_NAN_RESTARTS)
        return wins | is_nan(value) | is_nan(best);
    return wins;
}

/* Without a mask the first tap always counts, so it is the winner until another wins. */
INLINE void scan_vectors(sp_nan_rule rule, bool masked, const sp_sweep *s, int64_t at, lane *out,
                         lane *winners_out, int vectors)
{
    const vec_bits none = {0};
    vec best[SCAN_VECTORS];
    vec_bits winner[SCAN_VECTORS], number = none;
    UNROLL
    for (int v = 0; v < vectors; v++) {
        best[v] = splat_scalar(s->start);
        winner[v] = masked ? none : none + 1;
    }
    for (int64_t tap = 0; tap < s->count; tap++) {
        number += 1;
        UNROLL
        for (int v = 0; v < vectors; v++) {
            int64_t place = at + s->offsets[tap] + v * LANES;
            vec value = load((const lane *)s->in.data + place);
            vec_bits counts = masked ? (vec_bits)load((const lane *)s->mask + place) : ~none;
            vec_bits first = masked ? (vec_bits)(winner[v] == 0) : (vec_bits)(number == 1);
            vec_bits wins = scan_wins(rule, value, best[v], first);
            best[v] = blend(wins & counts, value, best[v]);
            winner[v] = (vec_bits)blend(masked ? (wins | first) & counts : wins, (vec)number,
                                        (vec)winner[v]);
        }
    }
    UNROLL
    for (int v = 0; v < vectors; v++) {
        store(out + v * LANES, best[v]);
        store(winners_out + v * LANES, (vec)winner[v]);
    }
}

INLINE void scan_with(sp_nan_rule rule, const sp_scan *scan)
{
    const sp_sweep s = scan->sweep; /* a copy that no store can alias */
    for (int64_t row = 0; row < s.rows; row++) {
        for (int64_t cell = 0; cell < s.cells; cell++) {
            lane *out = grid_at(s.out, row, cell), *winners = grid_at(scan->winners, row, cell);
            int64_t in = row * s.in.row + cell * s.in.cell, next = 0;
            for (; !s.mask && next + SCAN_VECTORS * LANES <= s.length; next += SCAN_VECTORS * LANES)
                scan_vectors(rule, false, &s, in + next, out + next, winners + next, SCAN_VECTORS);
            for (; next < s.length; next += LANES) {
                int64_t at = clamp_start(next, LANES, s.length);
                if (s.mask)
                    scan_vectors(rule, true, &s, in + at, out + at, winners + at, 1);
                else
                    scan_vectors(rule, false, &s, in + at, out + at, winners + at, 1);
            }
        }
    }
}

static void scan(const sp_scan *s)
{
    if (LANE_KIND != 'f' || s->rule == SP_NAN_IGNORED)
        scan_with(SP_NAN_IGNORED, s);
    else if (s->rule == SP_NAN_PROPAGATES)
        scan_with(SP_NAN_PROPAGATES, s);
    else if (s->rule == SP_NAN_IF_FIRST)
        scan_with(SP_NAN_IF_FIRST, s);
    else
        scan_with(SP_NAN_RESTARTS, s);
}
