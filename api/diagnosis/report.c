/* A diagnosis as a reply, in JSON or in text. */
#include "api/diagnosis/diagnosis.h"

#include "api/calls/padding.h"
#include "api/diagnosis/error_map.h"
#include "api/request/json.h"

enum { MOST_RUNS = 1024 };

/* The last range that there is room for reaches to the last wrong index. */
static void add_runs(const diagnosis *d, int axis, cJSON *runs)
{
    int64_t run[2] = {0, -1};
    for (int count = 1; comparison_next_run(&d->truth, &d->found, axis, run[1] + 1, run); count++) {
        const bool *wrong = d->found.wrong_at[axis];
        if (count == MOST_RUNS)
            run[1] = (const bool *)memrchr(wrong, true, (size_t)d->truth.output.size[axis]) - wrong;
        json_add_integers(runs, NULL, run, 2);
    }
}

static cJSON *where_to_json(const diagnosis *d)
{
    cJSON *where = cJSON_CreateArray();
    int spatial = AXIS_SPATIAL;
    for (const char *letter = d->inquiry.call->output.layout; *letter; letter++) {
        int axis = *letter == 'N' ? AXIS_IMAGE : *letter == 'C' ? AXIS_CHANNEL : spatial++;
        add_runs(d, axis, json_add(where, NULL, cJSON_CreateArray()));
    }
    return where;
}

static void add_exact(cJSON *parent, const char *name, sp_dtype dtype, exact value)
{
    json_add_number(parent, name, dtype, exact_to_scalar(dtype, value));
}

static cJSON *example_to_json(const diagnosis *d, const example *e)
{
    const tensor *ours = &d->inquiry.call->output;
    cJSON *object = cJSON_CreateObject();
    int64_t index[TENSOR_MAX_RANK];
    tensor_locate(ours, grid_offset(&d->truth.output, &e->cell), index);
    json_add_integers(object, "index", index, ours->rank);
    add_exact(object, "expected", ours->dtype, e->ruling.expected.value);
    add_exact(object, "got", d->inquiry.theirs.values.dtype, e->ruling.got);
    return object;
}

static void add_errors(const diagnosis *d, cJSON *reply)
{
    if (d->found.paired == 0 && !d->found.matches) {
        json_add(reply, "tolerance", cJSON_CreateNull());
        json_add(reply, "largest_error", cJSON_CreateNull());
        return;
    }
    add_exact(reply, "tolerance", SP_FLOAT64, d->found.worst.ruling.allowed);
    add_exact(reply, "largest_error", SP_FLOAT64, d->found.worst.ruling.error);
}

static cJSON *padding_of(const call *c, const hypothesis *h)
{
    call guessed = *c;
    guessed.op = hypothesis_op(c, h);
    guessed.mode = padding_mode_words[guessed.op.pad_mode];
    sp_resolve(&guessed.op, &guessed.geometry, NULL);
    return padding_to_json(&guessed);
}

cJSON *diagnosis_to_json(const diagnosis *d)
{
    const call *c = d->inquiry.call;
    const explanations *explained = &d->explained;
    cJSON *reply = cJSON_CreateObject();
    json_add(reply, "matches", cJSON_CreateBool(d->found.matches));
    json_add_string(reply, "summary", diagnosis_summary(d));
    json_add(reply, "causes",
             explained->count ? causes_to_json(c, explained->list) : cJSON_CreateArray());
    cJSON *alternatives = json_add(reply, "alternatives", cJSON_CreateArray());
    for (int i = 1; i < explained->count; i++)
        json_add(alternatives, NULL, causes_to_json(c, &explained->list[i]));
    add_errors(d, reply);
    json_add_integer(reply, "mismatches", d->found.mismatches);
    json_add_integer(reply, "on_border", d->found.on_border);
    json_add_integer(reply, "inside", d->found.wrong - d->found.on_border);
    json_add(reply, "where", where_to_json(d));
    json_add(reply, "first_mismatch",
             d->found.wrong ? example_to_json(d, &d->found.first) : cJSON_CreateNull());
    json_add_integers(reply, "shape", c->output.shape, c->output.rank);
    json_add(reply, "padding", padding_to_json(c));
    if (explained->count > 0)
        json_add(reply, "candidate_padding", padding_of(c, explained->list));
    return reply;
}

cJSON *diagnosis_map_to_json(const diagnosis *d)
{
    error_map map;
    if (!error_map_make(&d->truth, &d->found, &map))
        return NULL;
    int blocks = (int)(map.shape[0] * map.shape[1]);
    cJSON *object = cJSON_CreateObject();
    json_add_integers(object, "shape", map.shape, 2);
    json_add_integers(object, "block", map.block, 2);
    json_add_integers(object, "wrong", map.wrong, blocks);
    cJSON *errors = json_add(object, "largest_error", cJSON_CreateArray());
    for (int i = 0; i < blocks; i++)
        json_add_number(errors, NULL, SP_FLOAT64, (sp_scalar){.f = map.largest[i]});
    cJSON *cells = json_add(object, "cells", cJSON_CreateArray());
    for (int i = 0; i < map.example_count; i++)
        json_add(cells, NULL, example_to_json(d, &map.examples[i]));
    return object;
}

/* A sentence to a line. */
static void write_sentences(writer *w, const char *indent, const char *sentences)
{
    for (const char *end; (end = strstr(sentences, ". ")); sentences = end + 2)
        writer_printf(w, "%s%.*s.\n", indent, (int)(end - sentences), sentences);
    writer_printf(w, "%s%s\n", indent, sentences);
}

void diagnosis_write_text(const diagnosis *d, writer *w)
{
    write_sentences(w, "", diagnosis_summary(d));
    for (int i = 0; i < d->explained.count; i++) {
        const cJSON *causes = causes_to_json(d->inquiry.call, &d->explained.list[i]), *entry;
        if (w->arena->state != ARENA_OK)
            return;
        writer_puts(w, i > 0 ? "\nOr else:\n" : "");
        cJSON_ArrayForEach (entry, causes) {
            writer_printf(w, "\n%s:\n", cJSON_GetObjectItem(entry, "cause")->valuestring);
            write_sentences(w, "  ", cJSON_GetObjectItem(entry, "text")->valuestring);
        }
    }
}
