/* JPEG, through libjpeg-turbo, which leaves a failed call by longjmp(). */
#include "api/formats/jpeg.h"

#include <setjmp.h>
#include <stdio.h>

#include <jpeglib.h> /* after stdio.h */

#include <jerror.h>

enum { MOST_SCANS = 256, ROWS_AT_ONCE = 16, PIECE_BYTES = 64 << 10 };

typedef struct session {
    api_job *job;
    const char *name; /* of the picture that is read */
    text unread;      /* the part of the file that the library has not been given yet */
    text exif;        /* empty until it is found */
    text profile_parts[UINT8_MAX + 1]; /* by their numbers, which count from 1 */
    int profile_part_count;
    bool may_lack_end; /* the end marker may be supplied, once */
    bool lacked_end;
    writer *file; /* of the picture that is written */
    struct jpeg_source_mgr source;
    struct jpeg_error_mgr errors;
    struct jpeg_progress_mgr progress;
    jmp_buf on_failure; /* whoever jumps here has set the job's error */
} session;

bool jpeg_detect(text file)
{
    return text_starts(file, "\xff\xd8\xff");
}

static void on_error(j_common_ptr jpeg)
{
    session *s = jpeg->client_data;
    char cause[JMSG_LENGTH_MAX];
    if (s->lacked_end && jpeg->err->msg_code != JERR_OUT_OF_MEMORY)
        jpeg->err->msg_code = JWRN_JPEG_EOF;
    jpeg->err->format_message(jpeg, cause);
    if (jpeg->err->msg_code == JERR_OUT_OF_MEMORY || !s->name)
        sp_fail(&s->job->error, SP_NO_MEMORY, NULL, "JPEG: %s", cause);
    else
        sp_fail(&s->job->error, API_BAD_REQUEST, s->name, "%s is a damaged or unsupported JPEG: %s",
                s->name, cause);
    longjmp(s->on_failure, 1);
}

/* After most warnings the library invents pixels, so they count as errors. The four that are let
 * through only show a careless encoder. */
static void on_message(j_common_ptr jpeg, int level)
{
    int code = jpeg->err->msg_code;
    if (level < 0 && code != JWRN_EXTRANEOUS_DATA && code != JWRN_JFIF_MAJOR &&
        code != JWRN_NOT_SEQUENTIAL && code != JWRN_ADOBE_XFORM)
        on_error(jpeg);
}

static void on_progress(j_common_ptr jpeg)
{
    session *s = jpeg->client_data;
    if (jpeg->is_decompressor && ((j_decompress_ptr)jpeg)->input_scan_number > MOST_SCANS) {
        sp_fail(&s->job->error, SP_TOO_LARGE, s->name, "%s is a JPEG of more than %d scans",
                s->name, MOST_SCANS);
        longjmp(s->on_failure, 1);
    }
    if (!job_may_proceed(s->job))
        longjmp(s->on_failure, 1);
}

static struct jpeg_error_mgr *begin_session(session *s, api_job *job, const char *name)
{
    *s = (session){.job = job, .name = name, .progress.progress_monitor = on_progress};
    jpeg_std_error(&s->errors);
    s->errors.error_exit = on_error;
    s->errors.emit_message = on_message;
    return &s->errors;
}

/* Points `rows` at the rows from number `first` on, and returns how many there are. */
static int list_rows(JSAMPROW rows[ROWS_AT_ONCE], const void *data, size_t row_bytes, size_t first,
                     size_t total)
{
    int count = 0;
    for (; count < ROWS_AT_ONCE && first + (size_t)count < total; count++)
        rows[count] = (JSAMPROW)data + (first + (size_t)count) * row_bytes;
    return count;
}

/* ---- Reading ---- */

/* The library gets the file a piece at a time, so that it can be stopped among any markers. */
static boolean fill_input_buffer(j_decompress_ptr jpeg)
{
    session *s = jpeg->client_data;
    size_t size = s->unread.size < PIECE_BYTES ? s->unread.size : PIECE_BYTES;
    if (size == 0 && s->may_lack_end && !s->lacked_end) {
        /* If more than the marker is missing, the library warns that it met one too early. */
        static const JOCTET end_marker[] = {0xff, JPEG_EOI};
        s->lacked_end = true;
        s->source.next_input_byte = end_marker;
        s->source.bytes_in_buffer = sizeof end_marker;
        return TRUE;
    }
    if (size == 0)
        ERREXIT(jpeg, JWRN_JPEG_EOF);
    if (!job_may_proceed(s->job))
        longjmp(s->on_failure, 1);
    s->source.next_input_byte = (const JOCTET *)s->unread.data;
    s->source.bytes_in_buffer = size;
    s->unread = text_between(s->unread.data + size, text_end(s->unread));
    return TRUE;
}

