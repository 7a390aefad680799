#include "api/models/spare_weights.h"

#include "api/models/loader.h"

#include <sys/mman.h>
#include <unistd.h>

/* In bytes: the smallest filter that is freed, and the least that must be freed in all. */
enum { LARGE_FILTER = 64 << 10, LEAST_SAVING = 8 << 20 };

typedef struct weights_origin {
    model_place place;
    file_stamp stamp;
    double bytes;
} weights_origin;

/* ---- Reading again ---- */

static const pipeline *read_again(api_job *job, const weights_origin *origin)
{
    model_loader l = {job};
    model *m;
    if (!job_charge_work(job, origin->bytes * WORK_PER_SCANNED_BYTE) || !ALLOCATE(job, m, 1))
        return NULL;
    bool read = loader_read_network(&l, &origin->place, m);
    if (read && l.stamp == origin->stamp)
        return pipeline_load(job, &m->pipeline) ? &m->pipeline : NULL;
    if (read || job->error.code != SP_TOO_LARGE)
        sp_fail(&job->error, SP_VALUE_ERROR, NULL,
                "this request needs the files of the model %s, which have changed since start-up; "
                "restart the server, or send the model with the request",
                origin->place.name);
    return NULL;
}

/* ---- Dropping ---- */

/* Returns the bytes of the constant that the step's filter comes from, if they are many. */
static text find_large_filter(const pipeline *p, const step *s, sp_value *value_out)
{
    sp_value value = s->filter;
    for (const sp_node *node; value && (node = sp_graph_producer(p->graph, value));)
        value = node->input_count > 0 ? node->inputs[0] : SP_NO_VALUE;
    if (!value || !p->values[value].data)
        return (text){0};
    sp_tensor_type type = sp_graph_value_type(p->graph, value);
    tensor filter = tensor_of_type("filter", &type);
    filter.data = p->values[value].data;
    *value_out = value;
    return tensor_bytes(&filter).size >= LARGE_FILTER ? tensor_bytes(&filter) : (text){0};
}

/* A filter may be a part of its file's block, so only the pages that lie wholly in it go back. The
 * system would fill them in again to make a huge page. */
static void give_back_pages(text bytes)
{
    uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE);
    size_t skipped = -(uintptr_t)bytes.data % page, size = (bytes.size - skipped) / page * page;
    madvise((char *)bytes.data + skipped, size, MADV_NOHUGEPAGE);
    madvise((char *)bytes.data + skipped, size, MADV_DONTNEED);
}

static void drop_filter(pipeline *p, const step *s)
{
    sp_value value;
    text bytes = find_large_filter(p, s, &value);
    if (!bytes.data)
        return;
    give_back_pages(bytes);
    sp_graph_set_data(p->graph, value, NULL);
    p->values[value].data = NULL;
}

bool spare_weights_drop(api_job *job, const model_place *place, file_stamp stamp, pipeline *p)
{
    double bytes = 0;
    sp_value value;
    for (const step *s = p->steps; s < p->steps + p->count; s++)
        bytes += (double)find_large_filter(p, s, &value).size;
    if (bytes < LEAST_SAVING)
        return true;
    weights_origin *origin;
    if (!ALLOCATE(job, origin, 1))
        return false;
    *origin = (weights_origin){*place, stamp, bytes};
    p->origin = origin;
    p->read_again = read_again;
    for (const step *s = p->steps; s < p->steps + p->count; s++)
        drop_filter(p, s);
    for (constant *c = p->constants; c; c = c->next)
        c->values.data = p->values[c->value].data;
    return true;
}
