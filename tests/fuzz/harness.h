/* Requests through api/ in-process, for the fuzzers and the allocation sweep. */
#ifndef TESTS_HARNESS_H
#define TESTS_HARNESS_H

#include "api/api.h"

/* Answers a request written as "METHOD PATH?QUERY [ENCODING or JSON LENGTH]", a newline and
 * the body; nothing is percent-encoded. Aborts if the reply breaks the contract or memory is left
 * over. Returns the status. */
int harness_send(text request);

/* Stops the request once it has asked *checks_left times whether it may go on, and then sends it
 * again. Leaves *checks_left negative if it was stopped. harness_send() picks a number itself. */
int harness_send_and_stop(text request, long *checks_left);

#endif
