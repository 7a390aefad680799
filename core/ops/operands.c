#include "core/ops/operands.h"

#include "core/ops/kinds.h"
#include "core/ops/quantization.h"

static bool gives_sums(const sp_op *op)
{
    if (op->quantization.rounding != SP_ROUND_NONE || (unsigned)op->kind >= SP_KIND_COUNT)
        return false;
    return sp_kind_info_of(op->kind)->reduction == SP_WINDOW_SUM;
}

sp_dtype sp_quantized_dtype(const sp_op *op, const sp_operand *operand)
{
    if (operand == &op->filter)
        return SP_INT8;
    if (operand == &op->bias || (operand == &op->output && gives_sums(op)))
        return op->dtype == SP_INT16 ? SP_INT64 : SP_INT32;
    return op->dtype;
}

sp_dtype sp_operand_dtype(const sp_op *op, const sp_operand *operand)
{
    if (operand->has_dtype)
        return operand->dtype;
    return sp_is_quantized(op) ? sp_quantized_dtype(op, operand) : op->dtype;
}

sp_layout sp_operand_layout(const sp_op *op, const sp_operand *operand)
{
    return operand->has_layout ? operand->layout : op->layout;
}
