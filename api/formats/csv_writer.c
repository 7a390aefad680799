/* Writes numbers as C, NumPy and spreadsheets read them. */
#include "api/formats/csv_writer.h"

#include "api/base/singles.h"

#include <math.h>

enum { NUMBERS_PER_PIECE = 256, TICKS_PER_NUMBER = 8 };

static bool are_finite(const float *values, int64_t count)
{
    bool finite = true;
    for (int64_t i = 0; i < count; i++)
        finite &= isfinite(values[i]) != 0;
    return finite;
}

/* Writes each value and a comma, and returns the end. */
static char *write_values(char *to, const tensor *t, int64_t first, int64_t count)
{
    if (t->dtype == SP_FLOAT32 && are_finite((const float *)t->data + first, count))
        return singles_write(to, (const float *)t->data + first, count);
    bool is_float = sp_dtype_kind(t->dtype) == 'f';
    for (int64_t i = first; i < first + count; i++) {
        sp_scalar value = tensor_at(t, i);
        if (is_float && !isfinite(value.f))
            to = stpcpy(to, isnan(value.f) ? "nan" : value.f > 0 ? "inf" : "-inf");
        else
            to = number_write(to, t->dtype, value);
        *to++ = ',';
    }
    return to;
}

static bool write_row(api_job *job, writer *w, const tensor *t, int64_t first, int64_t count)
{
    for (int64_t done = 0; done < count;) {
        int64_t piece = count - done < NUMBERS_PER_PIECE ? count - done : NUMBERS_PER_PIECE;
        char *to = writer_reserve(w, (size_t)piece * (NUMBER_TEXT_BYTES + 1));
        if (!to)
            return false;
        to = write_values(to, t, first + done, piece);
        done += piece;
        if (done == count)
            to[-1] = '\n';
        writer_commit(w, to);
        if (!job_tick(job, TICKS_PER_NUMBER * piece))
            return false;
    }
    return true;
}

bool csv_write(api_job *job, writer *w, const tensor *t)
{
    int64_t spans[TENSOR_MAX_RANK]; /* the elements in a row, in a plane, and so on */
    int levels = 0;
    int64_t span = 1;
    for (int i = t->rank - 1; i >= 0; i--)
        if (t->shape[i] > 1)
            spans[levels++] = span *= t->shape[i];
    int64_t columns = levels > 1 ? spans[0] : 1;
    for (int64_t first = 0; first < t->count; first += columns) {
        for (int level = 1; level < levels && first > 0 && first % spans[level] == 0; level++)
            writer_puts(w, "\n");
        if (!write_row(job, w, t, first, columns))
            return false;
    }
    return true;
}
