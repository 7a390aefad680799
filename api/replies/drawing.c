/* Draws tensors, padded inputs and tables of padding as plain text. */
#include "api/replies/drawing.h"

#include "api/base/numbers.h"
#include "api/base/table.h"
#include "api/calls/dialect.h"
#include "api/calls/padding.h"
#include "api/calls/quantization_report.h"

enum { LINE_WIDTH = 100, MOST_ROWS = 32, MOST_COLUMNS = 32, MOST_GRIDS = 8 };

typedef struct grid {
    api_job *job;
    int64_t rows, columns;
    const char *(*cell)(const struct grid *g, int64_t row, int64_t column);
    const void *subject;
    int64_t first, row_step, column_step; /* in the tensor that is drawn */
} grid;

/* The position after `at`, when at most `most` of `total` are shown and the middle is left out. */
static int64_t next_shown(int64_t at, int64_t total, int64_t most)
{
    return total > most && at + 1 == most / 2 ? total - most / 2 : at + 1;
}

static table lay_out(const grid *g, int64_t most_columns)
{
    table t = {.arena = g->job->arena};
    for (int64_t row = 0, below; row < g->rows; row = below) {
        below = next_shown(row, g->rows, MOST_ROWS);
        for (int gap = 0; gap <= (below > row + 1); gap++) {
            for (int64_t column = 0, right; column < g->columns; column = right) {
                right = next_shown(column, g->columns, most_columns);
                table_add(&t, gap ? ": " : g->cell(g, row, column));
                if (right > column + 1)
                    table_add(&t, "... ");
            }
            table_end_row(&t);
        }
    }
    return t;
}

static void draw_grid(const grid *g, writer *w)
{
    table t = lay_out(g, MOST_COLUMNS);
    int widest = 1, total = 0;
    for (int i = 0; i < TABLE_MOST_COLUMNS; i++) {
        widest = t.widths[i] > widest ? t.widths[i] : widest;
        total += t.widths[i] + (t.widths[i] > 0);
    }
    if (total > LINE_WIDTH)
        t = lay_out(g, LINE_WIDTH / (widest + 1) - 1);
    table_write(&t, w, 1);
}

/* ---- Tensors ---- */

static const char *value_text(api_job *job, const tensor *t, int64_t index)
{
    return number_text(job->arena, t->dtype, tensor_at(t, index));
}

static const char *tensor_cell(const grid *g, int64_t row, int64_t column)
{
    int64_t index = g->first + row * g->row_step + column * g->column_step;
    return text_format(g->job->arena, "%s ", value_text(g->job, g->subject, index));
}

/* A grid's rows and columns are the tensor's H and W, or else its last two axes. */
static char axis_letter(const tensor *t, int axis)
{
    if (t->layout)
        return t->layout[axis];
    return (char)(axis == t->rank - 1 ? 'W' : axis == t->rank - 2 ? 'H' : '?');
}

/* Places the grid on the tensor, and returns a title such as "image 0, channel 2". */
static const char *place_grid(grid *g, const tensor *t, int64_t number)
{
    const char *title = "";
    int64_t step = 1;
    for (int axis = t->rank - 1; axis >= 0; step *= t->shape[axis--]) {
        char letter = axis_letter(t, axis);
        int64_t size = t->shape[axis];
        if (letter == 'W') {
            g->columns = size;
            g->column_step = step;
        } else if (letter == 'H') {
            g->rows = size;
            g->row_step = step;
        } else if (size > 1) {
            const char *name = letter == 'N'   ? "image"
                               : letter == 'C' ? "channel"
                               : letter == 'D' ? "depth"
                                               : "index";
            title = text_format(g->job->arena, "%s %" PRId64 "%s%s", name, number % size,
                                title[0] ? ", " : "", title);
            g->first += number % size * step;
            number /= size;
        }
    }
    return title;
}

void draw_tensor(api_job *job, const tensor *t, writer *w)
{
    writer_printf(w, "\n%s: %s %s%s%s\n", t->name, sp_dtype_name(t->dtype),
                  tensor_shape_text(job, t), t->layout ? " " : "", t->layout ? t->layout : "");
    for (int64_t number = 0, cells = 0; t->data && cells < t->count; number++) {
        grid g = {.job = job, .rows = 1, .columns = 1, .cell = tensor_cell, .subject = t};
        const char *title = place_grid(&g, t, number);
        if (number == MOST_GRIDS) {
            writer_printf(w, "\n  and %" PRId64 " more grids; the other formats hold every value\n",
                          (t->count - cells) / (g.rows * g.columns));
            break;
        }
        if (title[0])
            writer_printf(w, "\n  %s\n", title);
        draw_grid(&g, w);
        cells += g.rows * g.columns;
    }
}

/* ---- The padded input ---- */

static int64_t negative_part(int64_t amount)
{
    return amount < 0 ? amount : 0;
}

/* Whether the op spreads its input over a full result, which its padding then crops. */
static bool spreads(const call *c)
{
    return c->info->family & (TRANSPOSED | UNPOOL);
}

