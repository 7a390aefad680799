#include "api/calls/quantization_report.h"

#include "api/request/json.h"

enum { TICKS_PER_CHANNEL = 64 };

int64_t quantization_scale_count(const call *c)
{
    const sp_quantization *q = &c->op.quantization;
    if (q->rounding == SP_ROUND_NONE || c->lacks_scales)
        return 0;
    if (q->multipliers.count == 0)
        return q->filter_scales.count;
    return q->multipliers.count > q->shifts.count ? q->multipliers.count : q->shifts.count;
}

static void add_multipliers(cJSON *report, const call *c, int64_t count)
{
    cJSON *multipliers = json_add(report, "multiplier", cJSON_CreateArray());
    cJSON *shifts = json_add(report, "shift", cJSON_CreateArray());
    for (int64_t i = 0; i < count && job_tick(c->job, TICKS_PER_CHANNEL); i++) {
        sp_multiplier m = sp_scaling_of(&c->op, i).multiplier;
        json_add_integer(multipliers, NULL, m.multiplier);
        json_add_integer(shifts, NULL, m.shift);
    }
}

static void add_scales(cJSON *report, const call *c, int64_t count)
{
    cJSON *scales = json_add(report, "scale", cJSON_CreateArray());
    for (int64_t i = 0; i < count && job_tick(c->job, TICKS_PER_CHANNEL); i++)
        json_add_number(scales, NULL, SP_FLOAT32, (sp_scalar){.f = sp_scaling_of(&c->op, i).scale});
}

cJSON *quantization_to_json(const call *c)
{
    if (!call_is_quantized(c))
        return NULL;
    sp_rounding_info rule = sp_rounding_info_of(c->op.quantization.rounding);
    sp_bounds clamp = sp_clamp_of(&c->op);
    int64_t count = quantization_scale_count(c);
    cJSON *report = cJSON_CreateObject();
    json_add_string(report, "rounding", rule.name);
    if (count > 0)
        (rule.has_multiplier ? add_multipliers : add_scales)(report, c, count);
    json_add_integer(report, "activation_min", clamp.low);
    json_add_integer(report, "activation_max", clamp.high);
    return report;
}
