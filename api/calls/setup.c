#include "api/calls/setup.h"

#include "api/base/numbers.h"
#include "api/calls/filter_order.h"
#include "api/calls/filters.h"
#include "api/calls/footprint.h"
#include "api/calls/layout.h"
#include "api/calls/padding.h"
#include "api/calls/quantization.h"
#include "api/calls/quantized_types.h"
#include "api/calls/weights.h"
#include "api/formats/json_tensor.h"
#include "api/formats/picture.h"
#include "api/request/arguments.h"

static bool read_tensor(call *c, role r, bool required, tensor *t)
{
    if (r == ROLE_FILTER && field_is_string(c->args[r]))
        return filter_read_named(c->job, c->args[r], c->info, t);
    if (c->args[r])
        return json_tensor_read(c->job, c->args[r], t);
    const char *name = call_argument_name(c, r);
    return !required || FAIL(c->job, SP_VALUE_ERROR, name, "%s needs %s%s", c->info->name,
                             r == ROLE_INPUT ? "an " : "", name);
}

/* The one type that the tensors state, else float32. */
static bool choose_common_dtype(call *c)
{
    call *last = c->pointwise ? c->pointwise : c;
    tensor *tensors[] = {&c->input, &c->filter, &last->filter, &last->bias, NULL};
    const tensor *stated = NULL;
    for (int i = 0; tensors[i]; i++) {
        const tensor *t = tensors[i];
        if (t->is_bool)
            return FAIL(c->job, SP_TYPE_ERROR, t->name,
                        "%s is bool, but must be a float or integer type; set dtype to convert it",
                        t->name);
        if (t->typed && stated && t->dtype != stated->dtype)
            return FAIL(c->job, SP_TYPE_ERROR, t->name,
                        "%s is %s but %s is %s; give them one type, or set dtype to convert both",
                        stated->name, sp_dtype_name(stated->dtype), t->name,
                        sp_dtype_name(t->dtype));
        stated = t->typed ? t : stated;
    }
    c->op.dtype = stated ? stated->dtype : SP_FLOAT32;
    for (int i = 0; tensors[i]; i++)
        tensors[i]->defaulted = !stated;
    return true;
}

/* The op's dtype is the argument's, or else the tensors'. A quantized call's tensors differ in
 * type, so there it is the input's. Such a call is marked with a rule, which is chosen later. */
static bool choose_dtypes(call *c)
{
    const field *asked = c->args[ROLE_DTYPE];
    const tensor *stated = c->input.typed ? &c->input : &c->filter;
    if (asked && !tensor_parse_dtype(c->job, asked, &c->op.dtype))
        return false;
    if (!asked && stated->typed && !stated->is_bool)
        c->op.dtype = stated->dtype;
    if (quantized_types_apply(c, c->op.dtype)) {
        c->op.quantization.rounding = SP_ROUND_NONE;
        return quantized_types_choose(c);
    }
    if (!asked && !choose_common_dtype(c))
        return false;
    return quantized_types_refuse_arguments(c);
}

bool call_read_pad_fill(call *c)
{
    const field *f = c->args[ROLE_PAD_FILL];
    if (!f)
        return true;
    sp_op asked = c->op;
    asked.fill = SP_FILL_CONSTANT;
    if (!read_number(c->job, f, c->op.dtype, &asked.fill_value)) {
        if (c->job->error.code != SP_TYPE_ERROR)
            return false;
        int word = SP_FILL_CONSTANT;
        if (!read_word(c->job, f, padding_fill_words, &word))
            return false;
        if (word == SP_FILL_CONSTANT)
            return refuse_value(c->job, f, text_choices(c->job->arena, padding_fill_words));
        asked.fill = (sp_fill)word;
    }
    bool same = asked.fill == c->op.fill &&
                (asked.fill != SP_FILL_CONSTANT || asked.fill_value.u == c->op.fill_value.u);
    if (c->args[ROLE_BORDER] && !same)
        return FAIL(c->job, SP_VALUE_ERROR, f->name,
                    "pad_fill and %s disagree on what padded cells hold; keep one",
                    c->args[ROLE_BORDER]->name);
    c->op = asked;
    return true;
}

bool call_parse_precision(api_job *job, const field *f, sp_precision *precision_out)
{
    const parameter *p = common_parameters;
    while (p->role != ROLE_PRECISION)
        p++;
    const keyword *chosen = NULL;
    bool read = parameter_read_keyword(job, p, f, &chosen);
    *precision_out = (sp_precision)(chosen ? chosen->meaning : p->default_value);
    return read;
}

