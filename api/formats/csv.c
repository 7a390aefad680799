/* Reads a text table in two passes of one walk. The first checks the cells, measures the shape and
 * looks for signs of a second reading. The second, once the type is known, stores the values. */
#include "api/formats/csv.h"

#include "api/formats/csv_cell.h"
#include "api/formats/csv_doubts.h"
#include "api/formats/short_decimal.h"
#include "api/request/scan.h"

enum { TICKS_PER_CELL = 16, CELLS_PER_RUN = 4096, WORK_PER_BYTE = 100 };

typedef struct walk {
    api_job *job;
    const csv_style *style;
    const tensor *t;
    void *data; /* NULL in the first pass */
    const char *at, *end;
    int64_t line, count;
    bool is_integer;  /* whether the tensor's type is an integer type */
    uint64_t most[2]; /* the magnitudes of that type's highest and lowest values */

    /* Level 0 counts the cells of a row, level 1 the rows of a plane, and so on. */
    int64_t sizes[TENSOR_MAX_RANK];   /* of the first group that ended at each level, or 0 */
    int64_t current[TENSOR_MAX_RANK]; /* of the group that is being read */
    const char *unevenness;           /* describes the first group of another size, if any */

    csv_survey seen;
} walk;

/* ---- Cells ---- */

static inline bool ends_cell(const walk *w, const char *at)
{
    if (at == w->end || is_space(*at) || *at == ';')
        return true;
    return *at == ',' && (w->style->separator == ',' || at + 1 == w->end || !is_digit(at[1]));
}

static text cut_cell(const walk *w, const char *start)
{
    const char *at = start;
    for (bool quoted = false; at < w->end && at - start <= LONGEST_CELL; at++) {
        if (quoted ? *at == w->style->newline : ends_cell(w, at))
            break;
        quoted ^= *at == '"';
    }
    return text_between(start, at);
}

static void note_first(const walk *w, csv_place *first, text cell)
{
    if (!first->cell.data)
        *first = (csv_place){cell, w->line};
}

/* Keeps what csv_check_marks() needs to know of a cell. */
static void note_marks(walk *w, text cell)
{
    bool has_comma = memchr(cell.data, ',', cell.size),
         has_point = memchr(cell.data, '.', cell.size);
    if (has_comma)
        note_first(w, &w->seen.comma, cell);
    if (has_point && w->style->separator == ';')
        note_first(w, &w->seen.point, cell);
    if (has_comma || has_point)
        w->seen.has_fraction |= !cell_may_be_grouped(cell);
    else
        w->seen.has_unmarked = true;
}

/* Reads the cell at `start`, which is not simply a number as JSON has it. */
static number_status read_unusual_cell(walk *w, const char *start, sp_scalar *value_out)
{
    text whole = cut_cell(w, start), cell = cell_unquoted(whole);
    w->at = text_end(whole);
    note_marks(w, cell);
    bool follows_comma = w->style->separator == ',' && w->current[0] > 0 && start[-1] == ',';
    if (follows_comma && whole.size >= 2 && start[0] == '0' && is_digit(start[1]))
        note_first(w, &w->seen.leading_zero, cell);
    if (whole.size > LONGEST_CELL)
        return NUMBER_NONE;
    return cell_read(cell, w->t->dtype, value_out);
}

static bool refuse_number(const walk *w, text cell, number_status status)
{
    csv_place p = {cell, w->line};
    if (status == NUMBER_NONE)
        return csv_refuse_cell(&w->seen, API_BAD_REQUEST, p, "which is not a number");
    if (status == NUMBER_ROUNDED)
        return csv_refuse_cell(&w->seen, SP_VALUE_ERROR, p,
                               "which the default type float32 would round; state a dtype");
    return csv_refuse_cell(
        &w->seen, SP_VALUE_ERROR, p,
        text_format(w->job->arena, "which %s cannot hold", sp_dtype_name(w->t->dtype)));
}

static bool read_cell(walk *w)
{
    const char *start = w->at;
    sp_scalar value;
    number_status status = number_read(&w->at, w->end, w->t->dtype, &value);
    if (status == NUMBER_NONE || !ends_cell(w, w->at))
        status = read_unusual_cell(w, start, &value);
    else if (w->style->separator == ';' && !w->seen.has_fraction)
        note_marks(w, text_between(start, w->at));
    text cell = text_between(start, w->at);
    if (status != NUMBER_OK && (status != NUMBER_ROUNDED || w->t->defaulted))
        return refuse_number(w, cell, status);
    if (w->data)
        sp_store(w->t->dtype, w->data, w->count, value);
    w->seen.has_minus_zero |= w->current[0] == 0 && text_is(cell, "-0");
    w->current[0]++;
    w->count++;
    return job_tick(w->job, TICKS_PER_CELL + (int64_t)cell.size);
}

