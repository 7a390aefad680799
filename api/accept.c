#include "accept.h"

#include "codecs/floats.h"

static int specificity_of(text range, text type)
{
    if (text_equals_ignoring_case(range, type))
        return 3;
    text family = text_split(&range, '/');
    if (text_is(family, "*"))
        return 1;
    bool covers = text_is(range, "*") && text_equals_ignoring_case(family, text_split(&type, '/'));
    return covers ? 2 : 0;
}

/* An unreadable weight counts as 0. */
static double quality_of(text parameters)
{
    double quality = 1;
    while (parameters.size > 0) {
        text value = text_split(&parameters, ';'), name = text_trim(text_split(&value, '='));
        if (text_equals_ignoring_case(name, text_of("q")))
            return double_read(text_trim(value).data, text_end(value), &quality) ? quality : 0;
    }
    return quality;
}

preference accept_preference(const char *header, const char *media_type)
{
    text rest = text_of(header), type = {media_type, strcspn(media_type, ";")};
    preference found = {0};
    for (int position = 0; rest.size > 0; position++) {
        text parameters = text_split(&rest, ','), range = text_trim(text_split(&parameters, ';'));
        int specificity = specificity_of(range, type);
        if (specificity > found.specificity)
            found = (preference){quality_of(parameters), specificity, position};
    }
    return found;
}

bool accept_prefers(preference a, preference b)
{
    if (!(a.quality > 0) || a.quality != b.quality)
        return a.quality > 0 && !(b.quality > a.quality);
    return a.specificity != b.specificity ? a.specificity > b.specificity : a.position < b.position;
}
