#include "posting/document_input.h"

#include "base/calendar.h"
#include "codec/field_error.h"
#include "codec/text.h"
#include "model/row_name.h"
#include "posting/decoder.h"
#include "posting/keys.h"
#include "posting/mapper.h"

/* A version is a number with so many decimal places; a timestamp counts seconds. */
#define VERSION_PLACES 9

struct DocumentInput {
    const Application *application;
    Encoding encoding;
    Decoder *key;
    Decoder *value;
    Mapper *mapper;
    Slice *values;
    Keys keys;
    Buffer rows;
    RowGroup *groups; /* one per datasource */
    Buffer name;
    Buffer version;
    State state;
};

DocumentInput *document_input_new(const Application *application, Encoding encoding, Strangers *strangers)
{
    DocumentInput *input = g_new(DocumentInput, 1);
    *input = (DocumentInput){
        .application = application,
        .encoding = encoding,
        .key = decoder_new(application, encoding, PART_KEY),
        .value = decoder_new(application, encoding, PART_VALUE),
        .mapper = mapper_new(application->names, "", strangers),
        .values = image_new(application),
        .groups = g_new(RowGroup, application->datasources->len),
    };
    return input;
}

void document_input_free(DocumentInput *input)
{
    decoder_free(input->key);
    decoder_free(input->value);
    mapper_free(input->mapper);
    keys_release(&input->keys);
    buffer_release(&input->rows);
    buffer_release(&input->name);
    buffer_release(&input->version);
    g_free(input->values);
    g_free(input->groups);
    g_free(input);
}

static const Token *member_at(const Token *token, const Path *path)
{
    for (; path != NULL; path = path->otherwise) {
        const Token *found = token;
        for (char **step = path->steps; *step != NULL; step++)
            found = token_member(found, *step);
        if (found != NULL)
            return found;
    }
    return NULL;
}

const Token *document_key_identifier(const Token *key, const Path *path)
{
    if (member_at(key, path) == NULL && token_member(key, "schema") && token_member(key, "payload"))
        key = token_member(key, "payload");
    const Token *member = member_at(key, path);
    return member ? member : key->kind == TOKEN_OBJECT && key->size == 2 ? key + 2 : key;
}

static bool take_key(const Token *token, Slice *document, Error **error)
{
    if (token->kind == TOKEN_OBJECT)
        return error_raise(error, ERROR_FAILED, "ambiguous_key",
                           "the message's key has several fields, and `document` names none of them");
    return token_identifier(token, "the message's key", document, error) &&
           (document->size > 0 || error_raise(error, ERROR_FAILED, "no_key", "the message's key is empty"));
}

/* Without `document`, a key in JSON is a name as it stands, since tombstones and postings share it. */
static bool read_key(DocumentInput *input, const Message *message, Slice *document, Error **error)
{
    const Path *path = input->application->document;
    const Token *key;
    if (decoder_takes_avro(input->key, message))
        return (key = decoder_read_key(input->key, message, error))
                   ? take_key(document_key_identifier(key, path), document, error)
                   : error_prefix(error, "the message's key");
    *document = message->key;
    if (path != NULL && document->size > 0 && (document->data[0] == '{' || document->data[0] == '"') &&
        (key = decoder_read_key(input->key, message, NULL)))
        return take_key(document_key_identifier(key, path), document, error);
    if (document->size == 0)
        return error_raise(error, ERROR_FAILED, "no_key",
                           "the message has no key, so its document is unknown");
    return text_valid(*document) ||
           error_raise(error, ERROR_FAILED, "invalid_utf8", "the message's key is not valid UTF-8");
}

static bool read_identity(const DocumentInput *input, const Path *path, Slice *document, Error **error)
{
    return token_identifier(mapper_find(input->mapper, path), path->text, document, error) &&
           (document->size > 0 || error_raise(error, ERROR_FAILED, "value_missing",
                                              "{field}: is missing, and it identifies the document",
                                              fact_text("field", path->text)));
}

static bool read_version(DocumentInput *input, const Token *token, Error **error)
{
    const Path *path = input->application->version;
    if (token_is_absent(token))
        return error_raise(error, ERROR_FAILED, "value_missing",
                           "{field}: is missing, and it is the document's version",
                           fact_text("field", path->text));
    Slice text = token->kind < TOKEN_ARRAY ? token_text(token) : slice_of_text("");
    Decimal version = 0;
    int64_t nanoseconds = 0;
    if (calendar_parse_timestamp(text, VERSION_PLACES, false, &nanoseconds) == CALENDAR_OK) {
        version = nanoseconds;
    } else if (decimal_parse(text, (DecimalType){DECIMAL_DIGITS_MAX, VERSION_PLACES}, true, &version) !=
               DECIMAL_OK) {
        token_unexpected(token, "a number or a timestamp as the version", error);
        return error_in_field(error, slice_of_text(path->text));
    }
    decimal_put_bytes(version, decimal_size(version), &input->version);
    return true;
}

static bool put_row(DocumentInput *input, uint32_t slot, Error **error)
{
    Change change = {
        datasource_at(input->application, slot), slot, input->groups[slot].rows++, {NULL, input->values}};
    if (!mapper_put_row(input->mapper, change.datasource, (MapperOptions){.follows = change.index > 0},
                        input->values, &input->rows, error))
        return false;
    keys_add(&input->keys, &change, SIDE_AFTER);
    return input->rows.size <= IMAGE_BYTES_MAX ||
           error_raise(error, ERROR_FAILED, "too_large", "the document's rows take more than {limit} bytes",
                       fact_number("limit", IMAGE_BYTES_MAX));
}

