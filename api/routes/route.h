/* What every route takes and gives. A route reads fields and writes a reply, and knows nothing of
 * how they travel. */
#ifndef API_ROUTES_ROUTE_H
#define API_ROUTES_ROUTE_H

#include "api/calls/call.h"
#include "api/models/models.h"
#include "api/replies/reply.h"

typedef struct route_input {
    const op_info *op;   /* if the route is about an op */
    bool takes_layer;    /* if the field `layer` names the op */
    struct layer *layer; /* that field, once it is read */
    const model *model;  /* if it is about a stored model */
    const model *models; /* all of them */
    form fields;         /* without those that make up the style */
    reply_style style;
    /* The inference protocol has a body of its own in place of fields; see inference_read(). */
    text body;
    const char *json_length;
} route_input;

/* `out` comes empty, in the style's format. */
typedef bool route_function(api_job *job, route_input *in, api_reply *out);

route_function answer_op, answer_padding, answer_explain, answer_translate, answer_diagnose;
route_function answer_vectors;
route_function answer_pipeline, answer_pipeline_padding; /* of the stored model, if there is one */
route_function answer_pipeline_diagnose, answer_pipeline_vectors; /* likewise */
route_function answer_ops, answer_layers, answer_layer_arguments, answer_models, answer_openapi;
route_function answer_server_metadata, answer_repository, answer_model_metadata,
    answer_model_config, answer_model_ready, answer_infer;

/* Takes the fields that say which op of which dialect the request is about. */
bool route_read_dialect(api_job *job, route_input *in, const dialect **dialect_out);

/* Describes the call that the fields hold. The route must have taken its own fields out. */
bool route_describe_call(api_job *job, route_input *in, call *c);

#endif
