/* What the routes about one op share. */
#include "api/routes/route.h"
#include "api/frameworks/frameworks.h"
#include "api/frameworks/tensorflow/dialect.h"
#include "api/layers/layer.h"

bool route_describe_call(api_job *job, route_input *in, call *c)
{
    const dialect *d = in->layer ? in->layer->expansion.dialect : &tensorflow_dialect;
    if (!dialect_read(job, form_take(&in->fields, "dialect"), &d))
        return false;
    return call_describe(job, in->op, d, &in->fields, c);
}
