#include <stdio.h>

#include "cli/schema_changes.h"
#include "cli/tree.h"
#include "codec/second_reader.h"
#include "posting/posting.h"
#include "request/view.h"

static void print_schema(Invocation *call, const char *text)
{
    g_autoptr(json_t) schema = json_loads(text, JSON_ALLOW_NUL, NULL);
    if (invocation_json(call)) {
        invocation_print_json(call, g_steal_pointer(&schema));
    } else {
        json_dumpf(schema, stdout, JSON_INDENT(2));
        putchar('\n');
    }
}

static bool print_posting_schema(Invocation *call, Error **error)
{
    const Application *application = invocation_application(call, error);
    if (application == NULL)
        return false;
    if (application->input == INPUT_DEBEZIUM) {
        error_raise(error, ERROR_USAGE, "written_by_debezium",
                    "{application} has no posting schema: Debezium writes with its own",
                    fact_text("application", application->name));
        return error_hint(error, "`deltaq schema rows DATASOURCE` prints that of a request's rows");
    }
    g_autofree char *text = posting_schema_text(application);
    if (!second_reader_check_schema(text, error))
        return false;
    print_schema(call, text);
    return true;
}

static bool print_rows_schema(Invocation *call, Error **error)
{
    int kind = VIEW_IMAGES;
    if (!invocation_choice(call, "as", view_names, &kind, error))
        return false;
    ViewOptions view = {(ViewKind)kind, invocation_text(call, "by")};
    if (view.by != NULL && view.kind != VIEW_NET)
        return invocation_misused(call, "--by goes with --as net only", error);
    const Datasource *datasource =
        config_datasource(invocation_config(call), invocation_argument(call, "DATASOURCE"), NULL, error);
    g_autoptr(Shape) shape = datasource ? shape_new(datasource, &view, error) : NULL;
    if (shape == NULL)
        return false;
    print_schema(call,
                 structure_text(invocation_flag(call, "key") ? shape->key_structure : shape->structure));
    return true;
}

static const Command posting_command = {
    .name = "posting",
    .summary = "print the Avro schema of an application's postings",
    .details =
        "Producers of Avro postings can write with this schema. For whole documents it has every value that "
        "the datasources look for. It needs no broker.",
    .arguments = {{"APPLICATION", "an application of the configuration"}},
    .example = "deltaq schema posting sales > sales_posting.avsc",
    .run = print_posting_schema,
};

static const Command rows_command = {
    .name = "rows",
    .summary = "print the Avro schema of the rows that a request gives",
    .details = "Consumers of `request --topic --format avro` read with this schema. It needs no broker.",
    .arguments = {{"DATASOURCE", "a datasource of the configuration"}},
    .options = {{"as", OPTION_TEXT, "images|latest|net", "images", "the request's view"},
                {"by", OPTION_TEXT, "FIELDS", NULL, "what --as net sums by, with commas between"},
                {"key", OPTION_FLAG, NULL, NULL, "the schema of the messages' keys instead"}},
    .example = "deltaq schema rows sales_item --as latest > sales_item.avsc",
    .run = print_rows_schema,
};

const Command schema_command = {
    .name = "schema",
    .summary = "print schemas, and check and accept structure changes",
    .subcommands = {&posting_command, &rows_command, &schema_check_command, &schema_accept_command,
                    &schema_history_command},
};
