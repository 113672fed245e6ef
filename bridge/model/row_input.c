#include "model/row_input.h"

static bool refuse(const Application *application, const char *what, const char *problem, const char *hint,
                   Error **error)
{
    error_raise(error, ERROR_USAGE, "rows_not_accepted", "{application} cannot take {what}: {problem}",
                fact_text("application", application->name), fact_text("what", what),
                fact_text("problem", problem));
    return error_hint(error, "%s", hint);
}

static bool check_unconfirmed(const Application *application, const char *what, Error **error)
{
    return !application_confirms(application) ||
           refuse(application, what, "its postings wait for confirmations, and nothing confirms a row",
                  "post the rows to an application without `confirmations`", error);
}

static int named_field(const Datasource *datasource, const Path *path)
{
    return path->steps[1] == NULL ? structure_find(datasource->structure, path->steps[0]) : -1;
}

/* A decimal's name has no trailing zeros, but its value in a document has. */
static bool named_by_key(const Application *application, const Datasource *datasource)
{
    const FieldList *key = &datasource->key, *document = &datasource->document;
    if (document->count != key->count || memcmp(document->at, key->at, key->count * sizeof *key->at) != 0)
        return false;
    return application->document == NULL ||
           (key->count == 1 && named_field(datasource, application->document) == (int)key->at[0] &&
            !structure_field_decimal(datasource->structure, key->at[0]));
}

static bool maps_by_name(const Mapping *mapping)
{
    for (size_t i = 0; i < mapping->field_count; i++) {
        if (mapping->fields[i].overridden)
            return false;
    }
    return mapping->signs->len == 0;
}

bool application_takes_states(const Application *application, Error **error)
{
    const char *what = "the states of rows";
    const Datasource *datasource = application->datasources->pdata[0];
    if (application->input != INPUT_DOCUMENTS)
        return refuse(
            application, what, "it does not have `input: documents`",
            "only whole documents are compared with their last state; `input: changes` takes a file "
            "of differences",
            error);
    if (application->datasources->len > 1 || datasource->mapping->rows != NULL)
        return refuse(application, what, "its documents have several rows",
                      "give each kind of row an application with one datasource and no `rows`", error);
    if (!maps_by_name(datasource->mapping))
        return refuse(application, what, "`fields` or `negate_when` would alter them",
                      "remove those keys: the rows have the fields of the extract structure as they are",
                      error);
    if (!named_by_key(application, datasource))
        return refuse(application, what, "its documents are not named by the datasource's key",
                      "remove `document`", error);
    if (application->version != NULL && named_field(datasource, application->version) < 0)
        return refuse(application, what, "its `version` is not a field of the extract structure",
                      "add that field, or remove `version`", error);
    return check_unconfirmed(application, what, error);
}

bool application_takes_differences(const Application *application, const Datasource *datasource,
                                   Error **error)
{
    const char *what = "a file of differences";
    if (application->input != INPUT_CHANGES)
        return refuse(application, what, "it does not have `input: changes`",
                      "`input: documents` takes a full file, or one of states", error);
    if (datasource->images == IMAGES_AFTER)
        return refuse(application, what, "rows with `images: after` overwrite, and do not add up",
                      "remove `images` from the datasource", error);
    return check_unconfirmed(application, what, error);
}