/* Takes the next `count` bytes from the library. Pieces lie end to end, so they are contiguous. */
static text take_bytes(j_decompress_ptr jpeg, size_t count)
{
    session *s = jpeg->client_data;
    if (s->lacked_end || count > s->source.bytes_in_buffer + s->unread.size)
        ERREXIT(jpeg, JWRN_JPEG_EOF);
    text taken = {s->unread.data - s->source.bytes_in_buffer, count};
    while (count > s->source.bytes_in_buffer) {
        count -= s->source.bytes_in_buffer;
        fill_input_buffer(jpeg);
    }
    s->source.next_input_byte += count;
    s->source.bytes_in_buffer -= count;
    return taken;
}

static void skip_bytes(j_decompress_ptr jpeg, long count)
{
    take_bytes(jpeg, count > 0 ? (size_t)count : 0);
}

static void do_nothing(j_decompress_ptr jpeg)
{
    (void)jpeg;
}

/* Takes a marker's block. The library's own list of markers takes quadratic time to build. */
static text take_block(j_decompress_ptr jpeg)
{
    const uint8_t *length = (const uint8_t *)take_bytes(jpeg, 2).data;
    size_t size = (size_t)length[0] << 8 | length[1];
    return take_bytes(jpeg, size < 2 ? 0 : size - 2);
}

/* Keeps the first EXIF block. */
static boolean read_app1(j_decompress_ptr jpeg)
{
    static const char mark[] = "Exif\0"; /* and one more NUL */
    session *s = jpeg->client_data;
    text block = take_block(jpeg);
    if (!s->exif.size && block.size > sizeof mark && memcmp(block.data, mark, sizeof mark) == 0)
        s->exif = text_between(block.data + sizeof mark, text_end(block));
    return TRUE;
}

/* Keeps a part of the colour profile. Its number and the count of parts follow the mark. */
static boolean read_app2(j_decompress_ptr jpeg)
{
    static const char mark[] = "ICC_PROFILE";
    session *s = jpeg->client_data;
    text block = take_block(jpeg);
    if (block.size > sizeof mark + 2 && memcmp(block.data, mark, sizeof mark) == 0) {
        const char *numbers = block.data + sizeof mark;
        s->profile_parts[(uint8_t)numbers[0]] = text_between(numbers + 2, text_end(block));
        s->profile_part_count = (uint8_t)numbers[1];
    }
    return TRUE;
}

/* A profile that lacks a part is no profile, as in a browser. */
static text join_profile(const session *s)
{
    size_t size = 0;
    for (int i = 1; i <= s->profile_part_count; i++) {
        if (s->profile_parts[i].size == 0)
            return (text){0};
        size += s->profile_parts[i].size;
    }
    char *whole = size > 0 ? arena_alloc(s->job->arena, size) : NULL, *end = whole;
    for (int i = 1; whole && i <= s->profile_part_count; i++)
        end = mempcpy(end, s->profile_parts[i].data, s->profile_parts[i].size);
    return (text){whole, whole ? size : 0};
}

static void read_header(struct jpeg_decompress_struct *jpeg, session *s, text file)
{
    s->unread = file;
    s->source = (struct jpeg_source_mgr){.init_source = do_nothing,
                                         .fill_input_buffer = fill_input_buffer,
                                         .skip_input_data = skip_bytes,
                                         .resync_to_restart = jpeg_resync_to_restart,
                                         .term_source = do_nothing};
    jpeg_create_decompress(jpeg);
    jpeg->progress = &s->progress;
    jpeg->src = &s->source;
    jpeg_set_marker_processor(jpeg, JPEG_APP0 + 1, read_app1);
    jpeg_set_marker_processor(jpeg, JPEG_APP0 + 2, read_app2);
    jpeg_read_header(jpeg, TRUE);
}

/* Adobe's programs store inks inverted, and say so with a marker. The rounding is TensorFlow's. */
static void read_cmyk_as_rgb(struct jpeg_decompress_struct *jpeg, uint8_t *to)
{
    JSAMPARRAY row =
        jpeg->mem->alloc_sarray((j_common_ptr)jpeg, JPOOL_IMAGE, 4 * jpeg->output_width, 1);
    int flip = jpeg->saw_Adobe_marker ? 0 : 255;
    while (jpeg->output_scanline < jpeg->output_height) {
        jpeg_read_scanlines(jpeg, row, 1);
        for (const uint8_t *ink = row[0]; ink < row[0] + (size_t)4 * jpeg->output_width; ink += 4)
            for (int i = 0; i < 3; i++)
                *to++ = (uint8_t)((ink[i] ^ flip) * (ink[3] ^ flip) / 255);
    }
}

/* Whether every component has had a scan, and in a progressive file every bit of it has. */
static bool has_all_scans(const struct jpeg_decompress_struct *jpeg)
{
    for (int c = 0; c < jpeg->num_components; c++) {
        if (!jpeg->comp_info[c].quant_table)
            return false;
        for (int i = 0; jpeg->coef_bits && i < DCTSIZE2; i++)
            if (jpeg->coef_bits[c][i] != 0)
                return false;
    }
    return true;
}

