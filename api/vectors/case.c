#include "api/vectors/case.h"

#include "api/calls/compute.h"
#include "api/calls/filter_order.h"
#include "api/calls/padding.h"
#include "api/calls/quantization_report.h"
#include "api/diagnosis/diagnosis.h"
#include "api/formats/json_tensor.h"
#include "api/request/arguments.h"
#include "api/request/json.h"

#include <assert.h>

/* ---- The request ---- */

/* A flag for the bias is left out, since it may have the name of the tensor. */
static bool is_left_out(role r)
{
    static const role roles[] = {ROLE_INPUT,    ROLE_FILTER,    ROLE_POINTWISE_FILTER,
                                 ROLE_BIAS,     ROLE_FOOTPRINT, ROLE_INDICES,
                                 ROLE_HAS_BIAS, ROLE_PRECISION};
    for (int i = 0; i < COUNT_OF(roles); i++)
        if (roles[i] == r)
            return true;
    return false;
}

/* An argument such as a list of scales may have come as a file. */
static bool add_argument(api_job *job, const field *f, cJSON *request)
{
    writer w = {.arena = job->arena};
    text json = f->value;
    if (f->binary || f->members) {
        tensor t;
        if (!json_tensor_read(job, f, &t))
            return false;
        if (!tensor_load(job, &t, t.typed ? t.dtype : SP_FLOAT64))
            return false;
        if (!json_tensor_write(job, &w, &t, false))
            return false;
        json = writer_join(&w);
    }
    json_add(request, f->name, cJSON_CreateRaw(text_copy(job->arena, json)));
    return true;
}

static bool describe_request(const call *c, cJSON *request)
{
    json_add_string(request, "op", c->info->name);
    json_add_string(request, "dialect", c->dialect->name);
    for (role r = 0; r < ROLE_COUNT; r++)
        if (c->args[r] && !is_left_out(r) && !add_argument(c->job, c->args[r], request))
            return false;
    if (c->input.layout && !c->args[ROLE_DATA_FORMAT])
        json_add_string(request, "data_format", c->input.layout);
    if (sp_dtype_kind(c->op.dtype) == 'f' && c->op.precision == SP_PRECISION_EXACT)
        json_add_string(request, "precision", "exact");
    return true;
}

/* ---- The tensors ---- */

static void add_tensor(test_case *out, const char *name, const tensor *t)
{
    if (!t->name)
        return;
    assert(t->data && out->tensor_count < MOST_CASE_TENSORS);
    out->tensors[out->tensor_count] = *t;
    out->tensors[out->tensor_count].layout = NULL;
    out->tensors[out->tensor_count++].name = name;
}

static void list_tensors(const call *c, test_case *out)
{
    add_tensor(out, "input", &c->input);
    if (!c->is_flat)
        add_tensor(out, c->pointwise ? "depthwise_filter" : "filter", filter_as_sent(c));
    if (c->pointwise)
        add_tensor(out, "pointwise_filter", &c->pointwise->filter);
    add_tensor(out, "bias", &last_stage(c)->bias);
    add_tensor(out, "footprint", &c->footprint);
    add_tensor(out, "indices", &c->places);
    out->operand_count = out->tensor_count;
    add_tensor(out, "output", &c->output);
    if (c->returns_indices)
        add_tensor(out, "indices", &c->indices);
}

/* ---- The case ---- */

static bool check_call(const call *c)
{
    if (c->args[ROLE_PRECISION] && c->op.precision != SP_PRECISION_EXACT)
        return refuse_value(c->job, c->args[ROLE_PRECISION],
                            "exact, so that every machine writes the same suite; for a short "
                            "float, set dtype");
    if (c->op.footprint)
        return FAIL(c->job, SP_VALUE_ERROR, c->filter.name,
                    "a named %s of integers has no values to write; give it as footprint",
                    c->filter.name);
    if (c->output.count == 0)
        return FAIL(c->job, SP_VALUE_ERROR, c->input.name, "a case needs a batch of at least 1");
    return true;
}

bool case_from_call(call *c, test_case *out)
{
    return case_from_call_at(c, SP_PRECISION_EXACT, out);
}

bool case_from_call_at(call *c, sp_precision precision, test_case *out)
{
    if (!check_call(c))
        return false;
    c->op.precision = precision;
    if (c->pointwise)
        c->pointwise->op.precision = precision;
    if (!call_plan(c) || !call_run(c))
        return false;
    *out = (test_case){.op = c->info->name,
                       .request = cJSON_CreateObject(),
                       .reply = cJSON_CreateObject(),
                       .call = c};
    if (!read_string(c->job, c->args[ROLE_NAME], &out->label))
        return false;
    list_tensors(c, out);
    json_add(out->reply, "padding", padding_to_json(c));
    if (call_is_quantized(c))
        json_add(out->reply, "quantization", quantization_to_json(c));
    return describe_request(c, out->request) && diagnosis_find_tolerance(c, &out->tolerance);
}
