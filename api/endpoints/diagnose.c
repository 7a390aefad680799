/* POST /v1/OP/diagnose */
#include "../codecs/json.h"
#include "../codecs/numbers.h"
#include "../diagnosis/hypothesis.h"
#include "../dialects/dialect.h"
#include "../padding.h"
#include "routes.h"

typedef struct diagnosis {
    call call;
    candidate theirs;
    comparison found;
    bool matches;
    hypothesis best;
} diagnosis;

static int64_t count_wrong(const comparison *found)
{
    return found->on_border + found->inside;
}

static const char *summarise(const diagnosis *d)
{
    const call *c = &d->call;
    const comparison *found = &d->found;
    const tensor *theirs = &d->theirs.values;
    writer w = {.arena = c->x->arena};
    if (d->matches)
        return text_format(w.arena, "Your output matches %s's.", c->dialect->title);
    if (found->same_shape)
        writer_printf(&w, "%" PRId64 " of %" PRId64 " cells differ from %s's, %s.",
                      count_wrong(found), c->output.count, c->dialect->title,
                      !found->inside      ? "all on the border"
                      : !found->on_border ? "none on the border"
                                          : "on the border and inside");
    else
        writer_printf(&w, "Your output has shape %s, and %s's has %s.",
                      tensor_shape_text(c->x, theirs), c->dialect->title,
                      tensor_shape_text(c->x, &c->output));
    if (found->first >= 0)
        writer_printf(&w, " The first wrong cell is %s: expected %s, got %s.",
                      tensor_index_text(c->x, &c->output, found->first),
                      number_text(w.arena, c->output.dtype, tensor_at(&c->output, found->first)),
                      number_text(w.arena, theirs->dtype, tensor_at(theirs, found->first_theirs)));
    if (!d->best.causes)
        writer_puts(&w, " No change of one or two conventions reproduces it.");
    if (!d->best.causes && found->same_shape)
        writer_printf(&w, " The largest error is %.3g; if that is only rounding, set tolerance.",
                      found->largest_error);
    return writer_join(&w).data;
}

static cJSON *first_mismatch(const diagnosis *d)
{
    const tensor *ours = &d->call.output, *theirs = &d->theirs.values;
    if (d->found.first < 0)
        return cJSON_CreateNull();
    cJSON *first = cJSON_CreateObject();
    int64_t index[TENSOR_MAX_RANK];
    tensor_locate(ours, d->found.first, index);
    json_add_integers(first, "index", index, ours->rank);
    json_add_number(first, "expected", ours->dtype, tensor_at(ours, d->found.first));
    json_add_number(first, "got", theirs->dtype, tensor_at(theirs, d->found.first_theirs));
    return first;
}

static cJSON *to_json(const diagnosis *d)
{
    cJSON *reply = cJSON_CreateObject();
    json_add(reply, "matches", cJSON_CreateBool(d->matches));
    json_add_string(reply, "summary", summarise(d));
    json_add(reply, "causes", verdict_to_json(&d->call, &d->best));
    json_add_integer(reply, "mismatches", count_wrong(&d->found) + d->found.unpaired);
    json_add_integer(reply, "on_border", d->found.on_border);
    json_add_integer(reply, "inside", d->found.inside);
    json_add(reply, "first_mismatch", first_mismatch(d));
    json_add_integers(reply, "shape", d->call.output.shape, d->call.output.rank);
    json_add(reply, "padding", padding_to_json(&d->call));
    if (d->best.causes) {
        call guessed = d->call;
        guessed.op = d->best.op;
        guessed.mode = padding_mode_words[guessed.op.pad_mode];
        sp_resolve(&guessed.op, &guessed.geometry, NULL);
        json_add(reply, "candidate_padding", padding_to_json(&guessed));
    }
    return reply;
}

/* A sentence to a line. */
static void write_sentences(writer *w, const char *indent, const char *sentences)
{
    for (const char *end; (end = strstr(sentences, ". ")); sentences = end + 2)
        writer_printf(w, "%s%.*s.\n", indent, (int)(end - sentences), sentences);
    writer_printf(w, "%s%s\n", indent, sentences);
}

static void write_text(const diagnosis *d)
{
    writer *w = &d->call.x->response->body;
    const cJSON *causes = verdict_to_json(&d->call, &d->best), *entry;
    write_sentences(w, "", summarise(d));
    cJSON_ArrayForEach (entry, causes) {
        if (w->arena->state != ARENA_FINE)
            return;
        writer_printf(w, "\n%s:\n", cJSON_GetObjectItem(entry, "cause")->valuestring);
        write_sentences(w, "  ", cJSON_GetObjectItem(entry, "text")->valuestring);
    }
}

bool answer_diagnose(exchange *x, const target *t)
{
    form f;
    reply_style style;
    const dialect *chosen;
    diagnosis d = {0};
    call *c = &d.call;
    if (!open_op_request(x, REPLY_REPORT, &f, &style, &chosen))
        return false;
    const field *values = form_take(&f, "candidate"), *tolerance = form_take(&f, "tolerance");
    if (!call_describe(x, t->op, chosen, &f, c) || !call_plan(c) || !call_run(c) ||
        !candidate_read(c, values, tolerance, &d.theirs))
        return false;
    exchange_time(x, &x->decode);

    d.found = candidate_compare(c, &d.theirs);
    d.matches = d.found.same_shape && count_wrong(&d.found) == 0;
    if (!d.matches && !search_causes(c, &d.theirs, &d.found, &d.best))
        return false;
    exchange_time(x, &x->compute);
    if (style.format == FORMAT_JSON)
        return reply_json(x, to_json(&d));
    reply_begin(x, FORMAT_TEXT);
    write_text(&d);
    return true;
}
