#include "api/ports/mistakes.h"

const mistake *const mistakes[] = {
    &mistake_their_window,
    &mistake_window,
    &mistake_input,
    &mistake_epsilon,
    &mistake_option,
    &mistake_flatten_order,
    &mistake_filter_order,
    &mistake_other_activation,
    &mistake_no_bias,
    &mistake_omission,
    &mistake_added_activation,
    &mistake_inner_activation,
    NULL,
};
