#include "api/base/floats.h"

#include <charconv>
#include <fast_float/fast_float.h>

namespace
{
template <typename Float> const char *read(const char *begin, const char *end, Float *value)
{
    auto [rest, error] = fast_float::from_chars(begin, end, *value);
    return error == std::errc::invalid_argument ? nullptr : rest;
}
} // namespace

const char *float_read(const char *begin, const char *end, float *value_out)
{
    return read(begin, end, value_out);
}

const char *double_read(const char *begin, const char *end, double *value_out)
{
    return read(begin, end, value_out);
}

char *float_write(char *to, float value)
{
    return std::to_chars(to, to + FLOAT_TEXT_BYTES, value).ptr;
}

char *double_write(char *to, double value)
{
    return std::to_chars(to, to + FLOAT_TEXT_BYTES, value).ptr;
}
