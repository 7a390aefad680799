/* Marks the layers at which ports tend to go wrong. */
#ifndef API_MODELS_MARKS_H
#define API_MODELS_MARKS_H

#include "api/models/evaluation.h"

typedef struct mark {
    const char *name;    /* "uneven" */
    char letter;         /* stands for it in a table */
    const char *meaning; /* why it matters, in sentences that hold for any layer */
    /* Returns what is so about this layer, in sentences, or NULL if it does not have the mark. */
    const char *(*find)(const evaluation *e, const step *s, const call *c);
} mark;

enum { MARK_COUNT = 8 };
extern const mark marks[MARK_COUNT];

/* The sentences of one mark, or NULL. */
const char *marks_find(const evaluation *e, const step *s, const mark *m);

#endif
