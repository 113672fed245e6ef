#include <stdio.h>

#include "cli/tree.h"
#include "posting/posting.h"

static bool print_posting_schema(Invocation *call, Error **error)
{
    const Application *application =
        config_application(invocation_config(call), invocation_argument(call, "APPLICATION"), error);
    if (application == NULL)
        return false;
    g_autofree char *text = posting_schema_text(application);
    g_autoptr(json_t) schema = json_loads(text, JSON_ALLOW_NUL, NULL);
    if (invocation_json(call)) {
        invocation_print_json(call, g_steal_pointer(&schema));
    } else {
        json_dumpf(schema, stdout, JSON_INDENT(2));
        putchar('\n');
    }
    return true;
}

static const Command posting_command = {
    .name = "posting",
    .summary = "print the Avro schema of an application's postings",
    .details = "Producers of Avro postings write with this schema. It needs no broker.",
    .arguments = {{"APPLICATION", "an application of the configuration"}},
    .example = "deltaq schema posting sales > sales_posting.avsc",
    .run = print_posting_schema,
};

const Command schema_command = {
    .name = "schema",
    .summary = "print schemas",
    .subcommands = {&posting_command},
};
