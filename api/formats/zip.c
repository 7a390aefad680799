/* Reads and writes zip archives through minizip, which takes a block of memory for its file. */
#include "api/formats/zip.h"

#include <unzip.h>
#include <zip.h>

enum {
    MOST_ENTRIES = 4096,
    LONGEST_NAME = 1024,
    MOST_HEADER_BYTES = 256, /* of one entry or of the archive's end, without names */
    WORK_PER_ENTRY = 500000,
    WORK_PER_INFLATED_BYTE = 200,
    WORK_PER_CHECKED_BYTE = 32,
    LEAST_WINDOW_BITS = 9,
    LEAST_MEMORY_LEVEL = 1,
    STORED = 0,
    ENCRYPTED = 1, /* a bit of an entry's flags */
};

/* ---- The file in memory ---- */

typedef struct memory_file {
    api_job *job;
    const char *data;
    char *writable; /* the same as `data`, or NULL */
    uint64_t size, capacity, position;
    bool refused; /* the job was stopped or is past a limit, and has its error */
} memory_file;

static voidpf take_open_file(voidpf file, const void *path, int mode)
{
    (void)path, (void)mode;
    return file;
}

/* All of the library's loops read, so failing here stops any of them, even one that inflates empty
 * blocks without end. */
static uLong read_memory(voidpf file, voidpf stream, void *to, uLong size)
{
    (void)stream;
    memory_file *m = file;
    size = size < m->size - m->position ? size : (uLong)(m->size - m->position);
    if (size > sizeof(uint64_t))
        m->refused |= !job_charge_work(m->job, (double)size * WORK_PER_INFLATED_BYTE);
    else
        m->refused |= !job_tick(m->job, 1);
    if (m->refused)
        return 0;
    memcpy(to, m->data + m->position, size);
    m->position += size;
    return size;
}

static uLong write_memory(voidpf file, voidpf stream, const void *from, uLong size)
{
    (void)stream;
    memory_file *m = file;
    if (size > m->capacity - m->position)
        return 0;
    memcpy(m->writable + m->position, from, size);
    m->position += size;
    m->size = m->position > m->size ? m->position : m->size;
    return size;
}

static ZPOS64_T tell_memory(voidpf file, voidpf stream)
{
    (void)stream;
    return ((memory_file *)file)->position;
}

static long seek_memory(voidpf file, voidpf stream, ZPOS64_T offset, int origin)
{
    (void)stream;
    memory_file *m = file;
    uint64_t base = origin == ZLIB_FILEFUNC_SEEK_CUR   ? m->position
                    : origin == ZLIB_FILEFUNC_SEEK_END ? m->size
                                                       : 0;
    if (offset > m->size - base)
        return -1;
    m->position = base + offset;
    return 0;
}

/* Serves both to close the file and to ask for its error. */
static int was_refused(voidpf file, voidpf stream)
{
    (void)stream;
    return ((memory_file *)file)->refused;
}

static zlib_filefunc64_def functions_of(memory_file *m)
{
    return (zlib_filefunc64_def){take_open_file, read_memory, write_memory, tell_memory,
                                 seek_memory,    was_refused, was_refused,  m};
}

/* ---- Reading ---- */

typedef struct reader {
    memory_file file;
    const char *name;
    unzFile zip;
} reader;

bool zip_detect(text bytes)
{
    return text_starts(bytes, "PK\3\4") || text_starts(bytes, "PK\5\6");
}

static bool refuse(const reader *r, const char *part, const char *fault)
{
    api_job *job = r->file.job;
    if (r->file.refused)
        return false;
    return FAIL(job, API_BAD_REQUEST, r->name, "%s is a damaged zip archive: %s %s", r->name,
                text_excerpt(job->arena, text_of(part)), fault);
}

/* If this succeeds, the caller must close r->zip, and must not move `r` until then. */
static bool open_archive(api_job *job, const char *name, text archive, reader *r)
{
    *r = (reader){{job, archive.data, .size = archive.size}, name};
    zlib_filefunc64_def functions = functions_of(&r->file);
    r->zip = unzOpen2_64(name, &functions);
    return r->zip || refuse(r, "the directory at its end", "is missing or cannot be read");
}

