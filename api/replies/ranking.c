#include "api/replies/ranking.h"

#include "api/request/json.h"

static void add_classes(const ranking *r, int64_t item, cJSON *list)
{
    const ranked_class *best = r->best + item * r->count;
    for (const ranked_class *c = best; c < best + r->count; c++) {
        cJSON *entry = json_add(list, NULL, cJSON_CreateObject());
        json_add_integer(entry, "index", c->index);
        if (c->label)
            json_add_string(entry, "label", c->label);
        json_add_number(entry, "score", SP_FLOAT32, (sp_scalar){.f = c->score});
    }
}

/* A batch of one has a list of classes, and any other a list of such lists. */
static bool write_json(api_job *job, const ranking *r, api_reply *out)
{
    writer_puts(&out->body, r->batch == 1 ? "{\"top\":" : "{\"top\":[");
    for (int64_t item = 0; item < r->batch; item++) {
        cJSON *list = cJSON_CreateArray();
        add_classes(r, item, list);
        writer_puts(&out->body, item > 0 ? "," : "");
        writer_puts(&out->body, json_print(list));
        if (!job_may_proceed(job))
            return false;
    }
    writer_puts(&out->body, r->batch == 1 ? "}\n" : "]}\n");
    return true;
}

static bool write_text(api_job *job, const ranking *r, writer *w)
{
    for (int64_t item = 0; item < r->batch; item++) {
        const ranked_class *best = r->best + item * r->count;
        writer_printf(w, "%s  %7s  %10s%s\n", item > 0 ? "\n" : "", "index", "score",
                      best->label ? "  label" : "");
        for (const ranked_class *c = best; c < best + r->count; c++)
            writer_printf(w, "  %7" PRId64 "  %#10.4g%s%s\n", c->index, c->score,
                          c->label ? "  " : "", c->label ? c->label : "");
        if (!job_may_proceed(job))
            return false;
    }
    return true;
}

bool ranking_write(api_job *job, const ranking *r, api_reply *out)
{
    return out->format == FORMAT_TEXT ? write_text(job, r, &out->body) : write_json(job, r, out);
}
