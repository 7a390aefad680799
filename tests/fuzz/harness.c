/* Sends a request written as text to api_handle(), and checks what every reply must satisfy. */
#include "harness.h"

#include "api/models/load.h"

#include <cJSON.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_PARAMETERS = 16, MOST_CHECKS_BEFORE_STOP = 64 };

/* Small enough that a fuzzer meets every limit and no request takes long. */
static api_config config = {
    {.max_body = 1 << 18, .max_tensor = 1 << 18, .max_work = 2e8, .thread_count = 2}};

static void require(bool condition, const char *what)
{
    if (!condition) {
        fprintf(stderr, "broken contract: %s\n", what);
        abort();
    }
}

/* In its own heap block, so that AddressSanitizer sees a read past the NUL. */
typedef struct copies {
    char *blocks[2 * MOST_PARAMETERS + 4];
    int count;
} copies;

static text copy(copies *c, text t)
{
    char *block = c->blocks[c->count++] = calloc(t.size + 1, 1);
    return (text){memcpy(block, t.data, t.size), t.size};
}

static void check_reply(const api_response *response)
{
    require(response->status == 200 || (response->status >= 400 && response->status <= 503),
            "a known status");
    bool is_json = false;
    for (int i = 0; i < response->header_count; i++) {
        const char *value = response->headers[i].value;
        require(value[0] && !strpbrk(value, "\r\n"), "a header of one line");
        is_json |= strcmp(response->headers[i].name, "Content-Type") == 0 &&
                   strcmp(value, "application/json") == 0;
    }
    char *body = calloc(response->body.size + 1, 1), *end = body;
    for (int i = 0; i < response->body.count; i++)
        end = mempcpy(end, response->body.parts[i].data, response->body.parts[i].size);
    if (is_json) {
        cJSON *reply = cJSON_ParseWithOpts(body, NULL, true);
        const char *message = cJSON_GetStringValue(cJSON_GetObjectItem(reply, "error"));
        require(reply != NULL, "a reply in valid JSON");
        require(response->status == 200 || (message && message[0]), "an error with a message");
        cJSON_Delete(reply);
    }
    require(is_json || response->status == 200, "an error in JSON");
    free(body);
}

/* Stops a request, as a server does to move it to another thread. */
static bool count_down(void *checks_left, double work)
{
    (void)work;
    return (*(long *)checks_left)-- > 0;
}

int harness_send_and_stop(text request, long *checks_left)
{
    static budget requests, lasting;
    static arena models = {.budget = &lasting};
    if (requests.limit == 0) {
        api_init();
        budget_init(&requests, 64 << 20);
        budget_init(&lasting, 64 << 20);
        require(models_load(NULL, 2, &models, &config.models, NULL), "the built-in models");
    }
    copies c = {0};
    arena a = {.budget = &requests};
    api_parameter parameters[MOST_PARAMETERS];
    api_request r = {
        .query = parameters, .arena = &a, .control = {count_down, .context = checks_left}};
    text line = text_split(&request, '\n');
    r.method = copy(&c, text_split(&line, ' ')).data;
    text query = text_split(&line, ' ');
    r.path = copy(&c, text_split(&query, '?')).data;
    const char *option = line.size ? copy(&c, line).data : NULL;
    if (option && is_digit(option[0]))
        r.inference_header = option;
    else
        r.content_encoding = option;
    r.body = copy(&c, request);
    while (query.size > 0 && r.query_count < MOST_PARAMETERS) {
        text value = text_split(&query, '&'), name = text_split(&value, '=');
        parameters[r.query_count++] = (api_parameter){copy(&c, name), copy(&c, value)};
    }

    api_response response;
    if (!api_handle(&config, &r, &response)) {
        require(budget_used(&requests) == 0, "all memory given back by a stopped request");
        r.control.proceed = NULL;
        require(api_handle(&config, &r, &response), "an answer at the second try");
    }
    check_reply(&response);
    arena_clear(&a);
    require(budget_used(&requests) == 0, "all memory given back");
    for (int i = 0; i < c.count; i++)
        free(c.blocks[i]);
    return response.status;
}

int harness_send(text request)
{
    return harness_send_and_stop(request, &(long){(long)request.size % MOST_CHECKS_BEFORE_STOP});
}
