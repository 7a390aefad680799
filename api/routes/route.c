/* What the routes about one op share. */
#include "api/routes/route.h"
#include "api/frameworks/frameworks.h"
#include "api/frameworks/tensorflow/dialect.h"
#include "api/layers/layer.h"

bool route_read_dialect(api_job *job, route_input *in, const dialect **dialect_out)
{
    const field *named = form_take(&in->fields, "op"); /* A request's file has it. */
    *dialect_out = in->layer ? in->layer->expansion.dialect : &tensorflow_dialect;
    if (named && !text_is(field_unquoted(named), in->op->name))
        return refuse_value(job, named, text_format(job->arena, "the route's %s", in->op->name));
    return dialect_read(job, form_take(&in->fields, "dialect"), dialect_out);
}

bool route_describe_call(api_job *job, route_input *in, call *c)
{
    const dialect *d;
    if (!route_read_dialect(job, in, &d))
        return false;
    return call_describe(job, in->op, d, &in->fields, c);
}
