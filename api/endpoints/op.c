/* POST /v1/OP and /v1/OP/padding */
#include "../codecs/drawing.h"
#include "../dialects/dialect.h"
#include "../images/image.h"
#include "../padding.h"
#include "routes.h"

bool open_op_request(exchange *x, reply_content content, form *f, reply_style *style,
                     const dialect **dialect_out)
{
    *dialect_out = &tensorflow_dialect;
    return form_read(x, f) && reply_read_style(x, f, content, style) &&
           dialect_read(x, form_take(f, "dialect"), dialect_out);
}

static bool answer(exchange *x, const op_info *info, bool computes)
{
    form f;
    reply_style style;
    const dialect *d;
    call c;
    if (!open_op_request(x, computes ? REPLY_TENSORS : REPLY_REPORT, &f, &style, &d) ||
        !call_describe(x, info, d, &f, &c))
        return false;
    if (computes && style.format != FORMAT_TEXT)
        call_work_on_pixels(&c, format_is_image(style.format),
                            image_takes_bytes(&style, c.input.picture));
    receptive_field seen[SP_MAX_RANK];
    for (int i = 0; i < c.op.rank; i++)
        seen[i] = receptive_field_through(RECEPTIVE_FIELD_OF_INPUT, &c.op, &c.geometry, i);
    tensor tensors[] = {c.output, c.indices};
    results r = {.tensors = tensors,
                 .count = c.returns_indices ? 2 : 1,
                 .source = c.input.picture,
                 .fields = seen};
    if (computes && (!call_plan(&c) || !reply_afford(x, &style, &r) || !call_run(&c)))
        return false;
    exchange_time(x, &x->decode);

    if (style.format != FORMAT_TEXT) {
        tensors[0] = c.output;
        tensors[1] = c.indices;
        r.padding = padding_to_json(&c);
        return reply_results(x, &style, &r);
    }
    reply_begin(x, FORMAT_TEXT);
    draw_call(&c);
    return true;
}

bool answer_op(exchange *x, const target *t)
{
    return answer(x, t->op, true);
}

bool answer_padding(exchange *x, const target *t)
{
    return answer(x, t->op, false);
}
