/* Plans and runs a call, within the job's limits. */
#ifndef API_CALLS_COMPUTE_H
#define API_CALLS_COMPUTE_H

#include "api/calls/call.h"

/* Checks the sizes of the call's tensors against the job's limits. */
bool call_check_tensor_sizes(const call *c);

/* Checks those limits, and loads every tensor but the input. */
bool call_load(call *c);

/* Checks the limits, loads those tensors, and creates the plan of each stage. */
bool call_plan(call *c);

/* Loads the input, and fills the output and indices. */
bool call_run(call *c);

/* Creates a plan, and charges the job for the work of packing and of one run. */
sp_plan *call_make_plan(api_job *job, const sp_op *op, const sp_geometry *geometry,
                        const void *filter, const void *bias);

/* An sp_trace_cell() that can be stopped. The trace has no `visit`. */
bool call_trace(api_job *job, const sp_op *op, const void *input, const void *filter,
                const void *bias, int64_t cell, sp_trace *trace);

/* The options that the job decides. */
sp_plan_options call_plan_options(api_job *job);
sp_run_options call_run_options(api_job *job);

#endif
