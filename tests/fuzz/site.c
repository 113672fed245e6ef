#include "site.h"

#include "base/limits.h"
#include "codec/format.h"
#include "codec/row.h"
#include "codec/value.h"
#include "config/config.h"
#include "posting/change.h"

bool site_check_property(const char *name, const char *value, Error **error)
{
    return strchr(name, '.') != NULL ||
           error_raise(error, ERROR_USAGE, "invalid_property", "{property} cannot be {value}",
                       fact_text("property", name), fact_text("value", value));
}

const Application *site_application(const char *name)
{
    static Config *config;
    g_autoptr(Error) error = NULL;
    if (config == NULL && !(config = config_load(SITE_FOLDER "/deltaq.yaml", site_check_property, &error)))
        g_error("%s", error->message);
    return config_application(config, name, NULL);
}

const Datasource *site_datasource(void)
{
    return datasource_at(site_application("changes"), 0);
}

static void put_json(const Structure *structure, const Slice *values, Buffer *out)
{
    format_put_row(&(RowFormat){FORMAT_JSONL, .structure = structure}, values, out);
}

static void put_from_json(const Structure *structure, Slice json, Buffer *row)
{
    static Tokenizer *tokenizer;
    if (tokenizer == NULL)
        tokenizer = tokenizer_new();
    const Token *name = token_parse(tokenizer, json, NULL);
    g_assert(name != NULL);
    name++;
    for (size_t i = 0; i < structure_field_count(structure); i++, name = token_next(name + 1)) {
        g_autoptr(Error) error = NULL;
        if (!value_from_token(&structure_fields(structure)[i], name + 1, false, row, &error))
            g_error("%.*s in %.*s: %s", SLICE_ARGS(token_text(name)), SLICE_ARGS(json), error->message);
    }
}

void check_values(const Structure *structure, const Slice *values)
{
    g_auto(Buffer) json = {0}, row = {0}, again = {0};
    put_json(structure, values, &json);
    put_from_json(structure, buffer_slice(&json), &row);
    g_autofree Slice *read = g_new(Slice, structure_field_count(structure));
    Cursor cursor = cursor_of(buffer_slice(&row));
    g_assert_true(row_split(structure, &cursor, read, NULL) && cursor_left(&cursor) == 0);
    put_json(structure, read, &again);
    if (!slice_equal(buffer_slice(&json), buffer_slice(&again)))
        g_error("%.*s became %.*s", SLICE_ARGS(json), SLICE_ARGS(again));
    format_put_row(&(RowFormat){FORMAT_CSV, true, structure}, values, &again);
}

void check_rows(const Structure *structure, int64_t rows, Slice bytes)
{
    g_autofree Slice *values = g_new(Slice, structure_field_count(structure));
    Cursor cursor = cursor_of(bytes);
    for (; rows > 0; rows--) {
        g_assert_true(row_split(structure, &cursor, values, NULL));
        check_values(structure, values);
    }
    g_assert(cursor_left(&cursor) == 0);
}

void check_posting(const Application *application, const Posting *posting)
{
    g_assert((posting->state != NULL) == application_derives(application));
    for (size_t i = 0; i < posting->group_count; i++) {
        const RowGroup *group = &posting->groups[i];
        g_assert(group->datasource < application->datasources->len && (group->rows > 0 || posting->state));
        const Datasource *datasource = datasource_at(application, group->datasource);
        check_rows(posting->state ? datasource->structure : datasource->row_structure, group->rows,
                   group->bytes);
    }
}

static bool put_checked(RowSink *sink, const Slice *values, G_GNUC_UNUSED Error **error)
{
    check_values(((CheckingSink *)sink)->structure, values);
    return true;
}

CheckingSink checking_sink(const Structure *structure)
{
    return (CheckingSink){{.put = put_checked}, structure};
}

Datasource *site_earlier_datasource(void)
{
    g_autofree char *schema = site_file("earlier.avsc");
    return datasource_new("every", slice_of_text(schema), NULL);
}

char *site_file(const char *name)
{
    g_autofree char *path = g_build_filename(SITE_FOLDER, name, NULL);
    char *text = NULL;
    g_assert_true(g_file_get_contents(path, &text, NULL, NULL));
    return text;
}

const Application *site_application_by_letter(uint8_t letter)
{
    static const char letters[] = "csdz";
    static const char *const names[] = {"changes", "strict", "documents", "debezium"};
    const char *found = letter ? strchr(letters, letter) : NULL;
    return found ? site_application(names[found - letters]) : NULL;
}
