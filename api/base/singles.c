/* Converts float32 values to and from text in batches. The text is split or joined one number at a
 * time, with no branch on a sign or a length, since those vary at random. The arithmetic is done
 * for a whole batch, in loops that compilers vectorise. Digits are held one to a byte, with the
 * first digit in the lowest byte. */
#include "api/base/singles.h"

#include "api/base/bytes.h"

#include <math.h>

#define IN_EACH_BYTE(byte) (0x0101010101010101ULL * (byte))

enum { BATCH = 64 };

static inline float float_of(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint32_t bits_of(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* ---- Reading ---- */

enum { MOST_UNITS = 7, MOST_DECIMALS = 24, BLOCK_BYTES = 64 };

/* Reading a number may touch this many bytes from the start of the block that holds its comma. */
enum { MARGIN = BLOCK_BYTES + MOST_DECIMALS + 8 };

typedef struct read_batch {
    const char
        *starts[BATCH + BLOCK_BYTES]; /* of the elements, with their brackets and white space */
    const char *ends[BATCH];          /* of the numbers in them */
    int32_t units[BATCH];
    uint64_t decimals[MOST_DECIMALS / 8][BATCH]; /* filled up with zeros; perhaps not digits */
    uint32_t bits[BATCH];
    uint32_t uncertain[BATCH]; /* not 0 if `bits` may be wrong */
} read_batch;

/* Stores the sign, the integer part and the decimals of the element between `at` and `end` as
 * number `i` of the batch. Returns false if it is not a short decimal without an exponent. */
static inline bool split_number(read_batch *b, int i, const char *at, const char *end)
{
    static const uint64_t masks[2 * MOST_DECIMALS / 8] = {UINT64_MAX, UINT64_MAX, UINT64_MAX};
    while (is_space(*at) || *at == '[')
        at++;
    while (end > at && (end[-1] == ']' || is_space(end[-1])))
        end--;
    bool negative = *at == '-';
    at += negative;
    const char *first = at;
    int32_t units = 0;
    for (; is_digit(*at) && at < first + MOST_UNITS; at++)
        units = 10 * units + (*at - '0');
    int64_t count = end - at - (at < end);
    if (at == first || (at > first + 1 && *first == '0') ||
        (at < end && (*at != '.' || count < 1 || count > MOST_DECIMALS)))
        return false;
#pragma GCC unroll 3
    for (int w = 0; w < MOST_DECIMALS / 8; w++) {
        uint64_t word, mask;
        memcpy(&word, at + 1 + 8 * w, sizeof word);
        memcpy(&mask, (const char *)masks + MOST_DECIMALS - count + 8 * w, sizeof mask);
        b->decimals[w][i] = (word ^ IN_EACH_BYTE('0')) & mask;
    }
    b->units[i] = units;
    b->bits[i] = (uint32_t)negative << 31;
    b->ends[i] = end;
    return true;
}

/* Each step joins neighbouring groups of digits. */
static inline int32_t gather_digits(uint32_t four)
{
    uint32_t twos = (four * (10 << 8 | 1) >> 8) & 0x00ff00ff;
    return (int32_t)(twos * (100 << 16 | 1) >> 16);
}

static inline double gather_eight(uint64_t digits)
{
    return gather_digits((uint32_t)digits) * 10000 + gather_digits((uint32_t)(digits >> 32));
}

static inline uint64_t above_nine(uint64_t digits)
{
    return (digits | (digits + IN_EACH_BYTE(0x80 - 10))) & IN_EACH_BYTE(0x80);
}

static inline uint32_t fold_halves(uint64_t word)
{
    return (uint32_t)word | (uint32_t)(word >> 32);
}

/* Two doubles bracket each number. If both round to one float, that is the nearest. */
VECTORISED static bool find_values(read_batch *b)
{
    uint32_t any_uncertain = 0;
    for (int i = 0; i < BATCH; i++) {
        uint64_t first = b->decimals[0][i], second = b->decimals[1][i], rest = b->decimals[2][i];
        double low = b->units[i] + gather_eight(first) * 1e-8 + gather_eight(second) * 1e-16;
        double high = low + (int32_t)(-(fold_halves(rest) & INT32_MAX) >> 31) * 1e-16;
        uint32_t bits = bits_of((float)(low * (1 - 0x1p-50)));
        b->bits[i] |= bits;
        b->uncertain[i] = (bits ^ bits_of((float)(high * (1 + 0x1p-50)))) |
                          fold_halves(above_nine(first) | above_nine(second) | above_nine(rest));
        any_uncertain |= b->uncertain[i];
    }
    return any_uncertain != 0;
}

/* Reads the uncertain numbers again, with the exact parser. Returns how many elements come before
 * the first that is not a finite number. */
static int reread_uncertain(const read_batch *b, int size, float *values)
{
    for (int i = 0; i < size; i++) {
        if (!b->uncertain[i])
            continue;
        const char *number = b->starts[i] + strspn(b->starts[i], "[ \t\r\n");
        const char *end = float_read(number, b->ends[i], &values[i]);
        if (end != b->ends[i] || !isfinite(values[i]))
            return i;
    }
    return size;
}

/* Returns a bit for each comma in the block. */
static inline uint64_t commas_in_block(const char *block)
{
    uint64_t commas = 0;
#pragma GCC unroll 4
    for (int i = 0; i < BLOCK_BYTES; i += VECTOR_BYTES)
        commas |= bytes_mask((byte_vector)(bytes_load(block + i) == ',')) << i;
    return commas;
}

/* Finds where up to `most` elements that a comma follows end, and returns how many. With all of
 * them known first, the CPU can split several numbers at once. */
VECTORISED static int find_elements(read_batch *b, const char *end, int most)
{
    int found = 0;
    for (const char *block = b->starts[0]; found < most && end - block >= MARGIN;
         block += BLOCK_BYTES) {
        uint64_t commas = commas_in_block(block);
        if (!commas)
            break;
        const char **next = b->starts + 1 + found;
        found += __builtin_popcountll(commas);
        /* Eight at a time, needed or not, so that the number of rounds is predictable. */
        while (commas) {
#pragma GCC unroll 8
            for (int i = 0; i < 8; i++, commas &= commas - 1)
                *next++ = block + 1 + __builtin_ctzll(commas | 1ULL << 63);
        }
    }
    return found < most ? found : most;
}

/* As singles_read(), but it stops within MARGIN bytes of `end`. */
static int64_t read_batches(const char **at, const char *end, float *values_out, int64_t count)
{
    read_batch b;
    int64_t done = 0;
    for (int size = BATCH; size == BATCH; done += size) {
        b.starts[0] = *at;
        int found = find_elements(&b, end, count - done < BATCH ? (int)(count - done) : BATCH);
        for (size = 0; size < found; size++)
            if (!split_number(&b, size, b.starts[size], b.starts[size + 1] - 1))
                break;
        if (size == 0)
            break;
        for (int i = size; i < BATCH; i++)
            b.decimals[0][i] = b.decimals[1][i] = b.decimals[2][i] = b.bits[i] = b.units[i] = 0;
        bool has_uncertain = find_values(&b);
        memcpy(values_out + done, b.bits, (size_t)size * sizeof(float));
        size = has_uncertain ? reread_uncertain(&b, size, values_out + done) : size;
        *at = b.starts[size];
    }
    return done;
}

int64_t singles_read(const char **at, const char *end, float *values_out, int64_t count)
{
    int64_t done = read_batches(at, end, values_out, count);
    if (done == count || end - *at > 2 * MARGIN)
        return done;
    /* The last numbers are read from a copy that has a margin. */
    char copy[3 * MARGIN] = "";
    const char *in_copy = memcpy(copy, *at, (size_t)(end - *at));
    done += read_batches(&in_copy, copy + sizeof copy, values_out + done, count - done);
    *at += in_copy - copy;
    return done;
}

/* ---- Writing ---- */

/* Values as UUUUU.DDDDDDDDDD, in four groups of four places. The point counts as a 0. */
typedef struct write_batch {
    uint32_t bits[BATCH];
    uint32_t groups[4][BATCH];
} write_batch;

/* 0 and the magnitudes between these need no exponent. */
enum { BITS_OF_1E_MINUS_3 = 0x3a83126f, BITS_OF_1E5 = 0x47c35000 };

static inline bool needs_no_exponent(uint32_t bits)
{
    return (bits == 0) |
           ((bits & INT32_MAX) - BITS_OF_1E_MINUS_3 < BITS_OF_1E5 - BITS_OF_1E_MINUS_3);
}

/* From here to find_digits(), a comparison would keep the compiler from vectorising. */
static inline int32_t if_negative(int32_t number, int32_t yes, int32_t no)
{
    return no ^ ((yes ^ no) & number >> 31);
}

/* Returns 10 to the power `n`, which is exact for `n` up to 10. */
static inline float power_of_ten(int32_t n)
{
    return (float)(if_negative(-(n & 1), 10, 1) * if_negative(-(n & 2), 100, 1)) *
           (float)if_negative(-(n & 8), 100000000, if_negative(-(n & 4), 10000, 1));
}

/* The shortest decimals of a float with this fraction and binary exponent, times `unit`.
 *
 * That is the power of ten for the first decimal place that is finer than the gap between floats.
 * The reals that round to this float then span 1 to 10 of its units. If a multiple of ten is among
 * them, it is the only one and the shortest; otherwise all are as long, and the nearest is best.
 * Every product is exact. */
static inline int32_t shortest_decimals(float fraction, int32_t exponent, float unit)
{
    double exact = (double)fraction * unit;
    double half_gap = float_of((uint32_t)(exponent - 24 + 127) << 23) * unit;
    int32_t lowest = (int32_t)(exact - half_gap + 1), highest = (int32_t)(exact + half_gap);
    int32_t round = highest / 10 * 10, nearest = (int32_t)(exact + 0x1p52 - 0x1p52);
    return if_negative(round - lowest, nearest, round);
}

/* Each step halves the groups of digits, dividing by a multiplication. */
static inline uint32_t spread_digits(uint32_t below_10000)
{
    uint32_t hundreds = below_10000 * 10486 >> 20;
    uint32_t twos = hundreds | (below_10000 - 100 * hundreds) << 16;
    uint32_t tens = (twos * 103 >> 10) & 0x000f000f;
    return tens | (twos - 10 * tens) << 8;
}

/* Fills `groups`. They mean nothing for a value that needs an exponent. Each stage has a loop of
 * its own, because the CPU overlaps the rounds of a short loop and not those of a long one. */
VECTORISED static void find_digits(write_batch *b)
{
    int32_t exponents[BATCH], units[BATCH], decimals[BATCH];
    float fractions[BATCH], scales[BATCH];
    for (int i = 0; i < BATCH; i++) {
        int32_t bits = (int32_t)(b->bits[i] & INT32_MAX);
        bits = if_negative(bits - BITS_OF_1E5, bits, 0);
        exponents[i] =
            (if_negative(bits - BITS_OF_1E_MINUS_3, BITS_OF_1E_MINUS_3, bits) >> 23) - 127;
        float size = float_of((uint32_t)bits);
        units[i] = (int32_t)size;
        fractions[i] = size - (float)units[i];
        scales[i] =
            power_of_ten(((23 - exponents[i]) * 1233 >> 12) + 1); /* 1233 / 4096 is log10(2) */
    }
    for (int i = 0; i < BATCH; i++)
        decimals[i] = shortest_decimals(fractions[i], exponents[i], scales[i]);
    for (int i = 0; i < BATCH; i++) {
        double ten_places = (double)decimals[i] * (1e10F / scales[i]);
        int32_t first = (int32_t)((ten_places + 0.5) * 1e-8);
        uint32_t rest = (uint32_t)(int32_t)(ten_places - first * 1e8);
        b->groups[0][i] = (uint32_t)units[i] / 10;
        b->groups[1][i] = (uint32_t)units[i] % 10 * 1000 + (uint32_t)first;
        b->groups[2][i] = rest / 10000;
        b->groups[3][i] = rest % 10000;
    }
    for (int group = 0; group < 4; group++)
        for (int i = 0; i < BATCH; i++)
            b->groups[group][i] = spread_digits(b->groups[group][i]);
}

/* Writes number `i` of the batch without leading or trailing zeros. A zero before the point stays.
 */
static inline char *write_without_exponent(char *to, const write_batch *b, int i)
{
    const uint64_t last_unit = 1ULL << 32, point = (uint64_t)('0' ^ '.') << 40;
    uint64_t head = b->groups[0][i] | (uint64_t)b->groups[1][i] << 32;
    uint64_t tail = b->groups[2][i] | (uint64_t)b->groups[3][i] << 32;
    int skipped = __builtin_ctzll(head | last_unit) / 8;
    int spare = __builtin_clzll(tail | ((head | last_unit) & -(uint64_t)!tail)) / 8 + 8 * !tail;
    head = (head ^ IN_EACH_BYTE('0') ^ point) >> 8 * skipped;
    tail ^= IN_EACH_BYTE('0');
    *to = '-';
    to += b->bits[i] >> 31;
    memcpy(to, &head, sizeof head);
    memcpy(to + 8 - skipped, &tail, sizeof tail);
    return to + (16 - skipped - spare);
}

char *singles_write(char *to, const float *values, int64_t count)
{
    write_batch b;
    memset(b.bits, 0, sizeof b.bits);
    for (; count > 0; count -= BATCH) {
        int size = count < BATCH ? (int)count : BATCH;
        memcpy(b.bits, values, (size_t)size * sizeof *values);
        values += size;
        find_digits(&b);
        for (int i = 0; i < size; i++) {
            to = needs_no_exponent(b.bits[i])
                     ? write_without_exponent(to, &b, i)
                     : number_write(to, SP_FLOAT32, (sp_scalar){.f = float_of(b.bits[i])});
            *to++ = ',';
        }
    }
    return to;
}
