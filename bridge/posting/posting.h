/* Checks a posting and converts it, once, to the rows that packages carry. No I/O. */
#pragma once

#include "base/message.h"
#include "model/application.h"
#include "posting/state.h"

/* Whole rows of one datasource, encoded by its `row_structure`; ROW_BYTES_MAX at most. Those of a State are
 * all its rows, encoded by the extract structure. */
typedef struct {
    uint32_t datasource; /* its index in the application */
    uint32_t rows;
    Slice bytes;
} RowGroup;

typedef struct {
    Slice document;
    Slice id; /* absent if the posting has none */
    int64_t posted_at_us;
    const RowGroup *groups; /* a datasource's groups are adjacent and in order; only a State's may be empty */
    size_t group_count;
    const State *state; /* NULL unless images are derived */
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
 * But ERROR_UNAVAILABLE says nothing against the posting, and the same call may work later.
 * `posting` borrows from the reader and the message until the next call. */
bool posting_read(PostingReader *reader, const Message *message, Posting *posting, Error **error);

/* The same for a message of the application's `transaction_topic`. */
bool posting_read_transaction_end(PostingReader *reader, const Message *message, TransactionEnd *end,
                                  Error **error);

/* Rejects what was read from a topic with several partitions, if it needs a key and has none. */
bool posting_check_key(const Message *message, const Posting *posting, Error **error);

/* Of a whole document that need not fit: its name, from the value or else the key, and its version if that
 * can be read. False if its name is unknown. `state` borrows as a posting does. */
bool posting_recognize(PostingReader *reader, const Message *message, State *state);

/* For the readers of each input. */
bool posting_check_size(Slice posting, Error **error);
bool posting_date_by_message(const Message *message, Posting *posting, Error **error);

/* How many unknown fields were ignored since the last call. `first` gets the name of the first one that this
 * reader ever ignored, or NULL. */
int64_t posting_reader_take_unknown(PostingReader *reader, const char **first);

/* The Avro schema of the application's postings, as compact JSON; not for Debezium. The caller frees it. */
char *posting_schema_text(const Application *application);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PostingReader, posting_reader_free)
