/* PostgreSQL's driver drops a timestamp's offset, turns infinity into a date, and takes longer for a cell
 * than deltaq for a posting. So the server joins a row's numbers and times into one text, the first cell.
 * None of them is empty or has the separator. */
#include "extract/query_rows.h"

#include <inttypes.h>

#include "base/limits.h"
#include "base/progress.h"
#include "codec/text.h"
#include "codec/value.h"
#include "extract/sqlite_cell.h"

#define SEPARATOR "|"
/* A function takes at most 100 arguments. */
#define JOINED_PER_CALL 40

typedef struct {
    char *reference;
    bool binary;
    bool joined;
} Selected;

struct QueryRows {
    const Datasource *datasource;
    const Relation *relation;
    const Field *fields;
    size_t field_count;
    GArray *selected; /* of Selected: the fields; with change pointers, then their key's */
    size_t joined;
    Slice *texts; /* by `selected` */
    Slice *values;
    Buffer encoded;
    RowSink *sink;
    RowSink *gone;
    bool respelt;
    Progress progress;
};

static bool select_field(QueryRows *rows, const Relation *relation, size_t field, Error **error)
{
    const Column *column = relation_column(relation, (const char *)rows->fields[field].name.data, error);
    if (column == NULL)
        return false;
    Selected selected = {relation_reference(relation, column), column->kind == COLUMN_BINARY,
                         database_dialect(relation->database) == DIALECT_POSTGRESQL &&
                             column->kind >= COLUMN_NUMBER};
    if (database_dialect(relation->database) == DIALECT_SQLITE && !selected.binary) {
        g_autofree char *plain = selected.reference;
        selected.reference = sqlite_cell_expression(plain, &rows->fields[field]);
    }
    rows->joined += selected.joined;
    g_array_append_val(rows->selected, selected);
    return true;
}

QueryRows *query_rows_new(const Datasource *datasource, const Relation *relation, Error **error)
{
    size_t count = structure_field_count(datasource->structure);
    g_autoptr(QueryRows) rows = g_new(QueryRows, 1);
    *rows = (QueryRows){datasource,
                        relation,
                        structure_fields(datasource->structure),
                        count,
                        g_array_new(FALSE, FALSE, sizeof(Selected)),
                        .texts = g_new(Slice, count + datasource->key.count),
                        .values = g_new0(Slice, count)};
    for (size_t field = 0; field < count; field++) {
        if (!select_field(rows, relation, field, error))
            return NULL;
    }
    return g_steal_pointer(&rows);
}

bool query_rows_join(QueryRows *rows, const Relation *pointers, Error **error)
{
    for (size_t i = 0; i < rows->datasource->key.count; i++) {
        if (!select_field(rows, pointers, rows->datasource->key.at[i], error))
            return false;
    }
    return true;
}

void query_rows_free(QueryRows *rows)
{
    if (rows == NULL)
        return;
    for (guint i = 0; i < rows->selected->len; i++)
        g_free(g_array_index(rows->selected, Selected, i).reference);
    g_array_unref(rows->selected);
    g_free(rows->texts);
    g_free(rows->values);
    buffer_release(&rows->encoded);
    g_free(rows);
}

Sql query_rows_select(const QueryRows *rows)
{
    Sql sql = sql_begin("SELECT %s", rows->joined > 0 ? "concat(" : "");
    for (guint i = 0, joined = 0; i < rows->selected->len; i++) {
        const Selected *selected = &g_array_index(rows->selected, Selected, i);
        if (!selected->joined)
            continue;
        if (joined > 0)
            sql_add(&sql, "%s'" SEPARATOR "', ", joined % JOINED_PER_CALL == 0 ? ") || concat(" : ", ");
        sql_add(&sql, "%s%s", selected->reference, ++joined == rows->joined ? ")" : "");
    }
    for (guint i = 0, cells = rows->joined > 0; i < rows->selected->len; i++) {
        const Selected *selected = &g_array_index(rows->selected, Selected, i);
        if (!selected->joined)
            sql_add(&sql, "%s%s", cells++ > 0 ? ", " : "", selected->reference);
    }
    sql_add(&sql, " FROM ");
    return sql;
}

static void take_texts(QueryRows *rows, const Slice *cells)
{
    Slice rest = rows->joined > 0 ? *cells++ : (Slice){0};
    for (guint i = 0; i < rows->selected->len; i++) {
        if (!g_array_index(rows->selected, Selected, i).joined) {
            rows->texts[i] = *cells++;
            continue;
        }
        const uint8_t *end = rest.size > 0 ? memchr(rest.data, SEPARATOR[0], rest.size) : NULL;
        size_t size = end ? (size_t)(end - rest.data) : rest.size;
        rows->texts[i] = slice_of(size > 0 ? rest.data : NULL, size);
        rest = end ? slice_of(end + 1, rest.size - size - 1) : (Slice){0};
    }
}

static bool put_binary(const Field *field, Slice bytes, Buffer *out, Error **error)
{
    value_put_branch(field, out);
    if (field->type.form == FORM_BYTES)
        binary_put_long(out, (int64_t)bytes.size);
    else if (bytes.size != field->type.size)
        return error_raise(error, ERROR_FAILED, "not_bytes", "has {bytes} bytes, not {size}",
                           fact_number("bytes", (int64_t)bytes.size),
                           fact_number("size", (int64_t)field->type.size));
    buffer_append(out, bytes);
    return true;
}

