#include "posting/document_encoder.h"

#include "codec/row.h"
#include "codec/schema.h"
#include "codec/value.h"
#include "posting/document_schema.h"
#include "posting/mapper.h"

struct DocumentEncoder {
    const Application *application;
    DocumentSchema schema;
    Tokenizer *tokenizer;
    Strangers strangers;
    Mapper *mapper;
    PostingReader *reader; /* of what it writes */
    Buffer text;
    Buffer *out;
};

DocumentEncoder *document_encoder_new(const Application *application)
{
    DocumentEncoder *encoder = g_new(DocumentEncoder, 1);
    *encoder = (DocumentEncoder){application, document_schema_of(application), tokenizer_new(),
                                 .strangers.policy = UNKNOWN_FIELDS_IGNORE,
                                 .reader = posting_reader_new(application, application->encoding)};
    encoder->mapper = mapper_new(application->names, "", &encoder->strangers);
    return encoder;
}

void document_encoder_free(DocumentEncoder *encoder)
{
    document_schema_clear(&encoder->schema);
    tokenizer_free(encoder->tokenizer);
    g_free(encoder->strangers.first);
    mapper_free(encoder->mapper);
    posting_reader_free(encoder->reader);
    buffer_release(&encoder->text);
    g_free(encoder);
}

/* A fraction goes as text, which keeps every digit. */
static void put_operand(const Token *token, Buffer *out)
{
    int64_t number = 0;
    if (token == NULL || token->kind == TOKEN_NULL || token->kind >= TOKEN_ARRAY) {
        binary_put_long(out, OPERAND_NULL);
    } else if (token->kind == TOKEN_BOOLEAN) {
        binary_put_long(out, OPERAND_BOOLEAN);
        buffer_append_byte(out, token_spells(token, "true"));
    } else if (token_integer(token, &number)) {
        binary_put_long(out, OPERAND_LONG);
        binary_put_long(out, number);
    } else {
        binary_put_long(out, OPERAND_STRING);
        binary_put_bytes(out, token_text(token));
    }
}

/* Avro cannot leave a value out, so a missing one is written as the default that it would get. */
static bool put_field(DocumentEncoder *encoder, const Purpose *purpose, const Token *token, Error **error)
{
    const Field *field = purpose->field;
    Field written = document_schema_field(field);
    if (token != NULL)
        return value_from_token(&written, token, purpose->round, encoder->out, error);
    Cursor value;
    if (field->default_value.data == NULL || !value_open(field, field->default_value, &value)) {
        value_put_blank(&written, encoder->out);
        return true;
    }
    encoder->text.size = 0;
    buffer_reserve(&encoder->text, 0);
    row_put_content(&field->type, &value, &encoder->text);
    return value_from_text(&written, buffer_slice(&encoder->text), false, encoder->out, error);
}

// NOLINTBEGIN(misc-no-recursion): the mappings' paths bound it

static bool put_value(DocumentEncoder *encoder, const json_t *type, const Purpose *purpose,
                      const Token *token, Error **error);

static bool put_record(DocumentEncoder *encoder, const json_t *fields, const Token *object, Error **error)
{
    for (size_t i = 0; i < json_array_size(fields); i++) {
        const json_t *field = json_array_get(fields, i), *type = json_object_get(field, "type");
        const char *name = schema_member(field, "name");
        const Purpose *purpose = g_hash_table_lookup(encoder->schema.purposes, field);
        const Token *token = token_member(object, name);
        /* It may stand under an alias, or in the document for all rows. */
        if (token == NULL && purpose != NULL && json_object_get(type, "items") == NULL)
            token = mapper_find(encoder->mapper, purpose->path);
        if (!put_value(encoder, type, purpose, token, error))
            return error_prefix(error, "%s", name);
    }
    return true;
}

/* Each item is a block of its own, which needs no count ahead of time. */
static bool put_array(DocumentEncoder *encoder, const json_t *items, const Purpose *purpose,
                      const Token *array, Error **error)
{
    bool rows = purpose != NULL && purpose->gives_rows;
    const Token *end = array != NULL && array->kind == TOKEN_ARRAY ? token_next(array) : NULL;
    int64_t index = 0;
    for (const Token *item = end ? array + 1 : NULL; item != end; item = token_next(item)) {
        binary_put_long(encoder->out, 1);
        if ((rows && item->kind == TOKEN_OBJECT &&
             !mapper_enter_row(encoder->mapper, item, ++index, error)) ||
            !put_value(encoder, items, purpose, item, error))
            return false;
    }
    if (rows)
        mapper_leave_row(encoder->mapper);
    binary_put_long(encoder->out, 0);
    return true;
}

static bool put_value(DocumentEncoder *encoder, const json_t *type, const Purpose *purpose,
                      const Token *token, Error **error)
{
    if (json_object_get(type, "fields") != NULL)
        return put_record(encoder, json_object_get(type, "fields"), token, error);
    if (json_object_get(type, "items") != NULL)
        return put_array(encoder, json_object_get(type, "items"), purpose, token, error);
    if (purpose != NULL && purpose->field != NULL)
        return put_field(encoder, purpose, token, error);
    put_operand(token, encoder->out);
    return true;
}

// NOLINTEND(misc-no-recursion)

/* What differs, or NULL. */
static const char *difference(const Application *application, const Posting *a, const Posting *b)
{
    for (size_t slot = 0; slot < a->group_count; slot++) {
        if (!slice_equal(a->groups[slot].bytes, b->groups[slot].bytes))
            return datasource_at(application, slot)->name;
    }
    bool same = slice_equal(a->document, b->document) && slice_equal(a->id, b->id) &&
                slice_equal(a->state->version, b->state->version);
    return same ? NULL : "its name, id or version";
}

static bool check_read_back(DocumentEncoder *encoder, Slice key, const Posting *read, Error **error)
{
    Posting again;
    if (!posting_read(encoder->reader, &(Message){.key = key, .value = buffer_slice(encoder->out)}, &again,
                      error))
        return error_prefix(error, "in Avro");
    const char *what = difference(encoder->application, read, &again);
    return what == NULL || error_raise(error, ERROR_FAILED, "document_not_encodable",
                                       "the posting schema cannot hold all that the document has for {what}",
                                       fact_text("what", what));
}

bool document_encode(DocumentEncoder *encoder, const Message *message, const Posting *read, Buffer *out,
                     Error **error)
{
    encoder->out = out;
    const Token *object = token_parse(encoder->tokenizer, message->value, error);
    return object != NULL && mapper_enter_document(encoder->mapper, object, error) &&
           put_value(encoder, encoder->schema.record, NULL, object, error) &&
           check_read_back(encoder, message->key, read, error);
}
