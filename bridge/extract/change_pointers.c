/* A delta by a table of changed keys. Numbers are drawn before their transactions commit, so those that are
 * missing below the pointer are kept as gaps, and looked for again. The table is only read. */
#include "base/log.h"
#include "codec/field.h"
#include "extract/round.h"

typedef struct {
    Round *round;
    const Relation *pointers;
    char *number;   /* the column, as SQL */
    GArray *ranges; /* of Gap: the last mark's gaps, then all above its pointer */
    GArray *grown;  /* those of them that have numbers which were not read yet */

    /* Of the range that the numbers have reached. */
    guint at;
    int64_t read;
    int64_t unseen; /* the lowest number above those so far */
} Reading;

static Gap *range_at(const Reading *reading)
{
    return &g_array_index(reading->ranges, Gap, reading->at);
}

static bool at_last_range(const Reading *reading)
{
    return reading->at + 1 == reading->ranges->len;
}

static void keep_gap_up_to(const Reading *reading, int64_t high)
{
    const Round *round = reading->round;
    int64_t since_us = range_at(reading)->since_us;
    if (round->began_at_us - since_us <= round->extractor->safety_lower)
        mark_add_gap(round->next, (Gap){reading->unseen, high, 0, since_us});
}

static void end_range(Reading *reading)
{
    Gap *range = range_at(reading);
    if (at_last_range(reading))
        range->high = reading->unseen - 1;
    keep_gap_up_to(reading, range->high);
    if (reading->read != range->read)
        g_array_append_val(reading->grown, *range);
    reading->read = 0;
    if (++reading->at < reading->ranges->len)
        reading->unseen = range_at(reading)->low;
}

static bool read_number(const Reading *reading, Slice text, int64_t *number, Error **error)
{
    if (text.data == NULL)
        error_raise(error, ERROR_FAILED, "null_value", "is null");
    else if (sql_read_number(text, number, error))
        return true;
    error_hint(error, "each change pointer needs a number of its own, as a sequence gives it");
    return error_prefix(error, "a change pointer's %s", reading->round->extractor->field);
}

static bool take_number(void *context, const Slice *cells, Error **error)
{
    Reading *reading = context;
    int64_t number = 0;
    if (!read_number(reading, cells[0], &number, error))
        return false;
    while (number > range_at(reading)->high)
        end_range(reading);
    if (number < reading->unseen)
        return true;
    keep_gap_up_to(reading, number - 1);
    reading->unseen = number + 1;
    reading->read++;
    if (at_last_range(reading)) {
        reading->round->next->has_pointer = true;
        reading->round->next->pointer = number;
    }
    return true;
}

static void add_ranges(const Reading *reading, const GArray *ranges, Sql *sql)
{
    for (guint i = 0; i < ranges->len; i++) {
        const Gap *range = &g_array_index(ranges, Gap, i);
        sql_add(sql, "%s%s BETWEEN ", i > 0 ? " OR " : "", reading->number);
        sql_bind_number(sql, reading->pointers->database, range->low);
        sql_add(sql, " AND ");
        sql_bind_number(sql, reading->pointers->database, range->high);
    }
}

static bool check_not_renumbered(void *context, const Slice *cells, Error **error)
{
    const Reading *reading = context;
    Round *round = reading->round;
    int64_t highest = 0;
    if (cells[0].data == NULL || !read_number(reading, cells[0], &highest, error))
        return cells[0].data == NULL;
    if (!round->last->has_pointer || highest >= round->last->pointer)
        return true;
    log_warning("%s: the change pointers' numbers have started anew, so all rows are compared",
                round->datasource->name);
    round->compares = true;
    round->next->has_pointer = false;
    round->next->pointer = 0;
    return true;
}

static bool choose_ranges(Reading *reading, Error **error)
{
    const Mark *last = reading->round->last;
    Mark *next = reading->round->next;
    next->has_pointer = last->has_pointer;
    next->pointer = last->pointer;
    g_auto(Sql) sql = sql_begin("SELECT MAX(%s) FROM %s", reading->number, reading->pointers->from);
    if (!sql_run(&sql, reading->pointers->database, check_not_renumbered, reading, error))
        return false;
    for (guint i = 0; next->has_pointer && i < last->gaps->len; i++)
        g_array_append_vals(reading->ranges, last->gaps->pdata[i], 1);
    Gap rest = {next->has_pointer ? next->pointer + 1 : -SQL_NUMBER_BOUND, SQL_NUMBER_BOUND, 0,
                reading->round->began_at_us};
    g_array_append_val(reading->ranges, rest);
    reading->unseen = range_at(reading)->low;
    return true;
}

