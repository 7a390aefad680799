#include "api/calls/filters.h"

#include "api/base/numbers.h"
#include "api/request/arguments.h"

#include <math.h>
#include <strings.h>

enum { WORK_PER_WEIGHT = 2500, TICKS_PER_WEIGHT = 4, LONGEST_NAME = 256 };

typedef struct recipe {
    const struct kind *kind;
    double half[2];  /* from the middle to the last cell, down and across */
    double sigma[2]; /* of a Gaussian */
    bool is_footprint;
} recipe;

/* `y` and `x` count from the middle. */
static double gaussian(const recipe *r, double y, double x)
{
    return exp(-(pow(y / r->sigma[0], 2) + pow(x / r->sigma[1], 2)) / 2);
}

static double everywhere(const recipe *r, double y, double x)
{
    (void)r, (void)y, (void)x;
    return 1;
}

/* An odd size is a radius in whole cells. An even one has no middle cell, and reaches to its edge.
 */
static double disk(const recipe *r, double y, double x)
{
    double down = fmax(ceil(r->half[0]), 1), across = fmax(ceil(r->half[1]), 1);
    return pow(y * across, 2) + pow(x * down, 2) <= pow(down * across, 2);
}

static double cross(const recipe *r, double y, double x)
{
    (void)r;
    return fabs(y) < 1 || fabs(x) < 1;
}

static const struct kind {
    const char *name;
    unsigned families;
    double (*shape)(const recipe *r, double y, double x); /* weights are scaled to a sum of 1 */
    double fixed[9];                                      /* without a shape */
} kinds[] = {
    {"gaussian", CONV_LAYERS, gaussian},
    {"box", CONV_LAYERS, everywhere},
    {"sobel_x", CONV_LAYERS, NULL, {-1, 0, 1, -2, 0, 2, -1, 0, 1}},
    {"sobel_y", CONV_LAYERS, NULL, {-1, -2, -1, 0, 0, 0, 1, 2, 1}},
    {"laplacian", CONV_LAYERS, NULL, {0, 1, 0, 1, -4, 1, 0, 1, 0}},
    {"sharpen", CONV_LAYERS, NULL, {0, -1, 0, -1, 5, -1, 0, -1, 0}},
    {"square", MORPHOLOGY, everywhere},
    {"disk", MORPHOLOGY, disk},
    {"cross", MORPHOLOGY, cross},
};

static text unquoted(const field *f)
{
    return f->value.size <= LONGEST_NAME ? field_unquoted(f) : text_of("");
}

static const struct kind *take_kind(text *words)
{
    text name = text_split(words, ':');
    for (const struct kind *k = kinds; k < kinds + COUNT_OF(kinds); k++)
        if (name.size == strlen(k->name) && strncasecmp(name.data, k->name, name.size) == 0)
            return k;
    return NULL;
}

bool filter_is_named(const field *f)
{
    text words = unquoted(f);
    return take_kind(&words) != NULL;
}

static double weight_at(const recipe *r, const tensor *t, int64_t index)
{
    int64_t y = index / t->shape[1], x = index % t->shape[1];
    return r->kind->shape ? r->kind->shape(r, (double)y - r->half[0], (double)x - r->half[1])
                          : r->kind->fixed[index];
}

static bool fill(api_job *job, tensor *t)
{
    const recipe *r = (const recipe *)t->source.value.data;
    void *data =
        job_charge_work(job, (double)t->count * WORK_PER_WEIGHT) ? tensor_allocate(job, t) : NULL;
    if (!data)
        return false;
    sp_scalar outside =
        sp_dtype_kind(t->dtype) == 'f' ? (sp_scalar){.f = -INFINITY} : (sp_scalar){.i = 1};
    sp_scalar inside = {.i = r->is_footprint};
    if (r->is_footprint)
        outside.i = 0;
    double sum = r->kind->shape ? 0 : 1;
    for (int64_t i = 0; r->kind->shape && i < t->count && job_tick(job, TICKS_PER_WEIGHT); i++)
        sum += weight_at(r, t, i);
    for (int64_t i = 0; i < t->count && job_tick(job, TICKS_PER_WEIGHT); i++) {
        double weight = weight_at(r, t, i);
        sp_store(t->dtype, data, i,
                 r->kind->families == CONV_LAYERS ? (sp_scalar){.f = weight / sum}
                 : weight != 0                    ? inside
                                                  : outside);
    }
    return !job->stopped;
}

/* Leaves the value alone if the word is empty. */
static bool read_positive(text word, sp_dtype dtype, sp_scalar *value)
{
    const char *at = word.data;
    return word.size == 0 ||
           (number_read(&at, text_end(word), dtype, value) == NUMBER_OK && at == text_end(word) &&
            (dtype == SP_INT32 ? value->i > 0 : value->f >= 0.05 && value->f <= 1e6));
}

static bool read_sizes(text words, recipe *r, tensor *t)
{
    text size = text_split(&words, ':'), height = text_split(&size, 'x');
    sp_scalar sizes[2] = {{.i = 3}}, sigma = {0};
    if (!read_positive(height, SP_INT32, &sizes[0]) || (words.size && r->kind->shape != gaussian) ||
        !read_positive(words, SP_FLOAT64, &sigma))
        return false;
    sizes[1] = sizes[0];
    if (!read_positive(size, SP_INT32, &sizes[1]))
        return false;
    for (int i = 0; i < 2; i++) {
        t->shape[i] = sizes[i].i;
        r->half[i] = (double)(sizes[i].i - 1) / 2;
        r->sigma[i] =
            sigma.f > 0 ? sigma.f : 0.3 * (r->half[i] - 1) + 0.8; /* as OpenCV derives it */
    }
    return r->kind->shape || (sizes[0].i == 3 && sizes[1].i == 3);
}

static bool read_named(api_job *job, const field *f, const op_info *info, bool is_footprint,
                       tensor *t)
{
    text words = unquoted(f);
    recipe *r;
    if (!ALLOCATE(job, r, 1))
        return false;
    *t = (tensor){.name = f->name, .rank = 2, .fill = fill, .source.value.data = (const char *)r};
    r->kind = take_kind(&words);
    r->is_footprint = is_footprint;
    if (info->rank != 2)
        return refuse_type(job, f, "a tensor, since only 2-D ops take a filter by name");
    if (!r->kind || !(r->kind->families & info->family) || !read_sizes(words, r, t))
        return refuse_value(
            job, f,
            info->family & CONV_LAYERS
                ? "a tensor, or gaussian[:SIZE[:SIGMA]], box[:SIZE], sobel_x, sobel_y, laplacian "
                  "or sharpen, with a SIZE such as 5 or 3x9"
                : "a tensor, or square, disk or cross[:SIZE], with a SIZE such as 5 or 3x9");
    return tensor_check_shape(job, t);
}

bool filter_read_named(api_job *job, const field *f, const op_info *info, tensor *t)
{
    return read_named(job, f, info, false, t);
}

bool filter_read_named_footprint(api_job *job, const field *f, const op_info *info, tensor *t)
{
    return read_named(job, f, info, true, t);
}