/* Returns the input cell that a padded position shows, as sp_locate() does, and sets the flags that
 * apply to it. An axis of -1 stands for the single row of a 1-D op. */
static int64_t source_along(const call *c, int axis, int64_t position, bool *padded, bool *dropped)
{
    if (axis < 0)
        return 0;
    const sp_extent *extent = &c->geometry.axes[axis];
    /* Negative padding crops the input first. What remains of it is drawn. */
    int64_t first = -negative_part(extent->before), cut = -negative_part(extent->after);
    int64_t kept = c->op.axes[axis].input - first - cut;
    position -= extent->before + first;
    *padded |= position < 0 || position >= kept;
    *dropped |= position >= kept + cut - extent->dropped;
    int64_t source = sp_locate(position, kept, extent->after + cut, c->op.fill);
    return source < 0 ? source : first + source;
}

static const char *padded_cell(const grid *g, int64_t row, int64_t column)
{
    const call *c = g->subject;
    bool padded = false, dropped = false;
    int64_t y = source_along(c, c->op.rank - 2, row, &padded, &dropped);
    int64_t x = source_along(c, c->op.rank - 1, column, &padded, &dropped);
    if (y == SP_IGNORED_CELL || x == SP_IGNORED_CELL || (padded && !c->input.data))
        return ". ";
    if (!c->input.data)
        return dropped ? "x " : "# ";
    const char *value = y < 0 || x < 0
                            ? number_text(g->job->arena, c->op.dtype, c->op.fill_value)
                            : value_text(g->job, &c->input, y * g->row_step + x * g->column_step);
    if (padded)
        return text_format(g->job->arena, "(%s)", value);
    return text_format(g->job->arena, dropped ? "[%s]" : "%s ", value);
}

static const char *cropped_cell(const grid *g, int64_t row, int64_t column)
{
    const call *c = g->subject;
    bool cropped = false, added = false;
    for (int axis = c->op.rank > 1 ? c->op.rank - 2 : 0; axis < c->op.rank; axis++) {
        const sp_extent *extent = &c->geometry.axes[axis];
        int64_t position = axis == c->op.rank - 1 ? column : row;
        cropped |= position < extent->before || position >= extent->before + extent->output;
        added |= position >= extent->padded;
    }
    return cropped ? ". " : added ? "+ " : "# ";
}

static int64_t drawn_size(const call *c, int axis)
{
    if (axis < 0)
        return 1;
    const sp_extent *extent = &c->geometry.axes[axis];
    return extent->padded + extent->overhang - (spreads(c) ? negative_part(extent->after) : 0);
}

static const char *legend(const call *c)
{
    bool pads = false, drops = false, overhangs = false;
    for (const sp_extent *e = c->geometry.axes; e < c->geometry.axes + c->op.rank; e++) {
        pads |= e->before > 0 || e->after > 0;
        drops |= e->dropped > 0;
        overhangs |= e->overhang > 0;
    }
    bool shows_fill = c->input.data && c->op.fill != SP_FILL_IGNORED;
    const char *dot = c->input.data ? "   . ignored padding" : "   . padding";
    const char *dropped = c->input.data ? "   [dropped]" : "   x dropped";
    return text_format(c->job->arena, "%s%s%s", pads && shows_fill ? "   (padding)" : "",
                       (pads && !shows_fill) || overhangs ? dot : "", drops ? dropped : "");
}

static void draw_borders(const call *c, writer *w)
{
    const sp_op *op = &c->op;
    bool transposed = spreads(c);
    int64_t cell = op->layout == SP_CHANNELS_LAST ? op->channels : 1;
    grid g = {.job = c->job,
              .rows = drawn_size(c, op->rank - 2),
              .columns = drawn_size(c, op->rank - 1),
              .cell = transposed ? cropped_cell : padded_cell,
              .subject = c,
              .row_step = cell * op->axes[op->rank - 1].input,
              .column_step = cell};
    bool has_more = c->input.data && (op->batch > 1 || op->channels > 1 || op->rank == 3);
    if (transposed)
        writer_puts(w, "\nfull result:   # kept   . cropped   + added\n");
    else
        writer_printf(w, "\npadded input%s:%s\n", has_more ? ", first grid" : "", legend(c));
    draw_grid(&g, w);
}

static void draw_padding(const call *c, writer *w)
{
    static const char *const headings[] = {"axis",     "input",   "kernel",  "stride",
                                           "dilation", "before",  "after",   "padded",
                                           "output",   "dropped", "overhang"};
    int columns = COUNT_OF(headings) - !c->op.ceil_mode;
    table t = {.arena = c->job->arena, .left_columns = 1};
    for (int i = 0; i < columns; i++)
        table_add(&t, headings[i]);
    for (int index = 0; index < c->op.rank; index++) {
        const sp_axis *a = &c->op.axes[index];
        const sp_extent *e = &c->geometry.axes[index];
        const int64_t values[] = {a->input, a->kernel, a->stride, a->dilation, e->before,
                                  e->after, e->padded, e->output, e->dropped,  e->overhang};
        table_end_row(&t);
        table_add(&t, sp_axis_name(&c->op, index));
        for (int i = 0; i < columns - 1; i++)
            table_add_integer(&t, values[i]);
    }
    table_write(&t, w, 2);
}

