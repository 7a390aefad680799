/* Ways to run work that the public header does not offer. */
#ifndef SP_RUN_H
#define SP_RUN_H

#include "core/base/meter.h"
#include "core/engine/finish.h"

/* sp_plan_run() of a float32 plan at native precision, and then `activation` unless it is NULL. */
bool sp_plan_run_with(const sp_plan *plan, const void *input, void *output, int64_t *indices,
                      const sp_run_options *options, const sp_activation *activation,
                      sp_error *error);

/* A piece whose meter stops is done again from its start, by another worker. */
typedef void sp_piece_function(const void *context, int64_t piece, sp_meter *meter);

/* Shares pieces among the threads of `options`, as a plan shares its tiles. `work` is that of all
 * of them, as for sp_plan_work(). Returns false if the run was stopped. */
bool sp_run_pieces(const sp_run_options *options, int64_t pieces, double work,
                   sp_piece_function *function, const void *context);

#endif