static bool put_rows(DocumentInput *input, uint32_t slot, Error **error)
{
    const Path *path = datasource_at(input->application, slot)->mapping->rows;
    mapper_leave_row(input->mapper);
    if (path == NULL)
        return put_row(input, slot, error);
    const Token *array = mapper_find(input->mapper, path);
    if (token_is_absent(array))
        return true;
    if (array->kind != TOKEN_ARRAY) {
        token_unexpected(array, "an array", error);
        return error_in_field(error, slice_of_text(path->text));
    }
    uint32_t index = 0;
    for (const Token *row = array + 1; row < token_next(array); row = token_next(row), index++) {
        if (!(row->kind == TOKEN_OBJECT || token_unexpected(row, "an object", error)) ||
            !mapper_enter_row(input->mapper, row, index + 1, error) || !put_row(input, slot, error))
            return error_prefix(error, "%s[%u]", path->text, index);
    }
    return true;
}

static bool check_keys(DocumentInput *input, Error **error)
{
    KeyRepeat repeat;
    if (!keys_find_repeat(&input->keys, &repeat))
        return true;
    const Datasource *datasource = datasource_at(input->application, repeat.slot);
    const char *array = datasource->mapping->rows->text;
    return error_raise(error, ERROR_FAILED, "same_key",
                       "{rows}[{index}]: has the same key in {datasource} as {rows}[{other_index}]",
                       fact_text("rows", array), fact_number("index", repeat.second),
                       fact_text("datasource", datasource->name), fact_number("other_index", repeat.first));
}

static bool read_rows(DocumentInput *input, Posting *posting, Error **error)
{
    scratch_clear(&input->rows);
    buffer_reserve(&input->rows, 0);
    keys_clear(&input->keys);
    posting->groups = input->groups;
    posting->group_count = input->application->datasources->len;
    for (uint32_t slot = 0; slot < posting->group_count; slot++) {
        size_t start = input->rows.size;
        input->groups[slot] = (RowGroup){.datasource = slot};
        if (!put_rows(input, slot, error))
            return error_add_fact(error,
                                  fact_text("datasource", datasource_at(input->application, slot)->name));
        input->groups[slot].bytes.size = input->rows.size - start;
    }
    const uint8_t *at = input->rows.data;
    for (size_t slot = 0; slot < posting->group_count; at += input->groups[slot++].bytes.size)
        input->groups[slot].bytes.data = at;
    return check_keys(input, error);
}

static bool enter(DocumentInput *input, const Message *message, Error **error)
{
    const Token *object =
        posting_check_size(message->value, error) ? decoder_read(input->value, message, error) : NULL;
    return object != NULL && (object->kind == TOKEN_OBJECT || token_unexpected(object, "a record", error)) &&
           mapper_enter_document(input->mapper, object, error);
}

static bool read_document(DocumentInput *input, const Message *message, Posting *posting, Error **error)
{
    const Application *application = input->application;
    return enter(input, message, error) &&
           (application->document ? read_identity(input, application->document, &posting->document, error)
                                  : read_key(input, message, &posting->document, error)) &&
           (application->id == NULL ||
            token_identifier(mapper_find(input->mapper, application->id), "id", &posting->id, error)) &&
           (application->version == NULL ||
            read_version(input, mapper_find(input->mapper, application->version), error)) &&
           read_rows(input, posting, error);
}

bool document_input_read(DocumentInput *input, const Message *message, Posting *posting, Error **error)
{
    *posting = (Posting){.state = &input->state};
    input->version.size = 0;
    if (!(message->value.data ? read_document(input, message, posting, error)
                              : read_key(input, message, &posting->document, error)) ||
        !state_name_document(posting->document, &input->name, error) ||
        !posting_date_by_message(message, posting, error))
        return false;
    input->state = (State){STATE_ROWS, buffer_slice(&input->name), .posted_at_us = posting->posted_at_us,
                           .version = buffer_slice(&input->version)};
    return true;
}

bool document_input_recognize(DocumentInput *input, const Message *message, State *state)
{
    const Application *application = input->application;
    bool telling = (application->document != NULL || application->version != NULL) &&
                   message->value.data != NULL && posting_check_size(message->value, NULL);
    const Token *object = telling ? decoder_read(input->value, message, NULL) : NULL;
    input->version.size = 0;
    if (application->version != NULL)
        read_version(input, member_at(object, application->version), NULL);
    Slice document;
    token_identifier(member_at(object, application->document), "", &document, NULL);
    if ((document.size == 0 && !read_key(input, message, &document, NULL)) ||
        !state_name_document(document, &input->name, NULL))
        return false;
    *state = (State){STATE_ROWS, buffer_slice(&input->name), .version = buffer_slice(&input->version)};
    return true;
}

bool document_input_identify(DocumentInput *input, Slice json, Slice *document, Error **error)
{
    if (!enter(input, &(Message){.value = json}, error))
        return false;
    if (input->application->document != NULL)
        return read_identity(input, input->application->document, document, error);
    const Datasource *first = datasource_at(input->application, 0);
    const Token *rows = first->mapping->rows ? mapper_find(input->mapper, first->mapping->rows) : NULL;
    if (rows != NULL && rows->kind == TOKEN_ARRAY && rows->size > 0 && rows[1].kind == TOKEN_OBJECT &&
        !mapper_enter_row(input->mapper, rows + 1, 1, error))
        return false;
    input->rows.size = input->name.size = 0;
    if (!mapper_put_row(input->mapper, first, (MapperOptions){.only = &first->document}, input->values,
                        &input->rows, error))
        return false;
    row_name_put(first, &first->document, input->values, &input->name);
    *document = buffer_slice(&input->name);
    return true;
}
