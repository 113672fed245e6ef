#include "posting/avro_input.h"

#include "codec/avro_tokenizer.h"
#include "codec/scan.h"
#include "codec/value.h"
#include "posting/decoder.h"
#include "posting/dialect.h"
#include "posting/json_input.h"
#include "posting/schema.h"
#include "posting/writers.h"

struct AvroInput {
    const Application *application;
    Encoding encoding;
    Strangers *strangers;
    GPtrArray *versions; /* of Dialect; the configured one first */
    Writers *writers;    /* each with its Dialect */
    Structure *head;
    const GArray *sections; /* of the posting at the cursor */
    Cursor cursor;
    Slice *images[SIDES];
    Buffer scratch[SIDES];
    Buffer unconverted;

    /* For a posting whose dialect has no sections. */
    AvroTokenizer tokenizer;
    GPtrArray *member_names;
    JsonInput *by_value;
};

static const Dialect *find_version(const AvroInput *input, uint64_t fingerprint)
{
    for (guint i = 0; i < input->versions->len; i++) {
        const Dialect *version = input->versions->pdata[i];
        if (G_LIKELY(version->fingerprint == fingerprint))
            return version;
    }
    return NULL;
}

/* Compatible versions with one fingerprint give their bytes one meaning, and the newer takes more values. */
void avro_input_admit(AvroInput *input, const GPtrArray *datasources)
{
    g_ptr_array_add(input->versions, dialect_of_version(input->application, datasources));
    json_input_admit(input->by_value, datasources);
}

AvroInput *avro_input_new(const Application *application, Encoding encoding, Strangers *strangers)
{
    AvroInput *input = g_new(AvroInput, 1);
    *input = (AvroInput){
        .application = application,
        .encoding = encoding,
        .strangers = strangers,
        .versions = g_ptr_array_new_with_free_func((GDestroyNotify)dialect_free),
        .writers = writers_new(application, (GDestroyNotify)dialect_free),
        .head = posting_head_structure(),
        .images = {image_new(application), image_new(application)},
        .member_names = posting_member_names(application->datasources),
        .by_value = json_input_new(application, strangers),
    };
    json_input_rename(input->by_value, input->member_names);
    g_ptr_array_add(input->versions, dialect_of_version(application, application->datasources));
    return input;
}

void avro_input_free(AvroInput *input)
{
    for (Side side = 0; side < SIDES; side++) {
        g_free(input->images[side]);
        buffer_release(&input->scratch[side]);
    }
    buffer_release(&input->unconverted);
    g_ptr_array_unref(input->versions);
    writers_free(input->writers);
    structure_free(input->head);
    avro_tokenizer_release(&input->tokenizer);
    json_input_free(input->by_value);
    g_ptr_array_unref(input->member_names);
    g_free(input);
}

/* Sets `sections`; and `plan` too, unless the schema is a version's. */
static bool choose_dialect(AvroInput *input, const SchemaId *id, const Plan **plan, Error **error)
{
    const Dialect *dialect = id->kind == SCHEMA_BY_FINGERPRINT ? find_version(input, id->low) : NULL;
    if (dialect == NULL) {
        Writer *writer = writers_find(input->writers, id, error);
        if (writer == NULL)
            return false;
        *plan = writer_schema_plan(writer->schema);
        if (writer->attachment == NULL)
            writer->attachment = dialect_of_writer(input->application, *plan, input->versions);
        dialect = writer->attachment;
    }
    input->sections = dialect->sections;
    return true;
}

bool avro_input_head(AvroInput *input, const Message *message, Head *head, Error **error)
{
    SchemaId id;
    Slice body;
    const Plan *plan = NULL;
    if (!decoder_split(input->encoding, PART_VALUE, message, &id, &body, error) ||
        !choose_dialect(input, &id, &plan, error))
        return false;
    if (input->sections == NULL) {
        const Token *object = avro_tokenize(&input->tokenizer, plan, body, error);
        return object != NULL &&
               (object->kind == TOKEN_OBJECT || token_unexpected(object, "a record", error)) &&
               json_input_enter(input->by_value, object, head, error);
    }
    const Field *fields = structure_fields(input->head);
    Slice values[HEAD_FIELDS];
    input->cursor = cursor_of(body);
    if (!scan_values(fields, HEAD_FIELDS, &input->cursor, values, error))
        return false;
    Cursor value = cursor_of(values[HEAD_DOCUMENT]);
    *head = (Head){.document = cursor_bytes(&value)};
    head->dated = value_open(&fields[HEAD_POSTED_AT], values[HEAD_POSTED_AT], &value);
    if (head->dated)
        head->posted_at_us = cursor_long(&value);
    if (value_open(&fields[HEAD_ID], values[HEAD_ID], &value))
        head->id = cursor_bytes(&value);
    return true;
}

