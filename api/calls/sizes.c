#include "api/calls/sizes.h"

#include "api/request/arguments.h"

static bool take_default_sizes(call *c, const parameter *p, int64_t sizes[SP_MAX_RANK])
{
    if (p->absence == ABSENT_IS_ERROR)
        return FAIL(c->job, SP_VALUE_ERROR, p->name, "%s needs %s", c->info->name, p->name);
    for (int i = 0; i < c->op.rank && p->absence != ABSENT_IS_UNSET; i++)
        sizes[i] = p->absence == ABSENT_IS_KERNEL ? c->op.axes[i].kernel : p->default_value;
    return true;
}

static bool check_range(call *c, role r, int64_t least, int64_t size)
{
    arena *a = c->job->arena;
    int largest = c->parameters[r]->largest;
    if (largest && (size < least || size > largest))
        return refuse_value(c->job, c->args[r],
                            text_format(a, "in %" PRId64 "..%d", least, largest));
    if (size < least)
        return refuse_value(c->job, c->args[r], text_format(a, "at least %" PRId64, least));
    return true;
}

bool read_sizes(call *c, role r, int64_t least, int64_t sizes[SP_MAX_RANK])
{
    const field *f = c->args[r];
    if (!c->parameters[r])
        return true;
    if (!f)
        return take_default_sizes(c, c->parameters[r], sizes);
    int rank = c->op.rank;
    integers list;
    if (!read_integers(c->job, f, &list))
        return false;

    const int64_t *first = list.values;
    bool single = !list.is_list || (list.count == 1 && c->dialect->single_lists);
    if (c->dialect->full_rank_lists && list.count == rank + 2) {
        bool channels_first = c->op.layout == SP_CHANNELS_FIRST;
        if (first[0] != 1 || first[channels_first ? 1 : rank + 1] != 1)
            return refuse_value(c->job, f, "1 on the batch and channel axes");
        first += channels_first ? 2 : 1;
    } else if (!single && list.count != rank) {
        const char *or_full = text_format(c->job->arena, " or %d", rank + 2);
        return refuse_value(c->job, f,
                            text_format(c->job->arena, "one integer or a list of %d%s", rank,
                                        c->dialect->full_rank_lists ? or_full : ""));
    }
    for (int i = 0; i < rank; i++) {
        sizes[i] = first[single ? 0 : i];
        if (!check_range(c, r, least, sizes[i]))
            return false;
    }
    return true;
}
