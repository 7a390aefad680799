/* Puts a finished comparison into sentences. */
#ifndef API_PORTS_SUMMARY_H
#define API_PORTS_SUMMARY_H

#include "api/ports/verdicts.h"

const char *summary_of(const verdicts *v);

#endif
