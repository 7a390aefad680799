/* libFuzzer targets. The program's name picks one. Each parser is reached as a client reaches it:
 * a fixed start steers the input there, and what it accepts goes on through the kernels. */
#include "harness.h"
#include "server/http/access.h"

#include <errno.h>
#include <stdlib.h>

#define IDENTITY "POST /v1/max_pool2d?ksize=1"
#define TEXT(literal)                                                                              \
    {                                                                                              \
        literal, sizeof(literal) - 1                                                               \
    }

static const struct {
    const char *name;
    text start;
    const char *end; /* may be NULL */
} targets[] = {
    {"request", TEXT("")},
    {"json", TEXT("POST /v1/conv2d\n")},
    {"npy", TEXT(IDENTITY "\n")},
    {"safetensors", TEXT("POST /v1/conv2d?format=safetensors\n")},
    {"multipart", TEXT("POST /v1/conv2d\n")},
    {"gzip", TEXT("POST /v1/conv2d gzip\n")},
    {"pipeline", TEXT("POST /v1/pipeline\n")},
    {"inference", TEXT("POST /v2/models/edges/infer ")},
    {"image", TEXT("POST /v1/conv2d?filter=box&padding=SAME&format=png\n")},
    {"query", TEXT("POST /v1/conv2d?")},
    {"npz", TEXT("POST /v1/conv2d?format=npz\n")},
    /* Its first line is the rest of the query, which may describe a raw dump or hold base64. */
    {"text", TEXT("POST /v1/max_pool1d?ksize=1&format=csv&")},
    {"onnx",
     TEXT("POST /v1/pipeline?input.shape=2,4,3,5&input.random=1&outputs=*\n"
          "--b\r\nContent-Disposition: form-data; name=model\r\n\r\n"),
     "\r\n--b--"},
    /* Its first line is the rest of the query, which describes the inputs. */
    {"tflite", TEXT("POST /v1/pipeline?outputs=*&"), "\r\n--b--"},
    /* Its first line is the rest of the path, which compares two models or makes vectors of one. */
    {"ports", TEXT("POST /v1/pipeline/")},
    {"layer",
     TEXT("POST /v1/layer/padding?input.shape=1,8,8,8\n"
          "--b\r\nContent-Disposition: form-data; name=layer\r\n\r\n"),
     "\r\n--b--"},
};

static void fuzz_headers(text input)
{
    char *fields[3];
    for (int i = 0; i < 3; i++) {
        text line = text_split(&input, '\n');
        fields[i] = strndup(line.data, line.size);
    }
    access_check_list(fields[2], NULL);
    access_has_key(fields[0], text_of("key"));
    text host = text_of(fields[1]);
    access_allows_host(host, fields[2]);
    if (access_allows_origin(fields[0], host, fields[2]) && strpbrk(fields[0], "\r <\""))
        abort(); /* an allowed origin is repeated in a header */
    for (int i = 0; i < 3; i++)
        free(fields[i]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    for (int i = 0; i < COUNT_OF(targets); i++) {
        if (strcmp(program_invocation_short_name, targets[i].name) != 0)
            continue;
        text start = targets[i].start, end = text_of(targets[i].end ? targets[i].end : "");
        char *request = malloc(start.size + size + end.size + 1);
        memcpy(mempcpy(mempcpy(request, start.data, start.size), data, size), end.data, end.size);
        harness_send((text){request, start.size + size + end.size});
        free(request);
        return 0;
    }
    fuzz_headers((text){(const char *)data, size});
    return 0;
}
