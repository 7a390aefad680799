/* Creates a plan with choices that the public header does not offer. */
#ifndef SP_CREATE_H
#define SP_CREATE_H

#include "samepad/plan.h"

typedef struct sp_plan_choices {
    /* A bit for each sp_algorithm_id that must not be used. Tests force one algorithm by excluding
     * the rest; if that one does not apply, the plan runs the reference. */
    unsigned excluded;
    /* Plans that were made from the same filter, and that will outlive this one. If one of them has
     * packed it as this plan would, the two share that copy. */
    const sp_plan *const *donors;
    int donor_count;
} sp_plan_choices;

sp_plan *sp_plan_create_with(const sp_op *op, const void *filter, const void *bias,
                             const sp_plan_options *options, const sp_plan_choices *choices,
                             sp_error *error);

/* Whether the plan uses the packed filter of another. */
bool sp_plan_shares_filter(const sp_plan *plan);

#endif