static Slice plain_boolean(Slice text)
{
    bool one = text.size == 1 && text.data[0] == '1', zero = text.size == 1 && text.data[0] == '0';
    return one ? slice_of_text("true") : zero ? slice_of_text("false") : text;
}

static bool put_value(QueryRows *rows, size_t index, size_t selected, Error **error)
{
    const Field *field = &rows->fields[index];
    Slice text = rows->texts[selected];
    if (text.data == NULL)
        return value_put_null(field, &rows->encoded, error);
    if (text.size + rows->encoded.size > ROW_BYTES_MAX)
        return error_raise(error, ERROR_FAILED, "row_too_large", "makes the row larger than {limit} bytes",
                           fact_number("limit", ROW_BYTES_MAX));
    if (g_array_index(rows->selected, Selected, selected).binary && field->type.meaning == MEANING_PLAIN &&
        (field->type.form == FORM_BYTES || field->type.form == FORM_FIXED))
        return put_binary(field, text, &rows->encoded, error);
    if (slice_equal(text, slice_of_text(SQLITE_CELL_UNREADABLE)))
        return error_raise(error, ERROR_FAILED, "unreadable_cell",
                           "is a blob, or a text with a NUL, which SQLite's driver would alter");
    if (!text_valid(text))
        return error_raise(error, ERROR_FAILED, "invalid_utf8", "is not UTF-8");
    return value_from_text(field, field->type.form == FORM_BOOLEAN ? plain_boolean(text) : text,
                           field_list_has(&rows->datasource->round, index), &rows->encoded, error);
}

static bool blame(const QueryRows *rows, size_t field, bool gone, Error **error)
{
    const FieldList *key = &rows->datasource->key;
    g_autoptr(GString) name = g_string_new(NULL);
    for (size_t i = 0; i < key->count; i++) {
        Slice text = rows->texts[gone ? rows->field_count + i : key->at[i]];
        g_autofree char *excerpt = text_excerpt(text.data ? text : slice_of_text("null"));
        g_string_append_printf(name, "%s%s", i > 0 ? "/" : "", excerpt);
    }
    if (error != NULL && (*error)->hint == NULL)
        error_hint(error, "correct it in the database, convert it in the query, or change the field's type");
    return error_prefix(error, "the %s '%s': %.*s", gone ? "change pointer of" : "row", name->str,
                        SLICE_ARGS(rows->fields[field].name));
}

/* Of a row that is gone, only the key. */
static bool put_values(QueryRows *rows, bool gone, Error **error)
{
    const FieldList *key = &rows->datasource->key;
    size_t count = gone ? key->count : rows->field_count;
    rows->encoded.size = 0;
    for (size_t i = 0; i < count; i++) {
        size_t field = gone ? key->at[i] : i, start = rows->encoded.size;
        if (!put_value(rows, field, gone ? rows->field_count + i : i, error))
            return blame(rows, field, gone, error);
        rows->values[field].size = rows->encoded.size - start;
    }
    const uint8_t *at = buffer_reserve(&rows->encoded, 0) - rows->encoded.size;
    for (size_t i = 0; i < count; i++) {
        Slice *value = &rows->values[gone ? key->at[i] : i];
        value->data = at;
        at += value->size;
    }
    return true;
}

/* A row that the join has found has the pointer's key, which is not all nulls. */
static bool is_gone(const QueryRows *rows)
{
    const FieldList *key = &rows->datasource->key;
    bool gone = rows->gone != NULL;
    for (size_t i = 0; gone && i < key->count; i++)
        gone = rows->texts[key->at[i]].data == NULL;
    return gone;
}

static bool is_respelt(const QueryRows *rows)
{
    const FieldList *key = &rows->datasource->key;
    for (size_t i = 0; i < key->count; i++) {
        if (rows->fields[key->at[i]].type.form == FORM_STRING &&
            !slice_equal(rows->texts[key->at[i]], rows->texts[rows->field_count + i]))
            return true;
    }
    return false;
}

bool query_rows_respelt(const QueryRows *rows)
{
    return rows->respelt;
}

static bool take_row(void *context, const Slice *cells, Error **error)
{
    QueryRows *rows = context;
    take_texts(rows, cells);
    bool gone = is_gone(rows);
    rows->respelt |= rows->gone != NULL && !gone && is_respelt(rows);
    progress_update(&rows->progress, rows->sink->rows);
    return put_values(rows, gone, error) && row_sink_put(gone ? rows->gone : rows->sink, rows->values, error);
}

bool query_rows_read(QueryRows *rows, const Sql *sql, RowSink *sink, RowSink *gone, Error **error)
{
    rows->sink = sink;
    rows->gone = gone;
    rows->progress = progress_begin("rows read", 0);
    bool read = sql_run(sql, rows->relation->database, take_row, rows, error);
    progress_end(&rows->progress);
    return read;
}

bool query_rows_read_all(QueryRows *rows, RowSink *sink, Error **error)
{
    g_auto(Sql) sql = query_rows_select(rows);
    sql_add(&sql, "%s", rows->relation->from);
    return query_rows_read(rows, &sql, sink, NULL, error);
}

bool query_rows_load(const DatabaseSettings *settings, const char *query, const Datasource *datasource,
                     RowSink *sink, Error **error)
{
    g_autoptr(Database) database = database_new(settings, NULL, NULL);
    g_autoptr(Relation) relation = relation_open(database, query, "the query", "q", error);
    g_autoptr(QueryRows) rows = relation ? query_rows_new(datasource, relation, error) : NULL;
    return rows != NULL && query_rows_read_all(rows, sink, error);
}
