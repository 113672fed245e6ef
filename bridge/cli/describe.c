/* `describe`: what a loader must know to make its tables. */
#include "cli/table.h"
#include "cli/tree.h"
#include "codec/field.h"

static json_t *field_json(const Field *field)
{
    const ValueType *type = &field->type;
    json_t *json = json_pack("{ss ss sb}", "name", field->name.data, "type", type->name, "nullable",
                             field->null_branch != NO_BRANCH);
    if (type->meaning == MEANING_DECIMAL) {
        json_object_set_new(json, "precision", json_integer(type->decimal.precision));
        json_object_set_new(json, "scale", json_integer(type->decimal.scale));
    }
    return json;
}

static json_t *names_json(const Datasource *datasource, const FieldList *list)
{
    json_t *names = json_array();
    for (size_t i = 0; i < list->count; i++)
        json_array_append_new(names, json_string(structure_field_name(datasource->structure, list->at[i])));
    return names;
}

static json_t *datasource_json(const Datasource *datasource)
{
    json_t *fields = json_array();
    for (size_t i = 0; i < structure_field_count(datasource->structure); i++)
        json_array_append_new(fields, field_json(&structure_fields(datasource->structure)[i]));
    return json_pack("{ss ss so so so so}", "name", datasource->name, "images",
                     datasource->images == IMAGES_BOTH ? "both" : "after", "key",
                     names_json(datasource, &datasource->key), "key_figures",
                     names_json(datasource, &datasource->key_figures), "balance_by",
                     names_json(datasource, &datasource->balance_by), "fields", fields);
}

static void add_field(Table *table, const Datasource *datasource, size_t index)
{
    const Field *field = &structure_fields(datasource->structure)[index];
    const ValueType *type = &field->type;
    table_add(table, "%s", datasource->name);
    table_add(table, "%s", structure_field_name(datasource->structure, index));
    if (type->meaning == MEANING_DECIMAL)
        table_add(table, "decimal(%d,%d)", type->decimal.precision, type->decimal.scale);
    else
        table_add(table, "%s", type->name);
    table_add(table, "%s", field->null_branch != NO_BRANCH ? "yes" : "no");
    table_add(table, "%s",
              field_list_has(&datasource->key, index)           ? "key"
              : field_list_has(&datasource->key_figures, index) ? "key figure"
                                                                : "-");
}

static void print_fields(const Application *application)
{
    g_autoptr(Table) table = table_new("DATASOURCE", "FIELD", "TYPE", "NULLABLE", "ROLE", NULL);
    for (guint i = 0; i < application->datasources->len; i++) {
        const Datasource *datasource = application->datasources->pdata[i];
        for (size_t field = 0; field < structure_field_count(datasource->structure); field++)
            add_field(table, datasource, field);
    }
    table_print(table, stdout);
}

static bool describe(Invocation *call, Error **error)
{
    const Application *application = invocation_application(call, error);
    if (application == NULL)
        return false;
    if (!invocation_json(call)) {
        print_fields(application);
        return true;
    }
    json_t *datasources = json_array();
    for (guint i = 0; i < application->datasources->len; i++)
        json_array_append_new(datasources, datasource_json(application->datasources->pdata[i]));
    invocation_print_json(call,
                          json_pack("{ss so}", "application", application->name, "datasources", datasources));
    return true;
}

const Command describe_command = {
    .name = "describe",
    .summary = "list an application's datasources with their fields, keys and key figures",
    .details = "With --json it is all that a loader needs to make its tables. It needs no broker.",
    .arguments = {{"APPLICATION", "an application of the configuration"}},
    .example = "deltaq describe sales --json",
    .run = describe,
};
