#include "server/cli/verbs.h"

#include <string.h>

/* The tests run every example here. */
const verb verbs[] = {
    {"run", "", "compute the output, and the padding that was applied",
     "Examples:\n"
     "  samepad run conv2d --input @x.npy --filter @w.npy --padding same -o y.npy\n"
     "  samepad run 'nn.MaxPool2d(2)' --input '[[1,2,3,4],[5,6,7,8]]'\n"
     "  samepad run edges --input @photo.jpg -o edges.png\n"},
    {"padding", "/padding", "work out the padding and the output's shape, from shapes alone",
     "Examples:\n"
     "  samepad padding 'Conv2D(64, 3, strides=2, padding=\"same\")' --input.shape None,224,224,3\n"
     "  samepad padding max_pool2d --input.shape 1,7,7,1 --ksize 3 --strides 2 --padding same\n"
     "  samepad padding net.onnx\n"},
    {"explain", "/explain", "show the arithmetic behind one cell of the output",
     "  --cell INDEX       the cell, such as 0,2,1,0\n"
     "\n"
     "Examples:\n"
     "  samepad explain conv2d --input @x.npy --filter @w.npy --padding same --cell 0,0,0,0\n"},
    {"translate", "/translate", "write the same call for another framework",
     "  --to DIALECT       tensorflow, pytorch, mindspore, onnx or tflite\n"
     "\n"
     "Examples:\n"
     "  samepad translate 'Conv2D(64, 3, strides=2, padding=\"same\")' --input.shape 1,224,224,3 "
     "--to pytorch\n"},
    {"diagnose", "/diagnose", "say whether your own output is right, and if not, where and why",
     "  --candidate @FILE  your output; a raw dump needs no type or shape. For a model,\n"
     "                     also an archive of layers' outputs, or another model file\n"
     "  --tolerance N      how far a cell may be off, in place of the usual bound\n"
     "\n"
     "Examples:\n"
     "  samepad diagnose conv2d --input @x.npy --filter @w.npy --padding same --candidate @y.npy\n"
     "  samepad diagnose call.json --candidate @out.bin\n"
     "  samepad diagnose net.onnx --candidate @port.onnx\n"},
    {"vectors", "/vectors", "write test vectors: inputs with their right outputs",
     "  --count N          how many cases to draw, by default 100\n"
     "  --seed N           the same seed gives the same files\n"
     "  --format NAME      npy, raw, csv, hex for $readmemh, or c for C headers\n"
     "  -o FOLDER          write the cases here; a name that ends in .zip is an archive\n"
     "\n"
     "What you give is fixed, and the rest is drawn. A value may also be a range, such as 1..4\n"
     "or 8..64:8, or a list, such as '1|3|5'. Beside the op's arguments, every dialect takes:\n"
     "  --batch, --size, --in_channels, --out_channels, --groups, --depth_multiplier,\n"
     "  --kernel_size, --stride, --dilation, --bias, --per_channel, --input.low, --input.high\n"
     "\n"
     "Examples:\n"
     "  samepad vectors conv2d --count 20 --seed 1 -o suite\n"
     "  samepad vectors conv2d --dialect tflite --dtype int8 --kernel_size '1|3' --stride 1..2 \\\n"
     "      --groups 1 --format hex -o hex\n"
     "  samepad vectors net.onnx --format c -o layers\n"},
    {0},
};

const verb *verb_find(const char *name)
{
    for (const verb *v = verbs; v->name; v++)
        if (strcmp(name, v->name) == 0)
            return v;
    return NULL;
}