/* Reads the cells that are short decimals with one separator after each, and stops at any other,
 * and before the last of a row. It leaves to read_cell() whatever csv_check_marks() must know of.
 */
static void read_short_decimals(walk *w)
{
    const char separator = w->style->separator,
               mark = w->seen.comma.cell.data && separator != ',' ? ',' : '.';
    const sp_dtype dtype = w->t->dtype;
    const bool is_integer = w->is_integer;
    if (!is_integer && dtype != SP_FLOAT32 && dtype != SP_FLOAT64)
        return;
    const bool notes_marks = (separator == ';' || mark == ',') && !w->seen.has_fraction;
    const char *at = w->at;
    int64_t count = w->count;
    while (w->end - at > SHORT_DECIMAL_REACH && count - w->count < CELLS_PER_RUN) {
        short_decimal d;
        sp_scalar value;
        const char *end = short_decimal_scan(at + (*at == ' '), mark, &d);
        if (!end || *end != separator || (notes_marks && (d.places > 0 || !w->seen.has_unmarked)))
            break;
        value.u = d.negative ? -d.digits : d.digits;
        if (is_integer ? d.places > 0 || d.digits > w->most[d.negative]
                       : w->data && !short_decimal_value(d, dtype, &value))
            break;
        if (w->data && dtype == SP_FLOAT32)
            ((float *)w->data)[count] = (float)value.f;
        else if (w->data)
            sp_store(dtype, w->data, count, value);
        count++;
        at = end + 1;
    }
    job_tick(w->job, at - w->at);
    w->current[0] += count - w->count;
    w->count = count;
    w->at = at;
}

/* ---- Rows ---- */

/* Skips spaces, and tabs too if `skips_tabs`. */
static inline void skip_blanks(walk *w, bool skips_tabs)
{
    for (; w->at < w->end && is_space(*w->at) && *w->at != w->style->newline; w->at++)
        if ((*w->at == '\t' && !skips_tabs) || !job_tick(w->job, 1))
            return;
}

static inline bool is_separator(char c)
{
    return c == ',' || c == ';' || c == '\t';
}

/* Whether a line's end or a comment comes next. */
static inline bool at_row_end(const walk *w)
{
    if (w->at == w->end || *w->at == w->style->newline)
        return true;
    return *w->at == '#' && !cell_is_error(text_between(w->at, w->end));
}

/* Skips the separators that trail a row. Fails if a cell follows them. */
static bool skip_trailing_separators(walk *w, bool follows_separator)
{
    char first = *w->at;
    while (w->at < w->end && is_separator(*w->at) && job_tick(w->job, 1)) {
        w->at++;
        skip_blanks(w, true);
    }
    if (at_row_end(w))
        return true;
    const char *name = w->t->name;
    if (follows_separator || w->current[0] == 0)
        return FAIL(w->job, API_BAD_REQUEST, name,
                    "line %" PRId64 " of %s has an empty cell in column %" PRId64
                    "; give every cell a number, or nan",
                    w->line, name, w->current[0] + 1);
    return FAIL(w->job, API_BAD_REQUEST, name,
                "line %" PRId64 " of %s has %s after column %" PRId64
                ", which is not its usual separator; use one kind, and a line for each row",
                w->line, name,
                first == ','    ? "a comma"
                : first == ';'  ? "a semicolon"
                : first == '\t' ? "a tab"
                                : "only a space",
                w->current[0]);
}

/* Reads the cells of one line, and stops at its end or at a comment. */
static bool read_row(walk *w)
{
    char separator = w->style->separator;
    bool skips_tabs = separator != '\t';
    while (!at_row_end(w)) {
        if (is_separator(*w->at))
            return skip_trailing_separators(w, separator != ' ');
        if (!read_cell(w))
            return false;
        skip_blanks(w, skips_tabs);
        if (at_row_end(w))
            break;
        if (separator != ' ' && *w->at != separator)
            return skip_trailing_separators(w, false);
        w->at += separator != ' ';
        read_short_decimals(w);
        skip_blanks(w, skips_tabs);
    }
    return true;
}

