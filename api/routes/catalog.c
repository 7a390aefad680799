/* GET /v1/ops and /openapi.json */
#include "api/base/assets.h"
#include "api/calls/dialect.h"
#include "api/frameworks/frameworks.h"
#include "api/request/json.h"
#include "api/routes/route.h"

static void add_arguments(cJSON *list, const dialect *d, const op_info *info,
                          const parameter *table)
{
    for (const parameter *p = table; p->name; p++)
        if (p->families & info->family && p->name == dialect_argument_name(d, info, p->role))
            json_add_string(list, NULL, p->name);
}

bool answer_ops(api_job *job, route_input *in, api_reply *out)
{
    (void)job, (void)in;
    cJSON *reply = cJSON_CreateObject();
    json_add_string(reply, "version", SP_VERSION);
    json_add_string(reply, "isa", sp_isa_name(sp_default_isa()));
    cJSON *by_dialect = json_add(reply, "dialects", cJSON_CreateObject());
    for (int i = 0; i < DIALECT_COUNT; i++) {
        const dialect *d = dialects[i];
        cJSON *by_op = json_add(by_dialect, d->name, cJSON_CreateObject());
        for (const op_info *info = ops; info->name; info++) {
            if (!dialect_has(d, info))
                continue;
            cJSON *list = json_add(by_op, info->name, cJSON_CreateArray());
            add_arguments(list, d, info, common_parameters);
            add_arguments(list, d, info, d->parameters);
        }
    }
    return reply_json(reply, out);
}

bool answer_openapi(api_job *job, route_input *in, api_reply *out)
{
    (void)job, (void)in;
    const asset *file = asset_find("api/routes/openapi.json");
    writer_borrow(&out->body, (text){file->data, file->size});
    return true;
}
