/* Requests through api/ in-process, for the fuzzers and the allocation sweep. */
#ifndef TESTS_HARNESS_H
#define TESTS_HARNESS_H

#include "api/api.h"

/* Answers a request written as "METHOD PATH?QUERY [ENCODING or JSON LENGTH]", a newline and
 * the body; nothing is percent-encoded. Aborts if the reply breaks the contract or memory is left
 * over. Returns the status. */
int harness_send(text request);

#endif
