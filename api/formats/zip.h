/* Zip archives in memory. */
#ifndef API_FORMATS_ZIP_H
#define API_FORMATS_ZIP_H

#include "api/base/writer.h"
#include "api/request/job.h"

#include <stdio.h>

enum { ZIP_HEAD_BYTES = 1024 };

typedef struct zip_entry {
    const char *archive_name; /* for messages */
    text archive;
    const char *name;
    uint64_t size;             /* that the archive claims for the unpacked contents */
    text head;                 /* the first ZIP_HEAD_BYTES of those contents, or all */
    uint64_t directory_offset; /* with `index`, this finds the entry again */
    uint64_t index;
} zip_entry;

bool zip_detect(text bytes);

/* Lists the entries of the archive called `name`, and unpacks only their heads. */
bool zip_list(api_job *job, const char *name, text archive, zip_entry **entries_out,
              int *count_out);

/* Unpacks an entry and verifies its checksum. The caller must have checked entry->size against its
 * limits. The contents lie in the arena or in the archive. */
bool zip_unpack(api_job *job, const zip_entry *entry, text *contents_out);

typedef struct zip_member {
    const char *name;
    writer contents;
} zip_member;

/* Writes an archive of these members, without compressing them. Equal members give equal bytes. */
bool zip_write(api_job *job, writer *w, const zip_member *members, int count);

/* The same into a file that can seek, without a copy in memory. On failure errno has the cause. */
bool zip_write_file(api_job *job, FILE *file, const zip_member *members, int count);

#endif
