/* Chooses the format of a reply from the media ranges and weights of an Accept header. */
#include "api/http/accept.h"

#include "api/base/floats.h"
#include "api/replies/formats.h"

/* How much a client wants one media type. */
typedef struct preference {
    double quality;  /* 0 if the type is not acceptable */
    int specificity; /* of the entry that decided: 3 names the type, 2 its family, 1 any type */
    int position;    /* of that entry in the header */
} preference;

const char *accept_media_type(format f)
{
    return reply_formats[f].media_type;
}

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

/* Parameters of `media_type`, such as a charset, are ignored. */
static preference preference_for(const char *header, const char *media_type)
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

/* Whether the client wants `a` strictly more than `b`. */
static bool prefers(preference a, preference b)
{
    if (!(a.quality > 0)) /* it may be NaN */
        return false;
    if (a.quality != b.quality)
        return !(b.quality > a.quality);
    if (a.specificity != b.specificity)
        return a.specificity > b.specificity;
    return a.position < b.position;
}

/* HTTP libraries list text, images and plain bytes in the Accept header that they send by default.
 * So where JSON is acceptable, only another lossless format that suits the route can take its
 * place. */
format accept_preferred_format(const char *header, bool has_tensors)
{
    format best = FORMAT_JSON;
    if (!header)
        return best;
    preference highest = preference_for(header, reply_formats[best].media_type);
    bool takes_json = highest.quality > 0;
    for (format f = FORMAT_JSON + 1; f < FORMAT_NAMED_COUNT; f++) {
        bool is_lossless = reply_formats[f].is_lossless;
        if (reply_formats[f].is_for_suites_only)
            continue;
        if (takes_json && (!has_tensors || !is_lossless))
            continue;
        preference wanted = preference_for(header, reply_formats[f].media_type);
        bool ties = wanted.quality > 0 && !prefers(highest, wanted);
        if (prefers(wanted, highest) || (ties && is_lossless && !reply_formats[best].is_lossless)) {
            best = f;
            highest = wanted;
        }
    }
    return best;
}
