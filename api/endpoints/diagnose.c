/* POST /v1/OP/diagnose */
#include "../diagnosis/diagnosis.h"
#include "../dialects/dialect.h"
#include "routes.h"

bool answer_diagnose(exchange *x, const target *t)
{
    form f;
    reply_style style;
    const dialect *chosen;
    call c;
    diagnosis d;
    if (!open_op_request(x, REPLY_REPORT, &f, &style, &chosen))
        return false;
    const field *values = form_take(&f, "candidate"), *tolerance = form_take(&f, "tolerance");
    if (!call_describe(x, t->op, chosen, &f, &c) || !diagnosis_open(&c, values, tolerance, &d))
        return false;
    exchange_time(x, &x->decode);
    if (!diagnosis_run(&d))
        return false;
    exchange_time(x, &x->compute);

    if (style.format == FORMAT_JSON)
        return reply_json(x, diagnosis_to_json(&d)) && !d.inquiry.failed;
    reply_begin(x, FORMAT_TEXT);
    diagnosis_write_text(&d, &x->response->body);
    return !d.inquiry.failed;
}
