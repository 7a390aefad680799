/* A table of the signatures of formats that people are likely to try. */
#include "api/formats/foreign.h"

struct foreign_format {
    const char *name, *advice;
    size_t offset; /* of the signature */
    text signature;
    /* These two confirm a signature that is too short to trust. */
    const char *ending; /* of the file; may be NULL */
    bool declares_size; /* the size of the file follows the signature, in 32 bits */
    const char *member; /* in place of a signature: how the name of a file in the zip ends */
};

#define AT(at, literal) .offset = (at), .signature = {literal, sizeof(literal) - 1}
#define AS_ARRAY "save the tensor as .npy or safetensors"
#define AS_IMAGE "convert it to PNG, JPEG or WebP"
#define AS_TABLE "save the sheet as CSV"
#define UNPACK "unpack it first"

static const foreign_format formats[] = {
    {"a MATLAB MAT-file", "write the matrix as CSV, with writematrix()", AT(0, "MATLAB ")},
    {"an HDF5 file", AS_ARRAY, AT(0, "\x89HDF\r\n\x1a\n")},
    {"a Python pickle", AS_ARRAY, AT(0, "\x80\x02"), .ending = "."},
    {"a Python pickle", AS_ARRAY, AT(0, "\x80\x03"), .ending = "."},
    {"a Python pickle", AS_ARRAY, AT(0, "\x80\x04\x95")},
    {"a Python pickle", AS_ARRAY, AT(0, "\x80\x05\x95")},
    {"a PyTorch .pt file", AS_ARRAY, AT(0, "\x80\x02\x8a\x0a\x6c\xfc\x9c\x46")},
    {"a PyTorch .pt file", AS_ARRAY, .member = "/data.pkl"},
    {"a Keras model", AS_ARRAY, .member = "model.weights.h5"},
    {"a TensorFlow Lite model", AS_ARRAY, AT(4, "TFL3")},
    {"a GGUF file", AS_ARRAY, AT(0, "GGUF")},
    {"a Parquet file", AS_ARRAY, AT(0, "PAR1")},
    {"an Arrow file", AS_ARRAY, AT(0, "ARROW1")},
    {"a DICOM file", AS_ARRAY, AT(128, "DICM")},
    {"a WAV file", AS_ARRAY, AT(8, "WAVEfmt ")},
    {"a GIF image", AS_IMAGE, AT(0, "GIF87a")},
    {"a GIF image", AS_IMAGE, AT(0, "GIF89a")},
    {"a TIFF image", AS_IMAGE, AT(0, "II*\0")},
    {"a TIFF image", AS_IMAGE, AT(0, "MM\0*")},
    {"a BMP image", AS_IMAGE, AT(0, "BM"), .declares_size = true},
    {"a HEIC image", AS_IMAGE, AT(4, "ftypheic")},
    {"an AVIF image", AS_IMAGE, AT(4, "ftypavif")},
    {"a PGM image", AS_IMAGE, AT(0, "P2\n")},
    {"a PPM image", AS_IMAGE, AT(0, "P3\n")},
    {"a PGM image", AS_IMAGE, AT(0, "P5\n")},
    {"a PPM image", AS_IMAGE, AT(0, "P6\n")},
    {"a PDF document", AS_IMAGE, AT(0, "%PDF-")},
    {"an Excel .xlsx workbook", AS_TABLE, .member = "xl/workbook.xml"},
    {"an Excel .xls workbook or another Office file", AS_TABLE, AT(0, "\xd0\xcf\x11\xe0\xa1\xb1")},
    {"an OpenDocument file", AS_TABLE, .member = "META-INF/manifest.xml"},
    {"a gzip file", UNPACK, AT(0, "\x1f\x8b\x08")},
    {"a bzip2 file", UNPACK, AT(4, "1AY&SY")},
    {"an xz file", UNPACK, AT(1, "7zXZ\0")},
    {"a Zstandard file", UNPACK, AT(0, "\x28\xb5\x2f\xfd")},
    {"a tar archive", UNPACK, AT(257, "ustar")},
    {"a Git LFS pointer", "run git lfs pull", AT(0, "version https://git-lfs")},
};

static bool has_signature(text bytes, const foreign_format *f)
{
    size_t end = f->offset + f->signature.size;
    if (f->member || bytes.size < end)
        return false;
    if (memcmp(bytes.data + f->offset, f->signature.data, f->signature.size) != 0)
        return false;
    if (f->declares_size) {
        uint32_t size = (uint32_t)bytes.size;
        return bytes.size >= end + sizeof size && memcmp(bytes.data + end, &size, sizeof size) == 0;
    }
    return !f->ending || text_ends(bytes, f->ending);
}

const foreign_format *foreign_find(text bytes)
{
    for (const foreign_format *f = formats; f < formats + COUNT_OF(formats); f++)
        if (has_signature(bytes, f))
            return f;
    return NULL;
}

const foreign_format *foreign_find_by_member(const char *path)
{
    for (const foreign_format *f = formats; f < formats + COUNT_OF(formats); f++)
        if (f->member && text_ends(text_of(path), f->member))
            return f;
    return NULL;
}

bool foreign_refuse(api_job *job, const char *name, const foreign_format *known)
{
    return FAIL(job, API_BAD_REQUEST, name, "%s is %s, which is not read; %s", name, known->name,
                known->advice);
}
