/* The routes. An endpoint writes its reply into the exchange's response. */
#ifndef API_ROUTES_H
#define API_ROUTES_H

#include "../call.h"
#include "../reply.h"

/* For a 405, *allowed_out is the route's methods. */
bool routes_answer(exchange *x, const char **allowed_out);

/* What the variable part of a path named. */
typedef struct target {
    text name, version; /* the version's data is NULL unless the path has one */
    const op_info *op;  /* if that is an op */
} target;

typedef bool endpoint(exchange *x, const target *t);

endpoint answer_op, answer_padding, answer_explain, answer_translate, answer_diagnose;
endpoint answer_pipeline, answer_pipeline_padding; /* of the model that is named, if one is */
endpoint answer_ops, answer_models, answer_openapi;
endpoint answer_server_metadata, answer_repository, answer_model_metadata, answer_model_config,
    answer_model_ready, answer_infer;

/* The start of each route of an op: reads the form, the reply's style and the dialect. */
bool open_op_request(exchange *x, reply_content content, form *f, reply_style *style,
                     const struct dialect **dialect_out);

#endif
