#include "server/cli/help.h"

#include "api/base/writer.h"
#include "api/routes/routes.h"
#include "server/settings/config.h"

#include <stdio.h>

enum { PAGE_WIDTH = 80 };

void help_print_overview(void)
{
    puts("Usage: samepad VERB SUBJECT [--NAME VALUE]... [-o FILE]\n"
         "       samepad [serve] [FLAGS]\n"
         "\n"
         "Runs padded convolution, pooling and dilation exactly as TensorFlow, PyTorch, MindSpore\n"
         "or ONNX would. samepad VERB --help has examples.\n"
         "\n"
         "Verbs:");
    for (const verb *v = verbs; v->name; v++)
        printf("  %-10s %s\n", v->name, v->summary);
    printf("  %-10s %s\n\nFlags of the server:\n", "serve",
           "answer the same questions over HTTP, with a playground for the browser");
    config_print_help();
}

/* Adds a word to an indented paragraph. `column` starts at 0. */
static void print_wrapped(const char *prefix, const char *word, int *column)
{
    if (*column + 1 + (int)(strlen(prefix) + strlen(word)) > PAGE_WIDTH) {
        putchar('\n');
        *column = 0;
    }
    *column += printf("%s%s%s", *column ? " " : "  ", prefix, word);
}

static void print_ops(void)
{
    int column = 0;
    puts("\nOps (name one before --help to see its arguments):");
    for (const op_info *op = ops; op->name; op++)
        print_wrapped("", op->name, &column);
    putchar('\n');
}

/* The names come from the route that lists them over HTTP. */
static bool print_arguments(api_job *job, const op_info *op)
{
    route_input in = {0};
    api_reply reply;
    if (!routes_answer(job, routes_find("/v1/ops").route, &in, &reply))
        return false;
    const cJSON *listed = cJSON_Parse(writer_join(&reply.body).data), *its_ops, *name;
    const cJSON *dialects = cJSON_GetObjectItem(listed, "dialects");
    cJSON_ArrayForEach (its_ops, dialects) {
        const cJSON *names = cJSON_GetObjectItem(its_ops, op->name);
        if (!names)
            continue;
        int column = 0;
        printf("\nArguments of %s with --dialect %s:\n", op->name, its_ops->string);
        cJSON_ArrayForEach (name, names)
            print_wrapped("--", name->valuestring, &column);
        putchar('\n');
    }
    return true;
}

bool help_print_verb(api_job *job, const command *c)
{
    const verb *v = c->verb;
    printf("Usage: samepad %s SUBJECT [--NAME VALUE]... [-o FILE]\n\nThis command will %s.\n\n",
           v->name, v->summary);
    puts("SUBJECT is an op, a line of PyTorch, Keras, tf.nn or MindSpore code in quotes,\n"
         "a request's JSON file, an .onnx or .tflite file, or a model's name or folder.\n"
         "The exit status is 0, or 1 if diagnose finds a difference, or 2 for an error.\n"
         "\n"
         "Flags:\n"
         "  --NAME VALUE       an argument: a word, a number, a list such as 2,2, or JSON\n"
         "  --NAME @FILE       the same from a file, or with @- from standard input; a\n"
         "                     tensor may be npy, npz, safetensors, text, an image or raw\n"
         "  --input.shape LIST a tensor's shape; also .dtype, .fill and .random (a seed)\n"
         "  --dialect NAME     the rules of tensorflow, pytorch, mindspore, onnx or tflite\n"
         "  -o FILE            write the reply here, in the format of its extension\n"
         "  --format NAME      by default text on a terminal, and json in a pipe\n"
         "  --threads N        cores to use; also --memory, --max-work and --models");
    printf("%s%s", text_starts(text_of(v->details), " ") ? "" : "\n", v->details);

    const op_info *op = c->subject ? op_find(text_of(c->subject)) : NULL;
    if (op)
        return print_arguments(job, op);
    print_ops();
    return true;
}
