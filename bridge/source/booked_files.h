/* The files of differences that were posted, known by their rows, so that none is booked twice. */
#pragma once

#include "journal/ledger.h"
#include "source/sender.h"

#define FILE_DIGEST_WORDS 4

/* Starts as all zeroes. It depends on neither the order of the rows nor the way in which they were saved. */
typedef struct {
    uint64_t words[FILE_DIGEST_WORDS];
} FileDigest;

void file_digest_add(FileDigest *digest, const Structure *structure, const Slice *values, Buffer *scratch);
/* In hexadecimal. The caller frees it. */
char *file_digest_text(const FileDigest *digest);

/* schemas/records/file.avsc */
typedef struct {
    char *name;
    int64_t rows;
    int64_t at_us;
} BookedFile;

extern RecordType booked_file_type;

/* Leaves `file` as all zeroes if there is none. The caller frees its name. */
bool booked_file_find(const Ledger *catalog, const Datasource *datasource, const char *digest,
                      BookedFile *file, Error **error);
/* Adds it to the sender's transaction, and forgets those that are older than FILE_MEMORY_US. */
bool booked_file_note(Sender *sender, const Ledger *catalog, const Datasource *datasource, const char *digest,
                      const BookedFile *file, Error **error);
