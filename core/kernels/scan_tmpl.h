/* A maximum that follows the reference tap by tap and remembers the winner. */
#include "core/kernels/vector.h"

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

INLINE void scan_vector(sp_nan_rule rule, const sp_sweep *s, int64_t at, lane *out,
                        lane *winner_out)
{
    vec best = splat_scalar(s->start);
    vec_bits winner = {0}, number = {0};
    for (int64_t tap = 0; tap < s->count; tap++) {
        int64_t place = at + s->offsets[tap];
        vec value = load((const lane *)s->in.data + place);
        vec_bits counts = s->mask ? (vec_bits)load((const lane *)s->mask + place) : ~(vec_bits){0};
        vec_bits first = (vec_bits)(winner == 0);
        vec_bits wins = scan_wins(rule, value, best, first);
        number += 1;
        best = blend(wins & counts, value, best);
        winner = (vec_bits)blend((wins | first) & counts, (vec)number, (vec)winner);
    }
    store(out, best);
    store(winner_out, (vec)winner);
}

INLINE void scan_with(sp_nan_rule rule, const sp_scan *scan)
{
    const sp_sweep s = scan->sweep; /* a copy that no store can alias */
    for (int64_t row = 0; row < s.rows; row++) {
        for (int64_t cell = 0; cell < s.cells; cell++) {
            lane *out = grid_at(s.out, row, cell), *winners = grid_at(scan->winners, row, cell);
            for (int64_t next = 0; next < s.length; next += LANES) {
                int64_t at = clamp_start(next, LANES, s.length);
                scan_vector(rule, &s, row * s.in.row + cell * s.in.cell + at, out + at,
                            winners + at);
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