/* Unpacks the next `size` bytes of the open entry. */
static bool read_contents(reader *r, const zip_entry *e, uint64_t size, text *contents_out)
{
    api_job *job = r->file.job;
    if (!job_charge_work(job, (double)size * WORK_PER_INFLATED_BYTE))
        return false;
    char *to = arena_alloc(job->arena, size);
    if (!to)
        return false;
    for (slice s = {0}; job_next_slice(job, &s, (int64_t)size);) {
        int wanted = (int)(s.end - s.first);
        if (unzReadCurrentFile(r->zip, to + s.first, (unsigned)wanted) != wanted)
            return refuse(r, e->name, "cannot be unpacked");
    }
    *contents_out = (text){to, size};
    return !job->stopped;
}

static bool list_entry(reader *r, zip_entry *e)
{
    api_job *job = r->file.job;
    char name[LONGEST_NAME + 1] = "";
    unz_file_info64 info;
    unz64_file_pos position;
    if (unzGetCurrentFileInfo64(r->zip, &info, name, LONGEST_NAME, NULL, 0, NULL, 0) != UNZ_OK)
        return refuse(r, "its directory", "cannot be read");
    if (info.size_filename != strlen(name))
        return refuse(r, name, "has too long a name, or a NUL in it");
    bool is_supported = info.compression_method == STORED || info.compression_method == Z_DEFLATED;
    if (!is_supported || info.flag & ENCRYPTED)
        return FAIL(job, API_BAD_REQUEST, r->name,
                    "%s holds %s, which is encrypted or is compressed by another method than "
                    "deflate",
                    r->name, text_excerpt(job->arena, text_of(name)));
    unzGetFilePos64(r->zip, &position);
    *e = (zip_entry){.archive_name = r->name,
                     .archive = {r->file.data, r->file.size},
                     .name = text_copy(job->arena, text_of(name)),
                     .size = info.uncompressed_size,
                     .directory_offset = position.pos_in_zip_directory,
                     .index = position.num_of_file};
    if (unzOpenCurrentFile(r->zip) != UNZ_OK)
        return refuse(r, e->name, "has a wrong header");
    bool read = read_contents(r, e, e->size < ZIP_HEAD_BYTES ? e->size : ZIP_HEAD_BYTES, &e->head);
    if (unzCloseCurrentFile(r->zip) != UNZ_OK && read)
        return refuse(r, e->name, "has a wrong checksum");
    return read;
}

static bool list_entries(reader *r, zip_entry **entries_out, int *count_out)
{
    api_job *job = r->file.job;
    unz_global_info64 info;
    unzGetGlobalInfo64(r->zip, &info);
    if (info.number_entry > MOST_ENTRIES)
        return FAIL(job, SP_TOO_LARGE, r->name, "%s is a zip archive of more than %d files",
                    r->name, MOST_ENTRIES);
    *count_out = (int)info.number_entry;
    if (!ALLOCATE(job, *entries_out, *count_out))
        return false;
    for (int i = 0; i < *count_out; i++) {
        if (!job_charge_work(job, WORK_PER_ENTRY))
            return false;
        if (i > 0 && unzGoToNextFile(r->zip) != UNZ_OK)
            return refuse(r, "its directory", "cannot be read");
        if (!list_entry(r, &(*entries_out)[i]))
            return false;
    }
    return true;
}

bool zip_list(api_job *job, const char *name, text archive, zip_entry **entries_out, int *count_out)
{
    reader r;
    if (!open_archive(job, name, archive, &r))
        return false;
    bool listed = list_entries(&r, entries_out, count_out);
    unzClose(r.zip);
    return listed;
}

/* Points at the open entry where it lies, since the library would copy it a byte at a time. */
static bool borrow_stored(reader *r, const zip_entry *e, uLong checksum, text *contents_out)
{
    api_job *job = r->file.job;
    uint64_t start = unzGetCurrentFileZStreamPos64(r->zip);
    if (start > e->archive.size || e->size > e->archive.size - start)
        return refuse(r, e->name, "is cut short");
    if (!job_charge_work(job, (double)e->size * WORK_PER_CHECKED_BYTE))
        return false;
    *contents_out = (text){e->archive.data + start, e->size};
    uLong found = 0;
    for (slice s = {0}; job_next_slice(job, &s, (int64_t)e->size);)
        found = crc32(found, (const Bytef *)contents_out->data + s.first, (uInt)(s.end - s.first));
    if (job->stopped)
        return false;
    return found == checksum || refuse(r, e->name, "has a wrong checksum");
}