void draw_adaptive_windows(const call *c, writer *w)
{
    for (int axis = 0; axis < c->op.rank; axis++) {
        int64_t input = c->op.axes[axis].input, output = c->geometry.axes[axis].output;
        writer_printf(w, "\n%s, from %" PRId64 " to %" PRId64 ":\n", sp_axis_name(&c->op, axis),
                      input, output);
        table t = {.arena = c->job->arena};
        static const char *const headings[] = {"window", "first", "last", "cells"};
        for (int i = 0; i < COUNT_OF(headings); i++)
            table_add(&t, headings[i]);
        for (int64_t index = 0, next; index < output; index = next) {
            sp_cells cells = sp_adaptive_window(input, output, index);
            const int64_t values[] = {index, cells.first, cells.first + cells.count - 1,
                                      cells.count};
            table_end_row(&t);
            for (int i = 0; i < COUNT_OF(values); i++)
                table_add_integer(&t, values[i]);
            next = next_shown(index, output, MOST_ROWS);
            if (next > index + 1) {
                table_end_row(&t);
                table_add(&t, ":");
            }
        }
        table_write(&t, w, 2);
    }
}

static const char *footprint_cell(const grid *g, int64_t row, int64_t column)
{
    const uint8_t *mask = g->subject;
    return mask[row * g->columns + column] ? "# " : ". ";
}

static void draw_footprint(const call *c, writer *w)
{
    int rank = c->op.rank;
    grid g = {.job = c->job,
              .rows = rank > 1 ? c->op.axes[rank - 2].kernel : 1,
              .columns = c->op.axes[rank - 1].kernel,
              .cell = footprint_cell,
              .subject = c->op.mask};
    writer_printf(w, "\nfootprint%s:   # compared   . left out\n", rank == 3 ? ", first grid" : "");
    draw_grid(&g, w);
}

static void draw_quantization(const call *c, writer *w)
{
    sp_rounding_info rule = sp_rounding_info_of(c->op.quantization.rounding);
    sp_bounds clamp = sp_clamp_of(&c->op);
    writer_printf(w, "\nquantization: rounding %s, clamped to %" PRId64 "..%" PRId64 "\n",
                  rule.name, clamp.low, clamp.high);
    int64_t count = quantization_scale_count(c);
    if (count == 0)
        return;
    table t = {.arena = c->job->arena};
    table_add(&t, "channel");
    table_add(&t, rule.has_multiplier ? "multiplier" : "scale");
    if (rule.has_multiplier)
        table_add(&t, "shift");
    for (int64_t channel = 0, next; channel < count; channel = next) {
        sp_channel_scale s = sp_scaling_of(&c->op, channel);
        table_end_row(&t);
        table_add(&t, count == 1 ? "all" : text_format(t.arena, "%" PRId64, channel));
        if (rule.has_multiplier) {
            table_add_integer(&t, s.multiplier.multiplier);
            table_add_integer(&t, s.multiplier.shift);
        } else {
            table_add(&t, number_text(t.arena, SP_FLOAT32, (sp_scalar){.f = s.scale}));
        }
        next = next_shown(channel, count, MOST_ROWS);
        if (next > channel + 1) {
            table_end_row(&t);
            table_add(&t, ":");
        }
    }
    table_write(&t, w, 2);
}

static void draw_heading(const call *c, writer *w)
{
    writer_printf(w, "%s in %s: padding %s", c->info->name, c->dialect->name, c->mode);
    if (c->parameters[ROLE_PAD_FILL])
        writer_printf(w, ", fill %s", padding_fill_text(w->arena, &c->op));
    if (c->op.kind == SP_LP_POOL)
        writer_printf(w, ", p %g", c->op.norm.p);
    if (c->pointwise)
        writer_printf(w, ", then pointwise from %" PRId64 " channels to %" PRId64,
                      c->geometry.out_channels, c->pointwise->geometry.out_channels);
    if (c->activation)
        writer_printf(w, ", then %s", c->activation->name);
    writer_puts(w, "\n");
}

void draw_call(const call *c, writer *w)
{
    draw_heading(c, w);
    if (c->info->family & ADAPTIVE_POOLS) {
        draw_adaptive_windows(c, w);
    } else {
        writer_puts(w, "\n");
        draw_padding(c, w);
    }
    if (call_is_quantized(c))
        draw_quantization(c, w);
    if (c->op.mask)
        draw_footprint(c, w);
    if (c->op.batch > 0)
        draw_borders(c, w);
    draw_tensor(c->job, &c->output, w);
    if (c->returns_indices)
        draw_tensor(c->job, &c->indices, w);
}
