/* POST /v1/OP/vectors, which draws a suite of test vectors. */
#include "api/layers/layer.h"
#include "api/routes/route.h"
#include "api/vectors/drawing.h"
#include "api/vectors/suite.h"

enum { DEFAULT_COUNT = 100 };

static bool read_count_and_seed(api_job *job, form *fields, int64_t *count_out, uint64_t *seed_out)
{
    const field *count = form_take(fields, "count"), *seed = form_take(fields, "seed");
    sp_scalar value = {0};
    if (!read_integer(job, count, count_out))
        return false;
    if (*count_out < 1 || *count_out > MOST_CASES)
        return refuse_value(job, count, text_format(job->arena, "in 1..%d", MOST_CASES));
    if (!read_number(job, seed, SP_UINT64, &value))
        return refuse_type(job, seed, "an integer from 0 to 2^64 - 1");
    *seed_out = value.u;
    return true;
}

static bool read_recipe(api_job *job, route_input *in, recipe *r)
{
    *r = (recipe){.info = in->op};
    if (!route_read_dialect(job, in, &r->dialect))
        return false;
    r->fields = in->fields;
    if (in->layer) {
        r->is_layer = true;
        r->rank = in->layer->callable.rank;
        r->lacks_bias = !in->layer->has_bias;
    }
    return drawing_prepare(job, r);
}

bool answer_vectors(api_job *job, route_input *in, api_reply *out)
{
    int64_t count = DEFAULT_COUNT;
    uint64_t seed = 0;
    recipe r;
    suite s;
    if (!read_count_and_seed(job, &in->fields, &count, &seed))
        return false;
    if (!suite_begin(job, in->style.format, &s) || !read_recipe(job, in, &r))
        return false;
    for (int64_t i = 0; i < count; i++) {
        call c;
        test_case t;
        if (!drawing_make_call(job, &r, seed, i, &c))
            return false;
        if (!case_from_call(&c, &t) || !suite_add(&s, &t))
            return false;
    }
    return suite_reply(&s, &in->style, out);
}
