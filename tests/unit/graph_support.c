#include "graph_support.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

void run_once(sp_graph *graph, const void *const *inputs, void *const *outputs)
{
    sp_error error;
    cr_assert(sp_graph_compile(graph, NULL, &error), "%s", error.message);
    sp_runtime *runtime = sp_graph_reshape(graph, NULL, NULL, &error);
    cr_assert(runtime && sp_runtime_run(runtime, inputs, outputs, NULL, &error), "%s",
              error.message);
    sp_runtime_destroy(runtime);
    sp_graph_destroy(graph);
}

void expect_refusal(sp_graph *graph, const char *words)
{
    sp_error error;
    cr_assert(!sp_graph_compile(graph, NULL, &error), "no refusal with '%s'", words);
    cr_assert(strstr(error.message, words), "%s", error.message);
    sp_graph_destroy(graph);
}

static void *allocate(void *context, size_t bytes)
{
    ledger *l = context;
    if (l->allowed-- == 0)
        return NULL;
    l->blocks++;
    l->bytes += bytes;
    return aligned_alloc(SP_ALIGNMENT, (bytes / SP_ALIGNMENT + 1) * SP_ALIGNMENT);
}

static void release(void *context, void *block)
{
    ((ledger *)context)->blocks--;
    free(block);
}

sp_allocator ledger_allocator(ledger *l)
{
    return (sp_allocator){allocate, release, l};
}
