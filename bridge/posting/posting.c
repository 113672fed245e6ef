#include "posting/posting.h"

#include "codec/text.h"
#include "posting/reader.h"
#include "posting/schema.h"

PostingReader *posting_reader_new(const Application *application, Encoding encoding)
{
    PostingReader *reader = g_new0(PostingReader, 1);
    reader->application = application;
    reader->fingerprint = posting_fingerprint(application->datasources);
    reader->rows = rows_new(application);
    if (encoding == ENCODING_JSON)
        reader->json = json_input_new(application);
    else
        reader->avro = avro_input_new(application);
    return reader;
}

void posting_reader_free(PostingReader *reader)
{
    if (reader == NULL)
        return;
    g_clear_pointer(&reader->json, json_input_free);
    g_clear_pointer(&reader->avro, avro_input_free);
    rows_free(reader->rows);
    g_free(reader);
}

void posting_reader_admit(PostingReader *reader, const GPtrArray *datasources)
{
    if (reader->json != NULL)
        json_input_admit(reader->json, datasources);
    else
        avro_input_admit(reader->avro, datasources);
}

bool posting_check_size(Slice posting, Error **error)
{
    if (G_LIKELY(posting.size <= POSTING_BYTES_MAX))
        return true;
    error_set(error, ERROR_FAILED, "the posting has %zu bytes, more than %" G_GINT64_FORMAT, posting.size,
              POSTING_BYTES_MAX);
    return error_hint(error, "split it into several postings");
}

static bool read_head(PostingReader *reader, Slice value, Head *head, Error **error)
{
    if (value.data == NULL) {
        error_set(error, ERROR_FAILED, "the message is a tombstone, which has no changes");
        return error_hint(error, "to delete rows, post their before images");
    }
    return posting_check_size(value, error) &&
           (reader->json ? json_input_head(reader->json, value, head, error)
                         : avro_input_head(reader->avro, value, head, error));
}

/* What the posting leaves out comes from its message. */
static bool complete_head(const Head *head, const Message *message, Posting *posting, Error **error)
{
    *posting = (Posting){.document = head->document, .id = head->id, .posted_at_us = head->posted_at_us};
    if (head->document.size == 0) {
        if (message->key.size == 0)
            return error_set(error, ERROR_FAILED, "document: is missing, and the message has no key");
        if (!text_valid(message->key))
            return error_set(error, ERROR_FAILED,
                             "document: is missing, and the message's key is not valid UTF-8");
        posting->document = message->key;
    }
    if (!head->dated &&
        (message->timestamp_ms < 0 ||
         __builtin_mul_overflow(message->timestamp_ms, MILLISECOND_US, &posting->posted_at_us)))
        return error_set(error, ERROR_FAILED,
                         "posted_at: is missing, and the message has no usable timestamp");
    return true;
}

bool posting_read(PostingReader *reader, const Message *message, Posting *posting, Error **error)
{
    Head head = {0};
    if (!read_head(reader, message->value, &head, error) || !complete_head(&head, message, posting, error))
        return false;
    rows_begin(reader->rows, posting, message);
    bool read = reader->json ? json_input_changes(reader->json, rows_add, reader->rows, error)
                             : avro_input_changes(reader->avro, rows_add, reader->rows, error);
    return read && rows_finish(reader->rows, posting, error);
}

int64_t posting_reader_take_unknown(PostingReader *reader, const char **first)
{
    *first = NULL;
    return reader->json ? json_input_take_unknown(reader->json, first) : 0;
}