static bool unpack(reader *r, const zip_entry *e, text *contents_out)
{
    unz_file_info64 info;
    if (unzGoToFilePos64(r->zip, &(unz64_file_pos){e->directory_offset, e->index}) != UNZ_OK)
        return refuse(r, "its directory", "cannot be read");
    if (unzGetCurrentFileInfo64(r->zip, &info, NULL, 0, NULL, 0, NULL, 0) != UNZ_OK)
        return refuse(r, "its directory", "cannot be read");
    if (unzOpenCurrentFile(r->zip) != UNZ_OK)
        return refuse(r, e->name, "has a wrong header");
    if (info.compression_method == STORED)
        return borrow_stored(r, e, info.crc, contents_out);
    if (!read_contents(r, e, e->size, contents_out))
        return false;
    return unzCloseCurrentFile(r->zip) == UNZ_OK || refuse(r, e->name, "has a wrong checksum");
}

bool zip_unpack(api_job *job, const zip_entry *entry, text *contents_out)
{
    reader r;
    if (!open_archive(job, entry->archive_name, entry->archive, &r))
        return false;
    bool unpacked = unpack(&r, entry, contents_out);
    unzClose(r.zip); /* this closes an open entry too */
    return unpacked;
}

/* ---- Writing ---- */

static uint64_t packed_size_bound(uint64_t size)
{
    return size + size / 64 + 64; /* a block has at least 500 bytes, and a header of five */
}

/* Deflate at level 0 leaves the bytes as they are, as storing them would. It is faster, since the
 * library stores a byte at a time. The window is the smallest, because zlib copies into it even at
 * that level. */
static bool write_member(api_job *job, zipFile zip, const zip_member *member)
{
    const zip_fileinfo earliest = {.tmz_date = {.tm_mday = 1, .tm_year = 1980}};
    const writer *contents = &member->contents;
    bool needs_zip64 = packed_size_bound(contents->size) >= UINT32_MAX;
    if (zipOpenNewFileInZip3_64(zip, member->name, &earliest, NULL, 0, NULL, 0, NULL, Z_DEFLATED,
                                Z_NO_COMPRESSION, false, -LEAST_WINDOW_BITS, LEAST_MEMORY_LEVEL,
                                Z_DEFAULT_STRATEGY, NULL, 0, needs_zip64) != ZIP_OK)
        return false;
    for (int i = 0; i < contents->count; i++) {
        text part = contents->parts[i];
        for (slice s = {0}; job_next_slice(job, &s, (int64_t)part.size);)
            if (zipWriteInFileInZip(zip, part.data + s.first, (unsigned)(s.end - s.first)) !=
                ZIP_OK)
                return false;
    }
    return zipCloseFileInZip(zip) == ZIP_OK && job_may_proceed(job);
}

static bool write_archive(api_job *job, zlib_filefunc64_def *functions, const zip_member *members,
                          int count)
{
    zipFile zip = zipOpen2_64("", APPEND_STATUS_CREATE, NULL, functions);
    bool written = zip != NULL;
    for (int i = 0; i < count && written; i++)
        written = write_member(job, zip, &members[i]);
    return zipClose(zip, NULL) == ZIP_OK && written;
}

static uint64_t archive_size_bound(const zip_member *members, int count)
{
    uint64_t size = MOST_HEADER_BYTES;
    for (int i = 0; i < count; i++)
        size += MOST_HEADER_BYTES + 2 * strlen(members[i].name) +
                packed_size_bound(members[i].contents.size);
    return size;
}

bool zip_write(api_job *job, writer *w, const zip_member *members, int count)
{
    memory_file file = {job, .capacity = archive_size_bound(members, count)};
    if (!job_charge_work(job, (double)file.capacity * WORK_PER_CHECKED_BYTE))
        return false;
    file.data = file.writable = arena_alloc(job->arena, file.capacity);
    if (!file.data)
        return false;
    zlib_filefunc64_def functions = functions_of(&file);
    if (!write_archive(job, &functions, members, count))
        return FAIL(job, SP_NO_MEMORY, NULL, "there is no memory to write a zip archive");
    writer_borrow(w, (text){file.data, file.size});
    return true;
}

bool zip_write_file(api_job *job, FILE *file, const zip_member *members, int count)
{
    zlib_filefunc64_def functions;
    fill_fopen64_filefunc(&functions);
    functions.opaque = file;
    functions.zopen64_file = take_open_file;
    functions.zclose_file = functions.zerror_file; /* the caller closes it */
    return write_archive(job, &functions, members, count);
}
