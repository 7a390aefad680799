/* A plain evaluation of nodes on float32 values of rank 4, one element at a time. */
#ifndef TESTS_GRAPH_PLAIN_H
#define TESTS_GRAPH_PLAIN_H

#include "draw.h"

enum { MOST_VALUES = 160, MOST_ELEMENTS = 6000 };

/* A float32 graph, and what each of its values should hold. */
typedef struct network {
    rng r;
    sp_graph *graph;
    sp_layout layout;
    bool is_simple;
    sp_shape shapes[MOST_VALUES];
    float *data[MOST_VALUES];
    int64_t integers[MOST_VALUES][4]; /* of parameters and indices */
    sp_value images[MOST_VALUES];     /* the values of rank 4 that later nodes may read */
    int image_count;
} network;

int64_t count_of(const sp_shape *shape);

/* Element `flat` of the node's output. A window's op must be complete. */
float plain_element(const network *n, const sp_node *node, const sp_shape *shape, int64_t flat);

#endif