static bool read_pixels(struct jpeg_decompress_struct *jpeg, session *s, const picture *p, void *to)
{
    if (setjmp(s->on_failure))
        return false;
    read_header(jpeg, s, p->file);
    /* A progressive file's coefficients lie in the library's own memory. This holds their place in
     * the budget, and is never touched. */
    size_t cells = (size_t)(p->stored.width * p->stored.height);
    void *reservation = arena_alloc(
        s->job->arena,
        jpeg_has_multiple_scans(jpeg) ? cells * (size_t)jpeg->num_components * sizeof(JCOEF) : 1);
    if (!reservation)
        return false;
    s->may_lack_end = !jpeg->arith_code; /* arithmetic coding gives no sign of missing data */
    jpeg_start_decompress(jpeg);
    if (s->lacked_end && !has_all_scans(jpeg))
        ERREXIT(jpeg, JWRN_JPEG_EOF);
    if (jpeg->out_color_space == JCS_CMYK)
        read_cmyk_as_rgb(jpeg, to);
    for (JSAMPROW rows[ROWS_AT_ONCE]; jpeg->output_scanline < jpeg->output_height;)
        jpeg_read_scanlines(jpeg, rows,
                            (JDIMENSION)list_rows(rows, to,
                                                  (size_t)(p->stored.width * p->stored.channels),
                                                  jpeg->output_scanline, jpeg->output_height));
    arena_free(s->job->arena, reservation);
    return true;
}

static bool decode(api_job *job, const picture *p, void *to)
{
    session s;
    struct jpeg_decompress_struct jpeg = {.err = begin_session(&s, job, p->name),
                                          .client_data = &s};
    bool read = read_pixels(&jpeg, &s, p, to);
    jpeg_destroy_decompress(&jpeg);
    return read;
}

static bool read_description(struct jpeg_decompress_struct *jpeg, session *s, picture *p,
                             text *exif_out)
{
    if (setjmp(s->on_failure))
        return false;
    read_header(jpeg, s, p->file);
    if (jpeg->out_color_space == JCS_UNKNOWN)
        ERREXIT(jpeg, JERR_BAD_J_COLORSPACE);
    p->stored = (pixels){jpeg->image_width, jpeg->image_height, jpeg->num_components == 1 ? 1 : 3,
                         SP_UINT8};
    p->colours.profile = join_profile(s);
    p->decode = decode;
    *exif_out = s->exif;
    return true;
}

bool jpeg_describe(api_job *job, picture *p, text *exif_out)
{
    session s;
    struct jpeg_decompress_struct jpeg = {.err = begin_session(&s, job, p->name),
                                          .client_data = &s};
    bool read = read_description(&jpeg, &s, p, exif_out);
    jpeg_destroy_decompress(&jpeg);
    return read;
}

/* ---- Writing ---- */

static void start_piece(j_compress_ptr jpeg)
{
    session *s = jpeg->client_data;
    jpeg->dest->next_output_byte = (JOCTET *)writer_reserve(s->file, PIECE_BYTES);
    jpeg->dest->free_in_buffer = PIECE_BYTES;
    if (!jpeg->dest->next_output_byte)
        longjmp(s->on_failure, 1);
}

static boolean next_piece(j_compress_ptr jpeg)
{
    writer *w = ((session *)jpeg->client_data)->file;
    writer_commit(w, w->next + PIECE_BYTES);
    start_piece(jpeg);
    return TRUE;
}

static void end_piece(j_compress_ptr jpeg)
{
    writer_commit(((session *)jpeg->client_data)->file, (char *)jpeg->dest->next_output_byte);
}

static bool write_pixels(struct jpeg_compress_struct *jpeg, session *s, const pixels *image,
                         text profile, int quality)
{
    struct jpeg_destination_mgr pieces = {NULL, 0, start_piece, next_piece, end_piece};
    if (setjmp(s->on_failure))
        return false;
    jpeg_create_compress(jpeg);
    jpeg->progress = &s->progress;
    jpeg->dest = &pieces;
    jpeg->image_width = (JDIMENSION)image->width;
    jpeg->image_height = (JDIMENSION)image->height;
    jpeg->input_components = (int)image->channels;
    jpeg->in_color_space = image->channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(jpeg);
    jpeg_set_quality(jpeg, quality, TRUE);
    jpeg_start_compress(jpeg, TRUE);
    if (profile.size > 0)
        jpeg_write_icc_profile(jpeg, (const JOCTET *)profile.data, (unsigned)profile.size);
    for (JSAMPROW rows[ROWS_AT_ONCE]; jpeg->next_scanline < jpeg->image_height;)
        jpeg_write_scanlines(jpeg, rows,
                             (JDIMENSION)list_rows(rows, image->data,
                                                   (size_t)(image->width * image->channels),
                                                   jpeg->next_scanline, jpeg->image_height));
    jpeg_finish_compress(jpeg);
    return true;
}

bool jpeg_write(api_job *job, writer *w, const pixels *image, const colour_space *colours,
                int quality)
{
    session s;
    struct jpeg_compress_struct jpeg = {.err = begin_session(&s, job, NULL), .client_data = &s};
    s.file = w;
    bool written = write_pixels(&jpeg, &s, image, colours->profile, quality);
    jpeg_destroy_compress(&jpeg);
    return written;
}
