#include "reply.h"

#include "accept.h"
#include "arguments.h"
#include "codecs/codecs.h"
#include "codecs/json.h"
#include "codecs/json_tensor.h"
#include "codecs/numbers.h"
#include "images/image.h"

#include <math.h>
#include <strings.h>

enum { DEFAULT_QUALITY = 90 };

static const char *const format_words[FORMAT_COUNT + 1] = {"json", "text", "npy", "safetensors",
                                                           "png",  "jpeg", "rgba"};
static const char *const content_types[FORMAT_COUNT + 1] = {
    "application/json",  "text/plain; charset=utf-8",
    "application/x-npy", "application/x-safetensors",
    "image/png",         "image/jpeg",
    "image/x-rgba",      "application/octet-stream"};

/* Whether the format holds every value as it is. Text abridges, and images round. */
static bool is_lossless(format f)
{
    return f != FORMAT_TEXT && !format_is_image(f);
}

/* HTTP libraries list text and images in the Accept header that they send by default. So where JSON
 * is acceptable, only another lossless format that suits the route can take its place. */
static format preferred_format(const char *accept, reply_content content)
{
    format best = FORMAT_JSON;
    if (!accept)
        return best;
    preference highest = accept_preference(accept, content_types[best]);
    bool takes_json = highest.quality > 0;
    for (format f = FORMAT_JSON + 1; f < FORMAT_COUNT; f++) {
        if (takes_json && (content == REPLY_REPORT || !is_lossless(f)))
            continue;
        preference wanted = accept_preference(accept, content_types[f]);
        bool ties = wanted.quality > 0 && !accept_prefers(highest, wanted);
        if (accept_prefers(wanted, highest) || (ties && is_lossless(f) && !is_lossless(best))) {
            best = f;
            highest = wanted;
        }
    }
    return best;
}

static bool read_image_style(exchange *x, form *f, reply_style *style)
{
    const field *normalize = form_take(f, "normalize"), *quality = form_take(f, "quality");
    int64_t percent = DEFAULT_QUALITY;
    if (!read_flag(x, normalize, &style->normalize) || !read_integer(x, quality, &percent))
        return false;
    if (style->normalize && !format_is_image(style->format))
        return refuse_value(x, normalize, "false unless the format is png, jpeg or rgba");
    if (percent < 1 || percent > 100)
        return refuse_value(x, quality, "in 1..100");
    style->quality = (int)percent;
    return true;
}

bool reply_read_style(exchange *x, form *f, reply_content content, reply_style *style_out)
{
    int chosen = (int)preferred_format(x->request->accept, content);
    *style_out = (reply_style){0};
    if (!read_word(x, form_take(f, "format"), format_words, &chosen) ||
        !read_flag(x, form_take(f, "nested"), &style_out->nested))
        return false;
    style_out->format = (format)chosen;
    if (content == REPLY_REPORT && chosen > FORMAT_TEXT)
        return fail(x, API_NOT_ACCEPTABLE, "format", "this route answers in json or text, not %s",
                    format_words[chosen]);
    return read_image_style(x, f, style_out);
}

bool reply_afford(exchange *x, const reply_style *style, const results *r)
{
    if (r->count > 1 && (style->format == FORMAT_NPY || format_is_image(style->format)))
        return fail(x, API_NOT_ACCEPTABLE, "format",
                    "%s holds one tensor, but the reply has %d; ask for safetensors or json",
                    format_words[style->format], r->count);
    if (format_is_image(style->format))
        return image_afford(x, style, r);
    double numbers = 0;
    for (int i = 0; i < r->count && style->format == FORMAT_JSON; i++)
        numbers += (double)r->tensors[i].count;
    return exchange_afford(x, numbers * WORK_PER_NUMBER_AS_TEXT);
}

static char *write_milliseconds(char *to, double seconds)
{
    return number_write(to, SP_FLOAT64, (sp_scalar){.f = fmax(round(seconds * 1e6), 1) / 1e3});
}

void reply_begin(exchange *x, format chosen)
{
    char timing[2 * NUMBER_TEXT_BYTES + 32];
    char *end = write_milliseconds(stpcpy(timing, "decode;dur="), x->decode);
    end = write_milliseconds(stpcpy(end, ", compute;dur="), x->compute);
    api_add_header(x->response, "Content-Type", content_types[chosen]);
    api_add_header(x->response, "Server-Timing", text_copy(x->arena, text_between(timing, end)));
}

bool reply_json(exchange *x, const cJSON *value)
{
    reply_begin(x, FORMAT_JSON);
    writer_puts(&x->response->body, json_print(value));
    writer_puts(&x->response->body, "\n");
    return true;
}

static void write_member(writer *w, const char *name, const cJSON *value)
{
    if (value) {
        writer_puts(w, name);
        writer_puts(w, json_print(value));
    }
}

/* Tensors' names need no escaping. */
static bool write_json(exchange *x, bool nested, const results *r)
{
    writer *w = &x->response->body;
    bool groups = r->group && r->count > 1;
    for (int i = 0; i < r->count; i++) {
        writer_puts(w, i == 0 ? "{\"" : ",\"");
        if (groups && i == 1)
            writer_printf(w, "%s\":{\"", r->group);
        writer_puts(w, r->tensors[i].name);
        writer_puts(w, "\":");
        if (!json_tensor_write(x, &r->tensors[i], nested))
            return false;
    }
    writer_puts(w, groups ? "}" : "");
    write_member(w, ",\"padding\":", r->padding);
    write_member(w, ",\"steps\":", r->steps);
    writer_puts(w, "}\n");
    return true;
}

bool reply_results(exchange *x, const reply_style *style, const results *r)
{
    reply_begin(x, style->format);
    if (style->format == FORMAT_JSON)
        return write_json(x, style->nested, r);
    if (r->padding)
        api_add_header(x->response, "Samepad-Padding", json_print(r->padding));
    if (format_is_image(style->format))
        return image_write(x, style, r);
    if (style->format == FORMAT_NPY)
        npy_write(&x->response->body, r->tensors);
    else
        safetensors_write(&x->response->body, r->tensors, r->count);
    return true;
}
