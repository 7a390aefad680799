/* Reports each step's shape, padding, receptive field and marks, as JSON or as a table. */
#include "api/models/report.h"

#include "api/base/table.h"
#include "api/calls/padding.h"
#include "api/models/fields.h"
#include "api/models/marks.h"
#include "api/models/restate.h"
#include "api/request/json.h"

#include <math.h>

/* In bytes. */
enum { LINE_WIDTH = 96, LONGEST_NAME_IN_SENTENCE = 72, LONGEST_NAME_IN_TABLE = 30 };

static const char *const field_members[] = {"size", "stride", "offset"};

/* Adding 0 turns -0 into 0. */
static double member_of(const receptive_field *f, int member)
{
    return (member == 0 ? f->size : member == 1 ? f->stride : f->offset) + 0.0;
}

/* ---- JSON ---- */

void report_add_geometry(const evaluation *e, const step *s, cJSON *entry)
{
    const outcome *o = evaluation_outcome(e, s);
    if (o->is_unknown)
        json_add(entry, "shape", cJSON_CreateNull());
    else
        json_add_integers(entry, "shape", o->value.shape, o->value.rank);
    json_add(entry, "padding",
             o->reports_padding ? padding_to_json(o->window) : cJSON_CreateNull());
    cJSON *request = restate_to_json(e, s);
    if (request)
        json_add(entry, "call", request);
}

static cJSON *field_to_json(const outcome *o, int rank)
{
    if (!fields_are_known(o))
        return cJSON_CreateNull();
    cJSON *seen = cJSON_CreateObject();
    for (int member = 0; member < COUNT_OF(field_members); member++) {
        cJSON *axes = json_add(seen, field_members[member], cJSON_CreateArray());
        for (int i = 0; i < rank; i++)
            json_add_number(axes, NULL, SP_FLOAT64,
                            (sp_scalar){.f = member_of(&o->field[i], member)});
    }
    return seen;
}

static cJSON *marks_to_json(const evaluation *e, const step *s)
{
    cJSON *list = cJSON_CreateArray();
    for (const mark *m = marks; m < marks + MARK_COUNT; m++) {
        const char *words = marks_find(e, s, m);
        if (!words)
            continue;
        cJSON *entry = json_add(list, NULL, cJSON_CreateObject());
        json_add_string(entry, "mark", m->name);
        json_add_string(entry, "text", words);
    }
    return list;
}

cJSON *report_steps(const evaluation *e)
{
    cJSON *list = cJSON_CreateArray();
    for (const step *s = e->p->steps; s < e->p->steps + e->p->count; s++) {
        if (!s->op)
            continue;
        cJSON *entry = json_add(list, NULL, cJSON_CreateObject());
        if (s->name)
            json_add_string(entry, "name", s->name);
        json_add_string(entry, "op", s->op);
        report_add_geometry(e, s, entry);
        json_add(entry, "receptive_field", field_to_json(evaluation_outcome(e, s), e->p->rank));
        json_add(entry, "marks", marks_to_json(e, s));
        if (s->refusal)
            json_add_string(entry, "unsupported", s->refusal);
    }
    return list;
}

cJSON *report_last_padding(const evaluation *e)
{
    for (int i = e->p->count - 1; i >= 0; i--)
        if (e->outcomes[i].reports_padding && e->p->steps[i].op)
            return padding_to_json(e->outcomes[i].window);
    return NULL;
}

/* ---- Names and sentences ---- */

static bool continues_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

/* TensorFlow Lite joins the names of all the ops that it has fused, and the first is the last op's.
 */
static const char *shorten(arena *a, const char *name, int most)
{
    int size = (int)strlen(name), head = most / 3;
    if (size > most && name[0] != ';')
        size = (int)strcspn(name, ";");
    if (size <= most)
        return text_copy(a, (text){name, (size_t)size});
    int tail = size - (most - head - 2);
    while (head > 0 && continues_character(name[head]))
        head--;
    while (continues_character(name[tail]))
        tail++;
    return text_format(a, "%.*s..%.*s", head, name, size - tail, name + tail);
}

const char *report_shorten(api_job *job, const char *name)
{
    return shorten(job->arena, name, LONGEST_NAME_IN_SENTENCE);
}

const char *report_name(api_job *job, const step *s)
{
    return s->name ? report_shorten(job, s->name) : text_format(job->arena, "step %d", s->index);
}

void report_write_paragraph(writer *w, const char *indent, const char *words)
{
    size_t room = LINE_WIDTH - strlen(indent);
    while (*words) {
        size_t size = strnlen(words, room + 1);
        const char *space = size > room ? memrchr(words, ' ', size) : NULL;
        size = space ? (size_t)(space - words) : size > room ? strcspn(words, " ") : size;
        writer_printf(w, "%s%.*s\n", indent, (int)size, words);
        words += size + (words[size] == ' ');
    }
}

/* ---- The table ---- */

/* The length of the folder, such as "model/", that begins the name of every window. */
static size_t measure_common_folder(const pipeline *p)
{
    const char *first = NULL;
    size_t size = 0;
    for (const step *s = p->steps; s < p->steps + p->count; s++) {
        if (!s->op || !s->window || !s->name)
            continue;
        if (!first)
            size = strcspn(first = s->name, ";");
        while (size > 0 && (strncmp(first, s->name, size) != 0 || first[size - 1] != '/'))
            size--;
    }
    return size;
}

