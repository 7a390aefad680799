/* A framework's names, defaults, layouts and refusals. A dialect turns arguments into fields of
 * the neutral op, and does no arithmetic on tensors. */
#ifndef API_DIALECT_H
#define API_DIALECT_H

#include "../arguments.h"
#include "../call.h"

typedef struct parameter {
    const char *name;
    role role;
    unsigned families;
} parameter;

typedef struct dialect {
    const char *name, *title;
    unsigned families;
    bool only_2d;
    sp_layout layout;
    sp_filter_layout filter_layout;
    bool reads_unbatched;        /* one axis beyond the spatial ones is the channels */
    bool full_rank_lists;        /* a list of sizes may cover the batch and channel axes too */
    bool single_lists;           /* a list of one size stands for all axes */
    unsigned exact_words;        /* the families whose words are case-sensitive */
    const parameter *parameters; /* ends with a NULL name; a role's usual name comes first */
    /* Reads the arguments into the op, whose kernel a filter has set. The input's sizes and the
     * channels may not be known yet. */
    bool (*read)(call *c);
    /* Applies the rules that depend on those. May be NULL. */
    bool (*check)(call *c);
} dialect;

extern const dialect tensorflow_dialect, mindspore_dialect, pytorch_dialect, onnx_dialect;
enum { DIALECT_COUNT = 4 };
extern const dialect *const dialects[DIALECT_COUNT];

/* Arguments that every dialect takes. */
extern const parameter common_parameters[];

/* Without a field, *chosen stays as it is. */
bool dialect_read(exchange *x, const field *f, const dialect **chosen);
bool dialect_has(const dialect *d, const op_info *info);
const char *dialect_argument_name(const dialect *d, const op_info *info, role r);
role dialect_role(const dialect *d, const op_info *info, const char *name); /* ROLE_COUNT if none */

/* Fills c->args. Refuses an op or a name that the dialect lacks, and a role given twice. */
bool dialect_bind(call *c, const form *f);

/* ---- For a dialect's `read`. An absent argument leaves the op as it is. ---- */

/* One size per spatial axis, each at least `least`. */
bool read_sizes(call *c, role r, int64_t least, int64_t sizes[SP_MAX_RANK]);

/* The kernel, stride and dilation. A pool's stride defaults to its kernel if `pools_tile`; a
 * filter's kernel is only checked. */
bool read_window(call *c, bool pools_tile);

/* Sets the op's pad_mode from one of `words`, which map to `modes`. */
bool read_pad_mode(call *c, role r, const char *const *words, const sp_pad_mode *modes);

/* Makes the padding explicit. Axis i gets values[i x step] and values[i x step + after]. */
bool set_pads(call *c, const int64_t *values, int step, int after);

/* Each must be below its axis's stride or dilation. */
bool read_output_padding(call *c);

/* Sets the op's fill from count_include_pad. */
bool read_count_include_pad(call *c, bool by_default);

bool require(call *c, role r);

/* Fails with "NAME must be RULE in the D dialect, got VALUE". */
bool refuse_in_dialect(call *c, role r, const char *rule);

#endif
