/* The classes with the highest scores in a classifier's output. */
#ifndef API_MODELS_RANKING_H
#define API_MODELS_RANKING_H

#include "api/models/evaluation.h"

typedef struct ranked_class {
    int64_t index;
    double score;      /* rounded to float32 */
    const char *label; /* NULL without labels */
} ranked_class;

typedef struct ranking {
    int result; /* of the evaluation: the one that has the scores */
    bool has_batch;
    int64_t batch, classes;
    int64_t count;      /* the classes that are kept of each item of the batch */
    ranked_class *best; /* item by item, the highest score first */
} ranking;

/* Keeps `count` classes of a result, or all if it has fewer. Call it before the evaluation runs.
 * Errors blame `argument`. */
bool ranking_open(const evaluation *e, int result, const char *argument, int64_t count, ranking *r);

/* Quantized scores become the numbers that they stand for. Of equal scores the first wins, and NaN
 * comes last. */
bool ranking_find(const evaluation *e, ranking *r);

#endif
