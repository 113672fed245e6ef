#include "posting/posting.h"

#include "codec/text.h"
#include "posting/reader.h"

PostingReader *posting_reader_new(const Application *application, Encoding encoding)
{
    PostingReader *reader = g_new0(PostingReader, 1);
    reader->application = application;
    reader->rows = rows_new(application);
    reader->strangers.policy = application->unknown_fields;
    if (application->input == INPUT_DOCUMENTS)
        reader->documents = document_input_new(application, encoding, &reader->strangers);
    else if (application->input == INPUT_DEBEZIUM)
        reader->debezium = debezium_input_new(application, encoding, &reader->strangers);
    else
        reader->json = json_input_new(application, &reader->strangers);
    if (reader->json != NULL && encoding != ENCODING_JSON)
        reader->avro = avro_input_new(application, encoding, &reader->strangers);
    return reader;
}

void posting_reader_free(PostingReader *reader)
{
    if (reader == NULL)
        return;
    g_clear_pointer(&reader->json, json_input_free);
    g_clear_pointer(&reader->avro, avro_input_free);
    g_clear_pointer(&reader->documents, document_input_free);
    g_clear_pointer(&reader->debezium, debezium_input_free);
    rows_free(reader->rows);
    g_free(reader->strangers.first);
    g_free(reader);
}

void posting_reader_admit(PostingReader *reader, const GPtrArray *datasources)
{
    if (reader->json != NULL)
        json_input_admit(reader->json, datasources);
    if (reader->avro != NULL)
        avro_input_admit(reader->avro, datasources);
}

bool posting_check_size(Slice posting, Error **error)
{
    if (G_LIKELY(posting.size <= POSTING_BYTES_MAX))
        return true;
    error_raise(error, ERROR_FAILED, "too_large", "the posting has {bytes} bytes, more than {limit}",
                fact_number("bytes", (int64_t)posting.size), fact_number("limit", POSTING_BYTES_MAX));
    return error_hint(error, "split it into several postings");
}

static bool is_avro(const PostingReader *reader, const Message *message)
{
    return reader->avro != NULL && !message->mended;
}

static bool read_head(PostingReader *reader, const Message *message, Head *head, Error **error)
{
    Slice value = message->value;
    if (value.data == NULL) {
        error_raise(error, ERROR_FAILED, "tombstone", "the message is a tombstone, which has no changes");
        return error_hint(error, "to delete rows, post their before images");
    }
    return posting_check_size(value, error) &&
           (is_avro(reader, message) ? avro_input_head(reader->avro, message, head, error)
                                     : json_input_head(reader->json, value, head, error));
}

bool posting_date_by_message(const Message *message, Posting *posting, Error **error)
{
    return (message->timestamp_ms >= 0 &&
            !__builtin_mul_overflow(message->timestamp_ms, MILLISECOND_US, &posting->posted_at_us)) ||
           error_raise(error, ERROR_FAILED, "value_missing",
                       "{field}: is missing, and the message has no usable timestamp",
                       fact_text("field", "posted_at"));
}

/* What the posting leaves out comes from its message. */
static bool complete_head(const Head *head, const Message *message, Posting *posting, Error **error)
{
    *posting = (Posting){.document = head->document, .id = head->id, .posted_at_us = head->posted_at_us};
    if (head->document.size == 0) {
        if (message->key.size == 0)
            return error_raise(error, ERROR_FAILED, "value_missing",
                               "{field}: is missing, and the message has no key",
                               fact_text("field", "document"));
        if (!text_valid(message->key))
            return error_raise(error, ERROR_FAILED, "invalid_utf8",
                               "{field}: is missing, and the message's key is not valid UTF-8",
                               fact_text("field", "document"));
        posting->document = message->key;
    }
    return head->dated || posting_date_by_message(message, posting, error);
}

bool posting_read(PostingReader *reader, const Message *message, Posting *posting, Error **error)
{
    if (reader->documents != NULL)
        return document_input_read(reader->documents, message, posting, error);
    if (reader->debezium != NULL)
        return debezium_input_read(reader->debezium, message, posting, error);
    Head head = {0};
    if (!read_head(reader, message, &head, error) || !complete_head(&head, message, posting, error))
        return false;
    rows_begin(reader->rows);
    rows_stamp(reader->rows,
               &(RowStamp){posting->document, posting->posted_at_us, message->partition, message->offset});
    bool read = is_avro(reader, message) ? avro_input_changes(reader->avro, rows_add, reader->rows, error)
                                         : json_input_changes(reader->json, rows_add, reader->rows, error);
    return read && rows_finish(reader->rows, posting, error);
}

bool posting_read_transaction_end(PostingReader *reader, const Message *message, TransactionEnd *end,
                                  Error **error)
{
    return debezium_input_read_end(reader->debezium, message, end, error);
}

bool posting_check_key(const Message *message, const Posting *posting, Error **error)
{
    return message->key.data != NULL || (posting->state != NULL && !state_is_of_one_image(posting->state)) ||
           error_raise(error, ERROR_FAILED, "no_key",
                       "the message has no key, so with several partitions its document has no order");
}

bool posting_recognize(PostingReader *reader, const Message *message, State *state)
{
    return reader->documents != NULL && document_input_recognize(reader->documents, message, state);
}

int64_t posting_reader_take_unknown(PostingReader *reader, const char **first)
{
    int64_t count = reader->strangers.count;
    reader->strangers.count = 0;
    *first = reader->strangers.first;
    return count;
}
