/* Reads the fields that shape a reply, and writes results in the chosen format. */
#ifndef API_REPLIES_REPLY_H
#define API_REPLIES_REPLY_H

#include "api/replies/results.h"

/* Takes those fields out of the form. Without `format`, style->format stays as it is. */
bool reply_read_style(api_job *job, form *f, reply_style *style);

/* Returns the word that asks for the format, such as "npy". */
const char *reply_format_name(format f);
bool reply_format_is_binary(format f);
bool reply_format_is_for_suites_only(format f);

/* The format of a file whose name ends in a dot and `extension`. False if there is none. */
bool reply_format_of_extension(const char *extension, format *format_out);

/* Checks that the format can hold the results, and charges for writing them. Call it before
 * computing. */
bool reply_charge_work(api_job *job, const reply_style *style, const results *r);

/* Writes the results in the style's format, which must not be text. */
bool reply_results(api_job *job, const reply_style *style, const results *r, api_reply *out);

/* Replies with a suite of files. Their names are relative paths of our own making. */
bool reply_files(api_job *job, const reply_style *style, const zip_member *files, int count,
                 api_reply *out);

/* Makes `value` the reply's body. Returns true, so that a route can end with it. */
bool reply_json(const cJSON *value, api_reply *out);

#endif
