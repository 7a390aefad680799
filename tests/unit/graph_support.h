/* What the tests of graphs share. */
#ifndef TESTS_GRAPH_SUPPORT_H
#define TESTS_GRAPH_SUPPORT_H

#include "samepad.h"

#define NODE(graph, which, ...) sp_graph_node(graph, &(sp_node){which, __VA_ARGS__})
#define INPUTS(...)                                                                                \
    (const sp_value[]){__VA_ARGS__}, sizeof((sp_value[]){__VA_ARGS__}) / sizeof(sp_value)
/* A constant vector of int64, which lasts as long as the enclosing block. */
#define INTEGERS(graph, ...)                                                                       \
    sp_graph_constant(graph, SP_INT64,                                                             \
                      (sp_shape){1, {sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)}},         \
                      (int64_t[]){__VA_ARGS__})

/* Compiles the graph, runs it at its defined shapes, and destroys it. */
void run_once(sp_graph *graph, const void *const *inputs, void *const *outputs);

/* Asserts that the graph fails by the time it is compiled, with `words` in its message, and
 * destroys it. */
void expect_refusal(sp_graph *graph, const char *words);

/* Counts what is held, and fails once `allowed` has run out. */
typedef struct ledger {
    long allowed, blocks;
    size_t bytes;
} ledger;

sp_allocator ledger_allocator(ledger *l);

#endif
