#include "posting/debezium_input.h"

#include "codec/fingerprint.h"
#include "posting/decoder.h"
#include "posting/mapper.h"

struct DebeziumInput {
    const Application *application;
    Decoder *value;
    GPtrArray *mappers; /* one per datasource */
    Slice *values;
    Buffer row;
    Buffer name;
    Buffer unavailable;
    RowGroup group;
    State state;
};

DebeziumInput *debezium_input_new(const Application *application, Encoding encoding, Strangers *strangers)
{
    DebeziumInput *input = g_new(DebeziumInput, 1);
    *input = (DebeziumInput){application, decoder_new(application, encoding, PART_VALUE),
                             g_ptr_array_new_with_free_func((GDestroyNotify)mapper_free),
                             .values = image_new(application)};
    for (size_t slot = 0; slot < application->datasources->len; slot++)
        g_ptr_array_add(input->mappers,
                        mapper_new(datasource_at(application, slot)->mapping->names, "", strangers));
    return input;
}

void debezium_input_free(DebeziumInput *input)
{
    decoder_free(input->value);
    g_ptr_array_unref(input->mappers);
    buffer_release(&input->row);
    buffer_release(&input->name);
    buffer_release(&input->unavailable);
    g_free(input->values);
    g_free(input);
}

bool debezium_input_read(DebeziumInput *input, const Message *message, Posting *posting, Error **error)
{
    guint slot = 0;
    if (!g_ptr_array_find_with_equal_func(input->application->topics, message->topic, g_str_equal, &slot))
        return error_set(error, ERROR_FAILED, "no datasource has the topic %s", message->topic);
    const Datasource *datasource = datasource_at(input->application, slot);
    *posting = (Posting){.groups = &input->group, .state = &input->state};
    input->state = (State){.kind = STATE_NOTHING};
    if (message->value.data == NULL)
        return true;
    const Token *envelope = decoder_read(input->value, message, error);
    if (envelope == NULL || !posting_date_by_message(message, posting, error))
        return false;
    const Token *after = token_member(envelope, "after");
    bool deleted = token_is_absent(after);
    const Token *row = deleted ? token_member(envelope, "before") : after;
    if (row == NULL || row->kind != TOKEN_OBJECT)
        return error_set(error, ERROR_FAILED, "the event has no row");
    input->row.size = input->unavailable.size = 0;
    Mapper *mapper = input->mappers->pdata[slot];
    if (!mapper_enter_document(mapper, row, error) ||
        !mapper_put_row(mapper, datasource,
                        (MapperOptions){deleted ? &datasource->key : NULL, &input->unavailable},
                        input->values, &input->row, error) ||
        !state_name_row(datasource, input->values, &input->name, error))
        return false;
    input->group = (RowGroup){slot, 1, buffer_slice(&input->row)};
    posting->group_count = !deleted;
    input->state = (State){STATE_ROWS, buffer_slice(&input->name), .posted_at_us = posting->posted_at_us,
                           .unavailable = buffer_slice(&input->unavailable),
                           .print = (int64_t)fingerprint_of_bytes(message->value)};
    return token_identifier(token_member(token_member(envelope, "transaction"), "id"), "transaction.id",
                            &posting->id, error);
}

bool debezium_input_read_end(DebeziumInput *input, const Message *message, TransactionEnd *end, Error **error)
{
    const Token *object = decoder_read(input->value, message, error);
    const Token *count = token_member(object, "event_count");
    Decimal events = 0;
    *end = (TransactionEnd){0};
    if (token_is_absent(count))
        return object != NULL;
    decimal_parse(token_text(count), (DecimalType){.precision = 18}, false, &events);
    end->events = (int64_t)events;
    return token_identifier(token_member(object, "id"), "id", &end->id, error);
}