static bool check_bias(const call *c)
{
    const tensor *bias = &c->bias;
    if (!bias->name || (bias->rank == 1 && bias->shape[0] == c->geometry.out_channels))
        return true;
    return FAIL(c->job, SP_VALUE_ERROR, bias->name,
                "%s must have shape [%" PRId64 "], a value for each output channel, got %s",
                bias->name, c->geometry.out_channels, tensor_shape_text(c->job, bias));
}

static bool check_places(const call *c)
{
    const tensor *places = &c->places, *input = &c->input;
    if (!places->name)
        return true;
    if (places->typed && sp_dtype_kind(places->dtype) == 'f')
        return FAIL(c->job, SP_TYPE_ERROR, places->name, "%s must be integers, got %s",
                    places->name, sp_dtype_name(places->dtype));
    bool fits = places->rank == input->rank;
    for (int i = 0; i < input->rank && fits; i++)
        fits = places->shape[i] == input->shape[i];
    if (fits)
        return true;
    return FAIL(c->job, SP_VALUE_ERROR, places->name, "%s must have the shape of %s, %s, got %s",
                places->name, input->name, tensor_shape_text(c->job, input),
                tensor_shape_text(c->job, places));
}

/* Sets c->geometry from c->op. An error names the dialect's argument. */
static bool resolve(call *c)
{
    static const struct {
        const char *field;
        role first, second;
    } culprits[] = {
        {"input", ROLE_INPUT, ROLE_INPUT},         {"filter", ROLE_FILTER, ROLE_FILTER},
        {"kernel", ROLE_FILTER, ROLE_KERNEL},      {"stride", ROLE_STRIDE, ROLE_STRIDE},
        {"dilation", ROLE_DILATION, ROLE_INPUT},   {"padding", ROLE_PADDING, ROLE_INPUT},
        {"groups", ROLE_GROUPS, ROLE_FILTER},      {"dtype", ROLE_DTYPE, ROLE_INPUT},
        {"output", ROLE_OUTPUT_SHAPE, ROLE_INPUT},
    };
    sp_error *error = &c->job->error;
    if (sp_resolve(&c->op, &c->geometry, error))
        return true;
    role own = dialect_role(c->dialect, c->info, error->field);
    if (role_is_quantization(own)) /* The library has the table's names for these. */
        return FAIL(c->job, error->code, call_argument_name(c, own), "%s", error->message);
    if (error->code == SP_TYPE_ERROR && c->args[ROLE_OUTPUT_DTYPE])
        return FAIL(c->job, error->code, "output_dtype", "%s", error->message);
    for (int i = 0; i < COUNT_OF(culprits); i++) {
        if (strcmp(error->field, culprits[i].field) == 0) {
            role r = c->args[culprits[i].first] ? culprits[i].first : culprits[i].second;
            return FAIL(c->job, error->code, call_argument_name(c, r), "%s", error->message);
        }
    }
    return false;
}

void call_begin(api_job *job, const op_info *info, const dialect *d, call *c)
{
    *c = (call){.job = job, .info = info, .dialect = d};
    c->op = (sp_op){.kind = info->kind, .rank = info->rank, .fill = info->traits->default_fill};
    dialect_list_parameters(d, info, c->parameters);
    for (int i = 0; i < SP_MAX_RANK; i++)
        c->op.axes[i].kernel = c->op.axes[i].stride = c->op.axes[i].dilation = 1;
}

bool call_open(api_job *job, const op_info *info, const dialect *d, const tensor *input,
               const field *data_format, call *c)
{
    call_begin(job, info, d, c);
    c->input = *input;
    c->op.dtype = input->dtype;
    c->args[ROLE_DATA_FORMAT] = data_format;
    return layout_read_input(c);
}

static bool has_named_element(const call *c)
{
    return c->info->family & MORPHOLOGY && field_is_string(c->args[ROLE_FILTER]);
}

