#include "request/schemas.h"

#include "codec/second_reader.h"
#include "posting/posting.h"
#include "request/view.h"

/* Making a shape checks its schemas. A view that does not suit the datasource has none. */
static bool check_view(const Datasource *datasource, ViewKind kind, Error **error)
{
    g_autoptr(Error) failure = NULL;
    g_autoptr(Shape) shape = shape_new(datasource, &(ViewOptions){.kind = kind}, &failure);
    if (!error_is(failure, "schema_unreadable"))
        return true;
    error_pass(error, &failure);
    return error_prefix(error, "%s as %s", datasource->name, view_names[kind]);
}

bool schemas_check(const Application *application, const Datasource *datasource, Error **error)
{
    if (application->input != INPUT_DEBEZIUM) {
        g_autofree char *posting = posting_schema_text(application);
        if (!second_reader_check_schema(posting, error))
            return error_prefix(error, "the postings of %s", application->name);
    }
    if (!second_reader_check_schema(structure_text(datasource->row_structure), error))
        return error_prefix(error, "the packages of %s", datasource->name);
    for (int kind = 0; view_names[kind] != NULL; kind++) {
        if (!check_view(datasource, (ViewKind)kind, error))
            return false;
    }
    return true;
}
