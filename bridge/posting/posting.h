/* Checks a posting and converts it, once, to the rows that packages carry. No I/O. */
#pragma once

#include "base/message.h"
#include "model/application.h"

/* Whole rows of one datasource, encoded by its `row_structure`; ROW_BYTES_MAX at most. */
typedef struct {
    uint32_t datasource; /* its index in the application */
    uint32_t rows;
    Slice bytes;
} RowGroup;

typedef struct {
    Slice document;
    Slice id; /* absent if the posting has none */
    int64_t posted_at_us;
    const RowGroup *groups; /* a datasource's groups are adjacent and in order; none is empty */
    size_t group_count;
} Posting;

/* Holds the compiled plans and scratch space of one application, for one thread. */
typedef struct PostingReader PostingReader;

/* `encoding` is the application's, except for a caller that reads JSON files on its behalf. */
PostingReader *posting_reader_new(const Application *application, Encoding encoding);
void posting_reader_free(PostingReader *reader);
/* Also takes the postings of producers on an earlier version, with which the application is compatible.
 * `datasources` are that version's, and must outlive the reader. Newer versions come first. */
void posting_reader_admit(PostingReader *reader, const GPtrArray *datasources);

/* False rejects the posting, and the error's message is the reason: it names the field and the cause.
 * `posting` borrows from the reader and the message until the next call. */
bool posting_read(PostingReader *reader, const Message *message, Posting *posting, Error **error);

/* How many unknown fields were ignored since the last call. `first` gets the name of the first one that this
 * reader ever ignored, or NULL. */
int64_t posting_reader_take_unknown(PostingReader *reader, const char **first);

/* The Avro schema of the application's postings, as compact JSON. The caller frees it. */
char *posting_schema_text(const Application *application);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PostingReader, posting_reader_free)