static bool scan_image(AvroInput *input, const Section *section, Side side, Error **error)
{
    const Field *fields = structure_fields(section->written);
    size_t count = structure_field_count(section->written);
    if (G_LIKELY(section->values == NULL))
        return scan_shortest(fields, count, &input->cursor, input->images[side], &input->scratch[side],
                             error);
    if (!scan_shortest(fields, count, &input->cursor, section->values, &input->unconverted, error))
        return false;
    input->strangers->count += section->strangers;
    if (section->strangers > 0 && input->strangers->first == NULL)
        input->strangers->first = g_strdup(section->first_stranger);
    if (section->conversion != NULL)
        conversion_apply(section->conversion, section->values, input->images[side], &input->scratch[side]);
    return true;
}

static bool read_image(AvroInput *input, const Section *section, Change *change, Side side, Error **error)
{
    int64_t branch = cursor_long(&input->cursor);
    if (G_UNLIKELY(input->cursor.broken || branch < 0 || branch > 1)) {
        if (input->cursor.broken)
            error_raise(error, ERROR_FAILED, "malformed_avro", "{side}: the data is cut short or malformed",
                        fact_text("side", side_name(side)));
        else
            error_raise(error, ERROR_FAILED, "malformed_avro", "{side}: the union has no branch {branch}",
                        fact_text("side", side_name(side)), fact_number("branch", branch));
        return change_blame_member(change, error);
    }

    change->images[side] = branch == 1 ? input->images[side] : NULL;
    return branch == 0 || scan_image(input, section, side, error) || change_blame_field(change, side, error);
}

static bool refuse_array(const Change *change, const char *cause, Error **error)
{
    return error_raise(error, ERROR_FAILED, "malformed_avro", "changes.{datasource}: {problem}",
                       fact_text("datasource", change->datasource->name), fact_text("problem", cause));
}

/* An array comes in blocks. A negative count is followed by the block's size in bytes. */
static bool read_array(AvroInput *input, const Section *section, Change *change, ChangeSink sink,
                       void *context, Error **error)
{
    Cursor *cursor = &input->cursor;
    for (int64_t count = cursor_long(cursor); count != 0; count = cursor_long(cursor)) {
        int64_t size = count < 0 ? cursor_long(cursor) : 0;
        uint64_t left = count < 0 ? 0 - (uint64_t)count : (uint64_t)count;
        const uint8_t *start = cursor->at;
        if (left > cursor_left(cursor))
            return refuse_array(change, "a block's count goes past the end of the data", error);
        for (; left > 0; left--, change->index++)
            if (!read_image(input, section, change, SIDE_BEFORE, error) ||
                !read_image(input, section, change, SIDE_AFTER, error) ||
                (section->slot >= 0 && !sink(context, change, error)))
                return false;
        if (count < 0 && size != cursor->at - start)
            return refuse_array(change, "a block's size is not that of its changes", error);
    }
    return !cursor->broken || refuse_array(change, "the data is cut short or malformed", error);
}

bool avro_input_changes(AvroInput *input, ChangeSink sink, void *context, Error **error)
{
    if (input->sections == NULL)
        return json_input_changes(input->by_value, sink, context, error);
    for (guint i = 0; i < input->sections->len; i++) {
        const Section *section = &g_array_index(input->sections, Section, i);
        Change change = {.datasource = section->datasource, .slot = (uint32_t)section->slot};
        if (!read_array(input, section, &change, sink, context, error))
            return false;
    }
    return scan_end(&input->cursor, error);
}
