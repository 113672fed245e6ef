#include "posting/debezium_table.h"

#include "posting/debezium_value.h"
#include "posting/mapper.h"
#include "posting/state.h"

struct DebeziumTable {
    const Datasource *datasource;
    Decimals decimals;
    Mapper *rows;
    Mapper *keys;
    Strangers unheeded; /* those that `keys` meets */
    Slice *values;
    Buffer key;
    Translation translation;

    /* Of the image in hand. */
    const Mapper *mapper;
    const Payload *payload;
};

DebeziumTable *debezium_table_new(const Application *application, const Datasource *datasource,
                                  Strangers *strangers)
{
    DebeziumTable *table = g_new(DebeziumTable, 1);
    *table = (DebeziumTable){datasource, application->decimals, .values = image_new(application)};
    table->rows = mapper_new(datasource->mapping->names, "", strangers);
    table->keys = mapper_new(datasource->mapping->names, "", &table->unheeded);
    return table;
}

void debezium_table_free(DebeziumTable *table)
{
    mapper_free(table->rows);
    mapper_free(table->keys);
    g_free(table->unheeded.first);
    g_free(table->values);
    buffer_release(&table->key);
    translation_release(&table->translation);
    g_free(table);
}

static const Field *field_taking(const Datasource *datasource, const Path *path)
{
    for (size_t i = 0; i < datasource->mapping->field_count; i++) {
        const FieldSource *source = &datasource->mapping->fields[i];
        if (source->kind == SOURCE_PATH &&
            g_strv_equal((const char *const *)((const Path *)source->paths->pdata[0])->steps,
                         (const char *const *)path->steps))
            return &structure_fields(datasource->structure)[i];
    }
    return NULL;
}

static Reading reading_of(const DebeziumTable *table, const Path *path, const Field *field)
{
    const Datasource *datasource = table->datasource;
    Reading reading = {
        .base64 = table->payload->base64, .factor = field == NULL, .decimals = table->decimals};
    if (path->steps[1] == NULL)
        reading.column = table->payload->columns[path->slot];
    if (field == NULL && reading.column.kind == COLUMN_UNSAID)
        field = field_taking(datasource, path);
    if (field != NULL) {
        reading.type = &field->type;
        reading.time_places =
            datasource->mapping->fields[field - structure_fields(datasource->structure)].time_places;
    }
    return reading;
}

static bool find_value(void *context, const Path *path, const Field *field, const Token **token,
                       Error **error)
{
    static const Token unavailable = {(const uint8_t *)UNAVAILABLE_VALUE, sizeof UNAVAILABLE_VALUE - 1,
                                      .kind = TOKEN_STRING};
    DebeziumTable *table = context;
    for (*token = NULL; path != NULL && *token == NULL; path = path->otherwise) {
        Path whole = {.steps = (char *[]){path->steps[0], NULL}, .slot = path->slot};
        const Token *column = mapper_find(table->mapper, &whole);
        if (column != NULL && debezium_is_unavailable(column)) {
            *token = &unavailable;
            return true;
        }
        whole.steps = path->steps;
        *token = mapper_find(table->mapper, &whole);
        if (token_is_absent(*token))
            continue;
        Reading reading = reading_of(table, path, field);
        *token = debezium_translate(&reading, *token, &table->translation, error);
        return *token != NULL;
    }
    return true;
}

static bool enter(DebeziumTable *table, Mapper *mapper, const Payload *payload, const Token *image,
                  Error **error)
{
    table->mapper = mapper;
    table->payload = payload;
    return mapper_enter_document(mapper, image, error);
}

/* A row with a blank in its key would pass for another row. */
static bool check_key_is_available(const Datasource *datasource, Slice names, Error **error)
{
    for (size_t at = 0; at < names.size; at += strlen((const char *)names.data + at) + 1) {
        const char *name = (const char *)names.data + at;
        if (field_list_has(&datasource->key, (size_t)structure_find(datasource->structure, name)))
            return error_raise(error, ERROR_FAILED, "key_left_out",
                               "{field}: is part of the key, but Debezium left it out as unchanged; give the "
                               "table REPLICA IDENTITY FULL",
                               fact_text("field", name));
    }
    return true;
}

bool debezium_table_row(DebeziumTable *table, const Payload *payload, const Token *image, Buffer *row,
                        Buffer *name, Buffer *unavailable, Error **error)
{
    scratch_clear(row);
    unavailable->size = 0;
    MapperOptions options = {.unavailable = unavailable, .find = find_value, .context = table};
    return enter(table, table->rows, payload, image, error) &&
           mapper_put_row(table->rows, table->datasource, options, table->values, row, error) &&
           check_key_is_available(table->datasource, buffer_slice(unavailable), error) &&
           state_name_row(table->datasource, table->values, name, error);
}

/* Under the default replica identity, a column that is not known is null. */
static bool has_key(const DebeziumTable *table)
{
    const Datasource *datasource = table->datasource;
    bool any = false;
    for (size_t i = 0; i < datasource->key.count; i++) {
        size_t index = datasource->key.at[i];
        const Field *field = &structure_fields(datasource->structure)[index];
        const Token *token = mapper_find(table->keys, datasource->mapping->fields[index].paths->pdata[0]);
        if (token ? token->kind == TOKEN_NULL && field->null_branch == NO_BRANCH : !field->default_value.data)
            return false;
        any |= !token_is_absent(token);
    }
    return any;
}

bool debezium_table_name(DebeziumTable *table, const Payload *payload, const Token *image, Buffer *name,
                         Error **error)
{
    name->size = table->key.size = 0;
    if (image == NULL)
        return true;
    if (!enter(table, table->keys, payload, image, error))
        return false;
    MapperOptions options = {.only = &table->datasource->key, .find = find_value, .context = table};
    return !has_key(table) ||
           (mapper_put_row(table->keys, table->datasource, options, table->values, &table->key, error) &&
            state_name_row(table->datasource, table->values, name, error));
}