/* The second stage of a separable convolution takes over the arguments that concern it. */
static bool begin_pointwise(call *c)
{
    static const role taken[] = {ROLE_BIAS, ROLE_HAS_BIAS, ROLE_OUT_CHANNELS};
    if (!ALLOCATE(c->job, c->pointwise, 1))
        return false;
    call *p = c->pointwise;
    call_begin(c->job, op_of_kind(SP_CONV, c->op.rank), c->dialect, p);
    for (int i = 0; i < COUNT_OF(taken); i++)
        p->args[taken[i]] = c->args[taken[i]];
    p->args[ROLE_FILTER] = c->args[ROLE_POINTWISE_FILTER];
    p->parameters[ROLE_FILTER] = c->parameters[ROLE_POINTWISE_FILTER];
    p->parameters[ROLE_KERNEL] = NULL;
    return !p->args[ROLE_FILTER] || json_tensor_read(c->job, p->args[ROLE_FILTER], &p->filter);
}

static bool check_pointwise_filter(const call *p)
{
    const tensor *filter = &p->filter;
    bool fits = filter->rank == p->op.rank + 2;
    for (int i = 0; i < p->op.rank && fits; i++)
        fits = filter->shape[i] == 1;
    if (fits && (p->op.channels == SP_ANY_SIZE || filter->shape[p->op.rank] == p->op.channels))
        return true;
    return FAIL(p->job, SP_VALUE_ERROR, filter->name,
                "%s must have shape [%s%s, out], for the depthwise stage's channels, got %s",
                filter->name, p->op.rank == 1 ? "1, " : "1, 1, ",
                p->op.channels == SP_ANY_SIZE
                    ? "in"
                    : text_format(p->job->arena, "%" PRId64, p->op.channels),
                tensor_shape_text(p->job, filter));
}

static bool read_pointwise(call *c)
{
    call *p = c->pointwise;
    p->op.dtype = c->op.dtype;
    p->op.precision = c->op.precision;
    p->op.layout = c->op.layout;
    p->op.channels = c->op.out_channels;
    if (!p->filter.name && !p->args[ROLE_OUT_CHANNELS])
        return FAIL(c->job, SP_VALUE_ERROR, call_argument_name(p, ROLE_FILTER),
                    "%s needs a %s, or %s for its shape alone", c->info->name,
                    call_argument_name(p, ROLE_FILTER), call_argument_name(p, ROLE_OUT_CHANNELS));
    if (!weights_imply_filter(p) || !check_pointwise_filter(p))
        return false;
    return layout_read_filter(p);
}

static bool read_tensors(call *c)
{
    if (!read_tensor(c, ROLE_INPUT, true, &c->input))
        return false;
    if (!read_tensor(c, ROLE_FILTER, false, &c->filter))
        return false;
    if (!footprint_read(c) || !read_tensor(c, ROLE_INDICES, c->info->family == UNPOOL, &c->places))
        return false;
    if (c->info->family == SEPARABLE && !begin_pointwise(c))
        return false;
    call *last = c->pointwise ? c->pointwise : c;
    return read_tensor(last, ROLE_BIAS, false, &last->bias) && choose_dtypes(c);
}

static bool read_activation(call *c)
{
    const field *fused = c->args[ROLE_FUSED_ACTIVATION];
    if (fused && c->args[ROLE_ACTIVATION])
        return FAIL(c->job, SP_VALUE_ERROR, fused->name,
                    "activation and %s both name the activation; keep one", fused->name);
    role r = fused ? ROLE_FUSED_ACTIVATION : ROLE_ACTIVATION;
    const keyword *chosen = NULL;
    if (!parameter_read_keyword(c->job, c->parameters[r], c->args[r], &chosen))
        return false;
    c->activation = chosen ? activation_of_kind((activation_kind)chosen->meaning) : NULL;
    return true;
}

static bool read_common_options(call *c)
{
    const char *name;
    if (!read_string(c->job, c->args[ROLE_NAME], &name) || !read_activation(c))
        return false;
    if (call_is_quantized(c) && !quantization_read(c))
        return false;
    if (!call_read_pad_fill(c))
        return false;
    return call_parse_precision(c->job, c->args[ROLE_PRECISION], &c->op.precision);
}

static bool read_rank(call *c)
{
    return c->op.rank > 0 ||
           layout_guess_rank(c->job, &c->input, c->args[ROLE_DATA_FORMAT], &c->op.rank);
}

static void cover_input(call *c)
{
    for (int i = 0; i < c->op.rank; i++)
        c->op.axes[i].kernel = c->op.axes[i].input;
}