static bool read_numbers(Reading *reading, Error **error)
{
    g_auto(Sql) sql = sql_begin("SELECT %s FROM %s WHERE ", reading->number, reading->pointers->from);
    add_ranges(reading, reading->ranges, &sql);
    sql_add(&sql, " OR %s IS NULL ORDER BY 1", reading->number);
    if (!sql_run(&sql, reading->pointers->database, take_number, reading, error))
        return false;
    while (reading->at < reading->ranges->len)
        end_range(reading);
    return true;
}

/* Sets `keys` to the pointers' key columns, and `join` to the condition that finds their rows. */
static bool match_keys(const Reading *reading, GString *keys, GString *join, Error **error)
{
    const Round *round = reading->round;
    const Datasource *datasource = round->datasource;
    for (size_t i = 0; i < datasource->key.count; i++) {
        const Field *field = &structure_fields(datasource->structure)[datasource->key.at[i]];
        const Column *ours = relation_column(reading->pointers, (const char *)field->name.data, error);
        if (ours == NULL)
            return false;
        g_autofree char *p = relation_reference(reading->pointers, ours);
        const Column *theirs = relation_column(round->query, (const char *)field->name.data, NULL);
        if (ours->padded != theirs->padded && database_dialect(round->query->database) != DIALECT_SQLITE) {
            error_raise(
                error, ERROR_FAILED, "padding_differs",
                "only one of the two queries pads {field} with blanks, so a deletion would name no row",
                fact_text("field", ours->name));
            return error_hint(error, "cast the column to one type in both");
        }
        g_autofree char *q = relation_reference(round->query, theirs);
        g_string_append_printf(keys, "%s%s", i > 0 ? ", " : "", p);
        g_string_append_printf(join, "%s(%s = %s", i > 0 ? " AND " : "", q, p);
        if (field->null_branch != NO_BRANCH && datasource->key.count > 1)
            g_string_append_printf(join, " OR %s IS NULL AND %s IS NULL", q, p);
        g_string_append_c(join, ')');
    }
    return true;
}

/* The database collapses the keys and finds their rows, so no key makes its way there and back as text. */
static bool read_rows(const Reading *reading, Error **error)
{
    Round *round = reading->round;
    g_autoptr(GString) keys = g_string_new(NULL), join = g_string_new(NULL);
    g_autoptr(QueryRows) rows = query_rows_new(round->datasource, round->query, error);
    if (rows == NULL || !match_keys(reading, keys, join, error) ||
        !query_rows_join(rows, reading->pointers, error))
        return false;
    if (round->compares || reading->grown->len == 0)
        return true;
    g_auto(Sql) sql = query_rows_select(rows);
    sql_add(&sql, "(SELECT DISTINCT %s FROM %s WHERE ", keys->str, reading->pointers->from);
    add_ranges(reading, reading->grown, &sql);
    sql_add(&sql, ") %s LEFT JOIN %s ON %s", reading->pointers->alias, round->query->from, join->str);
    if (!query_rows_read(rows, &sql, round->changed, round->gone, error))
        return false;
    round->compares = query_rows_respelt(rows);
    if (round->compares)
        log_warning("%s: a change pointer spells its key otherwise than its row, so all rows are compared",
                    round->datasource->name);
    return true;
}

bool change_pointers_read(Round *round, Error **error)
{
    g_autoptr(Relation) pointers =
        relation_open(round->query->database, round->extractor->pointers, "the pointers' query", "p", error);
    const Column *column = pointers ? relation_column(pointers, round->extractor->field, error) : NULL;
    if (column == NULL)
        return false;
    g_autofree char *number = relation_reference(pointers, column);
    g_autoptr(GArray) ranges = g_array_new(FALSE, FALSE, sizeof(Gap)),
                      grown = g_array_new(FALSE, FALSE, sizeof(Gap));
    Reading reading = {round, pointers, number, ranges, .grown = grown};
    return choose_ranges(&reading, error) && read_numbers(&reading, error) && read_rows(&reading, error);
}