/* A file's table is kept narrow: it gives one number for all axes where they are equal. */
static const char *list_axes(const evaluation *e, const char *const *cells, int count)
{
    const char *list = count > 0 ? cells[0] : "";
    bool are_equal = e->p->file_field != NULL;
    for (int i = 1; i < count; i++) {
        are_equal &= strcmp(cells[i], cells[0]) == 0;
        list = text_format(e->job->arena, "%s %s", list, cells[i]);
    }
    return are_equal && count > 0 ? cells[0] : list;
}

static const char *list_pads(arena *a, const outcome *o)
{
    const char *list = "";
    for (int i = 0; o->reports_padding && i < o->window->op.rank; i++)
        list = text_format(a, "%s%s%" PRId64 ",%" PRId64, list, i ? " " : "",
                           o->window->geometry.axes[i].before, o->window->geometry.axes[i].after);
    return list;
}

static void add_fields(table *t, const evaluation *e, const outcome *o)
{
    int rank = fields_are_known(o) ? e->p->rank : 0;
    for (int member = 0; member < COUNT_OF(field_members); member++) {
        const char *cells[SP_MAX_RANK];
        for (int i = 0; i < rank; i++) {
            double number = member_of(&o->field[i], member);
            cells[i] = text_format(t->arena, "%.10g",
                                   e->p->file_field ? round(number * 100) / 100 : number);
        }
        table_add(t, list_axes(e, cells, rank));
    }
}

static const char *list_marks(const evaluation *e, const step *s, int counts[MARK_COUNT])
{
    char letters[MARK_COUNT];
    size_t count = 0;
    for (int i = 0; i < MARK_COUNT; i++) {
        if (!marks_find(e, s, &marks[i]))
            continue;
        letters[count++] = marks[i].letter;
        counts[i]++;
    }
    return text_copy(e->job->arena, (text){letters, count});
}

/* PyTorch's exporter names each module with its parents, as in "layer1/layer1.0/conv1/Conv". */
static const char *drop_repeated_folders(arena *a, const char *name)
{
    writer w = {.arena = a};
    for (text rest = text_of(name); rest.size > 0;) {
        text folder = text_split(&rest, '/');
        bool is_repeated = rest.size > folder.size && rest.data[folder.size] == '.' &&
                           memcmp(rest.data, folder.data, folder.size) == 0;
        if (!is_repeated)
            writer_printf(&w, "%.*s%s", (int)folder.size, folder.data, rest.size > 0 ? "/" : "");
    }
    return writer_join(&w).data;
}

static const char *name_row(const evaluation *e, const step *s, const char *folder)
{
    arena *a = e->job->arena;
    if (!s->name)
        return text_format(a, "%d", s->index);
    if (!e->p->file_field)
        return s->name;
    bool is_inside = text_starts(text_of(s->name), folder) && s->name[strlen(folder)];
    const char *name = s->name + (is_inside ? strlen(folder) : 0);
    return shorten(a, drop_repeated_folders(a, name), LONGEST_NAME_IN_TABLE);
}

static const char *find_folder(const evaluation *e)
{
    const step *s = e->p->steps;
    size_t size = e->p->file_field ? measure_common_folder(e->p) : 0;
    while (size > 0 && !(s->op && s->window && s->name))
        s++;
    return size > 0 ? text_copy(e->job->arena, (text){s->name, size}) : "";
}

static void write_legend(const evaluation *e, const int counts[MARK_COUNT], writer *w)
{
    const char *gap = "\n";
    for (int i = 0; i < MARK_COUNT; i++) {
        if (counts[i] == 0)
            continue;
        writer_printf(w, "%s  %c  %s\n", gap, marks[i].letter, marks[i].meaning);
        gap = "";
    }
    for (const step *s = e->p->steps; s < e->p->steps + e->p->count; s++) {
        if (!s->refusal)
            continue;
        writer_puts(w, "\n");
        report_write_paragraph(
            w, "  ",
            text_format(w->arena, "%s cannot run: %s.", report_name(e->job, s), s->refusal));
        break;
    }
}

static bool has_marks(const evaluation *e)
{
    for (const step *s = e->p->steps; s < e->p->steps + e->p->count; s++)
        for (const mark *m = marks; m < marks + MARK_COUNT && s->op; m++)
            if (marks_find(e, s, m))
                return true;
    return false;
}

void report_draw_steps(const evaluation *e, writer *w)
{
    static const char *const headings[] = {"step",  "op",     "shape", "padding",
                                           "field", "stride", "offset"};
    table t = {.arena = e->job->arena, .left_columns = 4};
    const char *folder = find_folder(e);
    int counts[MARK_COUNT] = {0};
    for (int i = 0; i < COUNT_OF(headings); i++)
        table_add(&t, headings[i]);
    table_add(&t, has_marks(e) ? "marks" : "");
    for (const step *s = e->p->steps; s < e->p->steps + e->p->count; s++) {
        const outcome *o = evaluation_outcome(e, s);
        if (!s->op)
            continue;
        table_end_row(&t);
        table_add(&t, name_row(e, s, folder));
        table_add(&t, shorten(t.arena, s->op, LONGEST_NAME_IN_TABLE));
        table_add(&t, o->is_unknown ? "?" : tensor_shape_text(e->job, &o->value));
        table_add(&t, list_pads(t.arena, o));
        add_fields(&t, e, o);
        table_add(&t, list_marks(e, s, counts));
    }
    table_write(&t, w, 2);
    write_legend(e, counts, w);
}
