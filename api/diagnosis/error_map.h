/* A picture of where the wrong cells lie, for a page to draw. */
#ifndef API_DIAGNOSIS_ERROR_MAP_H
#define API_DIAGNOSIS_ERROR_MAP_H

#include "api/diagnosis/comparison.h"

enum { MAP_LONGEST_SIDE = 128, MAP_MOST_EXAMPLES = 1024 };

/* It covers the last two spatial axes, or one row for a 1-D op. Each of its blocks sums up some
 * rows and columns of the output, over all other axes. */
typedef struct error_map {
    int64_t shape[2];  /* in blocks */
    int64_t block[2];  /* the rows and columns of one */
    int64_t *wrong;    /* for each block, how many cells */
    double *largest;   /* for each block, the largest error of a wrong cell */
    example *examples; /* the first wrong cells */
    int example_count;
} error_map;

bool error_map_make(const computation *truth, const comparison *found, error_map *out);

#endif