/* Every framework computes a global pool as a reduction, and not with its max pool's rules. */
static bool read_global_pool(call *c)
{
    const parameter *p = c->parameters[ROLE_KEEP_AXES];
    bool keeps_axes = !p || p->default_value;
    if (!read_flag(c->job, c->args[ROLE_KEEP_AXES], &keeps_axes))
        return false;
    c->drops_axes = !keeps_axes;
    if (c->op.kind == SP_MAX_POOL) {
        c->op.nan_rule = c->dialect->max_pool.adaptive_nan_rule;
        c->op.unbounded = !c->dialect->max_pool.adaptive_is_bounded;
    }
    cover_input(c);
    return true;
}

bool call_read_arguments(call *c)
{
    c->follows_dialect = !(c->info->family & GLOBAL_POOLS);
    if (!read_tensors(c) || !read_rank(c) || !layout_read_input(c))
        return false;
    if (!filter_rearrange(c))
        return false;
    if (!weights_imply_filter(c) || !layout_read_filter(c) || !footprint_check(c))
        return false;
    if (!read_flag(c->job, c->args[ROLE_RETURN_INDICES], &c->returns_indices))
        return false;
    if (!(c->follows_dialect ? c->dialect->read(c) : read_global_pool(c)))
        return false;
    c->op.footprint = has_named_element(c) && sp_dtype_kind(c->op.dtype) != 'f';
    if (!read_common_options(c))
        return false;
    return !c->pointwise || read_pointwise(c);
}

bool call_resize(call *c, const tensor *input)
{
    bool had_open_channels = c->op.channels == SP_ANY_SIZE;
    c->input = *input;
    c->input.name = "input";
    c->op.batch = tensor_axis_size(input, 'N');
    c->op.channels = tensor_axis_size(input, 'C');
    for (int i = 0; i < c->op.rank; i++)
        c->op.axes[i].input = tensor_axis_size(input, "DHW"[SP_MAX_RANK - c->op.rank + i]);
    if (c->info->family & GLOBAL_POOLS)
        cover_input(c);
    return !had_open_channels || layout_read_filter(c);
}

/* A stored model's call is copied for each request, so the stage that it points to is not changed.
 */
static bool settle_pointwise(call *c)
{
    call *p;
    if (!ALLOCATE(c->job, p, 1))
        return false;
    *p = *c->pointwise;
    p->job = c->job;
    p->has_batch = c->has_batch;
    p->has_channels = strchr(c->output.layout, 'C') != NULL;
    if (!call_resize(p, &c->output) || !check_pointwise_filter(p) || !call_settle(p))
        return false;
    c->pointwise = p;
    c->output = p->output;
    return true;
}

bool call_settle(call *c)
{
    if (!weights_check_keywords(c))
        return false;
    if (c->follows_dialect && c->dialect->check && !c->dialect->check(c))
        return false;
    if (!resolve(c) || !check_bias(c) || !check_places(c))
        return false;
    if (!c->mode)
        c->mode = padding_mode_words[c->op.pad_mode];
    layout_describe_output(c);
    return !c->pointwise || settle_pointwise(c);
}

/* Whether each output is one of the input's values. */
static bool only_picks_cells(const call *c)
{
    return c->op.kind == SP_MAX_POOL || c->is_flat || has_named_element(c);
}

void call_work_on_pixels(call *c, bool replies_image, bool replies_bytes)
{
    sp_op *op = &c->op;
    sp_scalar fill = op->fill_value;
    if (!c->input.picture || c->pointwise || c->places.name)
        return;
    if (replies_image) {
        op->layout = SP_CHANNELS_LAST;
        picture_arrange(&c->input, (axes_form){op->layout, c->has_batch, c->has_channels});
    }
    bool fits_bytes = c->input.picture->stored.dtype == SP_UINT8 && op->dtype == SP_FLOAT32 &&
                      op->precision == SP_PRECISION_NATIVE &&
                      number_convert(&fill, SP_FLOAT32, SP_UINT8);
    if (fits_bytes && (op->kind == SP_CONV || op->kind == SP_AVG_POOL)) {
        op->input = (sp_operand){.has_dtype = true, .dtype = SP_UINT8};
        if (replies_bytes)
            op->output = op->input;
    } else if (fits_bytes && replies_bytes && only_picks_cells(c) && !c->activation) {
        op->dtype = SP_UINT8;
        op->fill_value = fill;
        op->footprint = has_named_element(c);
    }
    layout_describe_output(c);
}
