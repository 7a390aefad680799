#include "api/formats/hex.h"

#include "api/request/scan.h"

#include <ctype.h>

enum { BITS_PER_DIGIT = 4, LONGEST_WORD = 256 };

static const char digits[] = "0123456789abcdef";

/* ---- Reading ---- */

/* Returns `rest` without the white space and the comments at its beginning. */
static text skip_gap(api_job *job, text rest)
{
    for (;;) {
        rest = text_between(scan_past_space(job, rest.data, text_end(rest)), text_end(rest));
        const char *closer = text_starts(rest, "//") ? "\n" : text_starts(rest, "/*") ? "*/" : NULL;
        if (!closer || !job_tick(job, 2))
            return rest;
        const char *end = scan_for(job, (text){rest.data + 2, rest.size - 2}, text_of(closer));
        rest = text_between(end ? end + strlen(closer) : text_end(rest), text_end(rest));
    }
}

/* Takes the next word from `rest`. It is empty at the end. */
static text take_word(api_job *job, text *rest)
{
    text from = skip_gap(job, *rest);
    size_t size = from.size > 0;
    while (size < from.size && size <= LONGEST_WORD && !strchr(" \t\r\n/", from.data[size]))
        size++;
    *rest = (text){from.data + size, from.size - size};
    return (text){from.data, job_tick(job, (int64_t)size) ? size : 0};
}

/* False unless the word is a hexadecimal number of at most `width` bits. */
static bool parse_word(text word, size_t width, uint64_t *bits_out)
{
    *bits_out = 0;
    for (size_t i = 0; i < word.size; i++) {
        if (word.data[i] == '_' && i > 0)
            continue;
        const char *digit = memchr(digits, tolower((unsigned char)word.data[i]), sizeof digits - 1);
        if (!digit || *bits_out >> (width - BITS_PER_DIGIT))
            return false;
        *bits_out = *bits_out << BITS_PER_DIGIT | (uint64_t)(digit - digits);
    }
    return word.size > 0 && word.size <= LONGEST_WORD;
}

static bool refuse_word(api_job *job, const tensor *t, int64_t index, text word)
{
    const char *shown = text_excerpt(job->arena, word);
    if (word.data[0] == '@')
        return FAIL(job, API_BAD_REQUEST, t->name,
                    "%s has the address %s where value %" PRId64
                    " belongs; the values must be in order from 0",
                    t->name, shown, index);
    bool is_undefined = strpbrk(shown, "xXzZ") && !text_starts(word, "0x");
    return FAIL(job, API_BAD_REQUEST, t->name,
                "value %" PRId64
                " of %s is \"%s\", which is not the %zu bits of %s in hexadecimal%s",
                index, t->name, shown, 8 * sp_dtype_size(t->dtype), sp_dtype_name(t->dtype),
                is_undefined ? "; a simulator writes x or z for bits that nothing has set" : "");
}

/* Counts the values, and stores them unless `data` is NULL. */
static bool read_words(api_job *job, tensor *t, text rest, char *data)
{
    size_t size = sp_dtype_size(t->dtype);
    int64_t count = 0;
    for (text word; (word = take_word(job, &rest)).size > 0;) {
        uint64_t bits;
        bool is_address =
            word.data[0] == '@' && parse_word((text){word.data + 1, word.size - 1}, 64, &bits);
        if (is_address && bits == (uint64_t)count)
            continue;
        if (!parse_word(word, 8 * size, &bits))
            return refuse_word(job, t, count, word);
        if (data)
            memcpy(data + (size_t)count * size, &bits, size);
        count++;
    }
    t->shape[0] = t->count = count;
    return !job->stopped;
}

bool hex_read(api_job *job, tensor *t, text source)
{
    t->rank = 1;
    t->typed = true;
    if (!strip_text_file(job, t->name, &source))
        return false;
    if (!job_charge_work(job, 2.0 * (double)source.size * WORK_PER_SCANNED_BYTE))
        return false;
    if (!read_words(job, t, source, NULL))
        return false;
    if (t->count == 0)
        return FAIL(job, API_BAD_REQUEST, t->name, "%s holds no values", t->name);
    char *data = tensor_allocate(job, t);
    return data && read_words(job, t, source, data);
}

/* ---- Writing ---- */

uint64_t hex_bits(const tensor *t, int64_t index)
{
    size_t size = sp_dtype_size(t->dtype);
    uint64_t bits = 0;
    memcpy(&bits, (const char *)t->data + (size_t)index * size, size);
    return bits;
}

bool hex_write(api_job *job, writer *w, const tensor *t)
{
    int length = 2 * (int)sp_dtype_size(t->dtype);
    for (int64_t i = 0; i < t->count; i++) {
        char *to = writer_reserve(w, (size_t)length + 1);
        if (!to || !job_tick(job, length))
            return false;
        uint64_t bits = hex_bits(t, i);
        for (int place = length - 1; place >= 0; place--)
            *to++ = digits[bits >> BITS_PER_DIGIT * place & 0xf];
        *to++ = '\n';
        writer_commit(w, to);
    }
    return true;
}
