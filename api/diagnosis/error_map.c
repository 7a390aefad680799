/* Judges the cells once more, and counts the wrong ones by their place. */
#include "api/diagnosis/error_map.h"

#include "api/diagnosis/strip.h"

static void note_cell(judge *j, const strip *s, int i, error_map *map)
{
    example e = {.cell = strip_cell(s, i)};
    bool is_listed = map->example_count < MAP_MOST_EXAMPLES;
    if (s->findings[i] == CELL_IN_DOUBT || is_listed)
        judge_cell(j, &e.cell, &e.ruling);
    else
        e.ruling.error = s->errors[i];
    if (e.ruling.agrees)
        return;
    if (is_listed)
        map->examples[map->example_count++] = e;
    int last = j->k->output.axes - 1;
    int64_t row = last > AXIS_SPATIAL ? e.cell.at[last - 1] : 0;
    int64_t at = row / map->block[0] * map->shape[1] + e.cell.at[last] / map->block[1];
    map->wrong[at]++;
    map->largest[at] = fmax(map->largest[at], e.ruling.error);
}

bool error_map_make(const computation *truth, const comparison *found, error_map *out)
{
    api_job *job = truth->inquiry->call->job;
    *out = (error_map){0};
    for (int i = 0; i < 2; i++) {
        int axis = truth->output.axes - 2 + i;
        int64_t size =
            axis >= AXIS_SPATIAL && truth->output.size[axis] ? truth->output.size[axis] : 1;
        out->block[i] = (size - 1) / MAP_LONGEST_SIDE + 1;
        out->shape[i] = (size - 1) / out->block[i] + 1;
    }
    int64_t blocks = out->shape[0] * out->shape[1];
    if (!ALLOCATE(job, out->wrong, blocks) || !ALLOCATE(job, out->largest, blocks))
        return false;
    if (found->wrong == 0)
        return true;
    if (!ALLOCATE(job, out->examples, MAP_MOST_EXAMPLES))
        return false;
    grid shared = comparison_shared_cells(truth);
    judge j = judge_begin(truth, &truth->inquiry->truth);
    strip s;
    strip_begin(&s, &shared);
    while (strip_next(&s, &j))
        for (int i = 0; i < s.count && !s.all_agree && !truth->inquiry->failed; i++)
            if (s.findings[i] != CELL_AGREES)
                note_cell(&j, &s, i, out);
    return !truth->inquiry->failed;
}