/* Ends the group at `level`, which then counts as one member of the level above. */
static void end_group(walk *w, int level, int64_t last_line)
{
    static const char *const words[][2] = {
        {"rows differ in length", "row"},
        {"blank lines make planes of different heights", "plane"},
        {"blank lines make blocks of different sizes", "block"}};
    int64_t size = w->current[level], *usual = &w->sizes[level];
    if (*usual == 0)
        *usual = size;
    if (*usual != size && !w->unevenness) {
        const char *const *word = words[level < 2 ? level : 2];
        w->unevenness = text_format(w->job->arena,
                                    "%s, %" PRId64 " for the first and %" PRId64
                                    " for the %s that ends on line %" PRId64,
                                    word[0], *usual, size, word[1], last_line);
    }
    w->current[level] = 0;
    if (level + 1 < TENSOR_MAX_RANK)
        w->current[level + 1]++;
}

/* Each blank line between two rows ends one more level. A label ends a plane. */
static bool read_rows(walk *w)
{
    int64_t blank_lines = 0, last_row = 0;
    bool labelled = false;
    for (; w->at < w->end; w->line++) {
        skip_blanks(w, true);
        text rest = text_between(w->at, w->end);
        bool is_comment = text_starts(rest, "#") && at_row_end(w);
        bool is_label =
            rest.size > 0 && *w->at >= 'A' && csv_is_label(csv_take_line(w->job, w->style, &rest));
        if (!is_label && !read_row(w))
            return false;
        if (w->current[0] > 0) {
            int64_t levels = blank_lines > 0 ? blank_lines : labelled;
            for (int level = 1; level <= levels && level < TENSOR_MAX_RANK - 1; level++)
                end_group(w, level, last_row);
            end_group(w, 0, w->line);
            last_row = w->line;
            blank_lines = 0;
            labelled = false;
        } else {
            labelled |= is_label;
            blank_lines += !is_label && !is_comment;
        }
        const char *newline =
            w->at < w->end && *w->at == w->style->newline
                ? w->at
                : scan_for(w->job, text_between(w->at, w->end), (text){&w->style->newline, 1});
        w->at = newline ? newline + 1 : w->end;
        if (!job_tick(w->job, TICKS_PER_CELL))
            return false;
    }
    for (int level = 1; level < TENSOR_MAX_RANK; level++)
        end_group(w, level, last_row);
    return true;
}

static bool walk_table(api_job *job, const csv_style *style, const tensor *t, void *data, walk *w)
{
    *w = (walk){job, style, t, data, style->rows.data, text_end(style->rows), style->first_line};
    w->seen = (csv_survey){job, t->name, style};
    w->is_integer = sp_dtype_kind(t->dtype) != 'f';
    w->most[0] = sp_dtype_highest(t->dtype).u;
    w->most[1] = -sp_dtype_lowest(t->dtype).u;
    if (!job_charge_work(job, (double)style->rows.size * WORK_PER_BYTE))
        return false;
    return read_rows(w) && !job->stopped;
}

/* ---- The tensor ---- */

static bool fill(api_job *job, tensor *t)
{
    walk w;
    void *data = tensor_allocate(job, t);
    if (!data)
        return false;
    return walk_table(job, t->reader, t, data, &w);
}

static void set_shape(tensor *t, const walk *w)
{
    t->rank = 0;
    for (int level = TENSOR_MAX_RANK - 1; level >= 0 && !w->unevenness; level--)
        if (w->sizes[level] > 1)
            t->shape[t->rank++] = w->sizes[level];
    if (t->rank == 0)
        t->shape[t->rank++] = w->count;
    t->count = w->count;
    t->shaped_by_lines = true;
}

bool csv_read(api_job *job, tensor *t, text file, decimal_mark stated, int64_t expected_count)
{
    csv_style *style;
    walk w;
    if (!ALLOCATE(job, style, 1))
        return false;
    if (!csv_style_find(job, t->name, text_without_bom(file), stated, style))
        return false;
    if (!t->typed)
        t->dtype = SP_FLOAT64;
    if (!walk_table(job, style, t, NULL, &w))
        return false;
    w.seen.count = w.count;
    w.seen.columns = w.sizes[0];
    if (!csv_check_marks(&w.seen))
        return false;
    bool is_expected = w.count == expected_count;
    if (w.unevenness && !is_expected)
        return FAIL(job, SP_VALUE_ERROR, t->name,
                    "%s is ragged: %s; to read its %" PRId64
                    " numbers in order, give them a shape with %s.shape",
                    t->name, w.unevenness, w.count, t->name);
    if (!is_expected && !csv_check_names(&w.seen))
        return false;
    set_shape(t, &w);
    t->reader = style;
    t->fill = fill;
    return true;
}
