/* Finds the dump that agrees with one of our values. */
#ifndef API_PORTS_MATCHING_H
#define API_PORTS_MATCHING_H

#include "api/ports/walk.h"

typedef struct match {
    dump *dump; /* NULL if none agrees */
    arrangement arrangement;
    distance distance;
    bool is_close;  /* it needs no allowance for quantization */
    dump *unfolded; /* one that agrees if each channel is scaled and shifted, or NULL */
} match;

/* `ours` holds the value. Other dumps that agree too become its partners. */
bool matching_find(walk *w, sp_value value, const reading *ours, match *out);

/* Sets *found_out to whether a dump that is not yet accounted for agrees with `t`, which stands in
 * for the value. If it `may_rescale`, so does one from before a batch norm. */
bool matching_try(walk *w, sp_value value, const tensor *t, bool may_rescale, bool *found_out);

/* How far the value may be from a dump that agrees, quantization aside. */
allowance matching_allow(const walk *w, sp_value value, const reading *ours, const dump *d);

/* The dump's numbers, as they are read beside `ours`. */
reading matching_read(const dump *d, const reading *ours);

/* Whether the dump has the shape of `ours` in that arrangement, axes of size 1 aside, or is flat.
 */
bool matching_has_shape(const tensor *ours, const dump *d, arrangement a);

/* Whether the dump has our batch and channels in that arrangement, and slightly other spatial
 * sizes. If so, *shape_out is `ours` with those sizes. */
bool matching_has_channels(const tensor *ours, const dump *d, arrangement a, tensor *shape_out);

/* Gives the dump in the order and type of `ours`, which is the value. */
bool matching_convert(const walk *w, sp_value value, const tensor *ours, const dump *d,
                      arrangement a, tensor *out);

/* Whether nothing accounts for the dump yet, as far as the value is concerned. */
bool matching_is_free(const walk *w, sp_value value, const dump *d);

bool matching_has_name(const step *s, const dump *d);

/* For each dump of a model, how many nodes that mix lie between it and covered dumps, and the last
 * of them. NULL on failure. */
typedef struct lead {
    int depth;
    sp_value head;
} lead;
lead *matching_measure_leads(const walk *w);

#endif
