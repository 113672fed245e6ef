/* The first line says what the others are.
 *
 * - c, s, d, z: messages of the application changes, strict, documents or debezium. Each has a value, and
 *   after tabs a key and a header of Debezium's.
 * - e: messages of Debezium's transaction topic.
 * - j, v: a file of rows in JSON Lines or CSV. The line's next characters pick the options. */
#include "codec/fingerprint.h"
#include "codec/token.h"
#include "posting/change.h"
#include "posting/document_encoder.h"
#include "posting/encode.h"
#include "readers.h"
#include "site.h"

enum {
    MESSAGES_MAX = 4
};

/* What the tokenizer takes, it reads alike once that is written compactly. */
static void check_tokens(Slice json)
{
    static Tokenizer *tokenizer;
    if (tokenizer == NULL)
        tokenizer = tokenizer_new();
    Error *error = NULL;
    const Token *object = token_parse(tokenizer, json, &error);
    if (!explained(object != NULL, &error))
        return;
    g_auto(Buffer) compact = {0}, again = {0};
    token_put_json(object, &compact);
    object = token_parse(tokenizer, buffer_slice(&compact), NULL);
    g_assert(object != NULL);
    token_put_json(object, &again);
    g_assert(slice_equal(buffer_slice(&compact), buffer_slice(&again)));
}

static void put_framing(const Application *application, Buffer *out)
{
    g_autofree char *schema = posting_schema_text(application);
    g_assert_true(registry_put_framing(NULL, application->topic, "value", schema, out, NULL));
}

/* The same posting in Avro gives the same rows. */
static void check_changes_in_avro(const Message *message, const Posting *posting)
{
    static PostingReader *encoder, *reader;
    static Buffer avro;
    if (reader == NULL) {
        encoder = posting_reader_new(site_application("changes"), ENCODING_JSON);
        reader = posting_reader_new(site_application("changes"), ENCODING_AVRO);
        put_framing(site_application("changes"), &avro);
    }
    avro.size = SINGLE_OBJECT_HEADER_BYTES;
    if (!posting_encode_avro(encoder, message->value, &avro, NULL)) {
        g_assert(posting->document.data == message->key.data);
        return;
    }
    Message encoded = *message;
    encoded.value = buffer_slice(&avro);
    Posting again;
    g_assert_true(posting_read(reader, &encoded, &again, NULL));
    g_assert(again.group_count == posting->group_count && slice_equal(again.id, posting->id));
    for (size_t i = 0; i < again.group_count; i++)
        g_assert(slice_equal(again.groups[i].bytes, posting->groups[i].bytes));
}

static void encode_document(const Message *message, const Posting *posting)
{
    static DocumentEncoder *encoder;
    static Buffer avro;
    if (encoder == NULL) {
        encoder = document_encoder_new(site_application("documents"));
        put_framing(site_application("documents"), &avro);
    }
    avro.size = SINGLE_OBJECT_HEADER_BYTES;
    Error *error = NULL;
    explained(document_encode(encoder, message, posting, &avro, &error), &error);
}

static void read_posting(const Application *application, PostingReader *reader, const Message *message)
{
    Error *error = NULL;
    Posting posting;
    if (!explained(posting_read(reader, message, &posting, &error), &error)) {
        posting_recognize(reader, message, &(State){0});
        return;
    }
    check_posting(application, &posting);
    if (application == site_application("changes"))
        check_changes_in_avro(message, &posting);
    if (application->input == INPUT_DOCUMENTS && message->value.data != NULL)
        encode_document(message, &posting);
}

static void read_messages(const Application *application, Slice kind, Slice content)
{
    g_autoptr(PostingReader) reader = posting_reader_new(application, ENCODING_JSON);
    g_autoptr(GPtrArray) lines = parts_of(content, '\n', MESSAGES_MAX);
    bool ends = take_byte(&kind) == 'e';
    const char *topic = application->topics->pdata[take_byte(&kind) % application->topics->len];
    const char *header = take_byte(&kind) % 2 ? "__debezium.newkey" : "__debezium.oldkey";
    for (guint i = 0; i < lines->len; i++) {
        g_autoptr(GPtrArray) parts = parts_of(part_at(lines, i), '\t', 3);
        Message message = {topic,
                           .timestamp_ms = 5,
                           .key = part_at(parts, 1),
                           .value = part_at(parts, 0),
                           .headers = &(MessageHeader){header, part_at(parts, 2)},
                           .header_count = parts->len > 2};
        Error *error = NULL;
        if (ends)
            explained(posting_read_transaction_end(reader, &message, &(TransactionEnd){0}, &error), &error);
        else
            read_posting(application, reader, &message);
        if (message.value.data != NULL)
            check_tokens(message.value);
    }
}

static void read_rows(Slice kind, Slice content)
{
    RowFileOptions options = {.format = take_byte(&kind) == 'j' ? "jsonl" : "csv"};
    options.decimal = (const char *[]){NULL, "point", "comma"}[take_byte(&kind) % 3];
    options.date_order = (const char *[]){NULL, "dmy", "mdy"}[take_byte(&kind) % 3];
    options.delimiter = (const char *[]){NULL, ";", "tab"}[take_byte(&kind) % 3];
    options.encoding = (const char *[]){NULL, "windows-1252", "utf-16"}[take_byte(&kind) % 3];
    Error *error = NULL;
    explained(read_row_file(content, &options, &error), &error);
}

static void run(Slice input)
{
    g_autoptr(GPtrArray) parts = parts_of(input, '\n', 2);
    Slice kind = part_at(parts, 0), content = part_at(parts, 1);
    uint8_t letter = take_byte(&input);
    if (letter == 'j' || letter == 'v')
        read_rows(kind, content);
    else if (letter == 'e')
        read_messages(site_application("debezium"), kind, content);
    else if (site_application_by_letter(letter) != NULL)
        read_messages(site_application_by_letter(letter), kind, content);
}

const Target json_target = {"json", run, NULL};
