/* A delta by a timestamp, a day or a counter. The pointer is the highest value that the source had, never a
 * clock's reading: so no wrong clock or time zone can move it past rows that are still to be written. */
#include <inttypes.h>

#include "base/calendar.h"
#include "base/log.h"
#include "codec/fingerprint.h"
#include "codec/text.h"
#include "extract/round.h"
#include "model/row_name.h"

#define MICROSECOND_PLACES 6
/* 0001-01-02, before which databases have no dates. */
#define EARLIEST_US ((int64_t)-719161 * DAY_US)

typedef struct {
    const Round *round;
    DeltaKind delta;
    Database *database;
    char *value; /* the field, as SQL that compares rightly */
    bool zoned;  /* its values have offsets */
    bool found;
    int64_t highest;
    int64_t now_us; /* the database's, on the same scale */
} Reading;

char *pointer_value_text(DeltaKind delta, int64_t value)
{
    if (delta != DELTA_TIMESTAMP && delta != DELTA_DAY)
        return g_strdup_printf("%" PRId64, value);
    g_auto(Buffer) text = {0};
    if (delta == DELTA_DAY)
        calendar_put_date(value / DAY_US, &text);
    else
        calendar_put_timestamp(value, MICROSECOND_PLACES, true, &text);
    return slice_dup(buffer_slice(&text));
}

static char *value_of(const Round *round, Error **error)
{
    static const ColumnKind kinds[] = {
        [DELTA_TIMESTAMP] = COLUMN_TIMESTAMP, [DELTA_DAY] = COLUMN_DATE, [DELTA_COUNTER] = COLUMN_NUMBER};
    static const char *const nouns[] = {
        [DELTA_TIMESTAMP] = "timestamp", [DELTA_DAY] = "date", [DELTA_COUNTER] = "number"};
    DeltaKind delta = round->extractor->delta;
    const Column *column = relation_column(round->query, round->extractor->field, error);
    if (column == NULL)
        return NULL;
    g_autofree char *field = relation_reference(round->query, column);
    /* SQLite has no types: a time is a text in any of several spellings. What is none becomes null. */
    if (database_dialect(round->query->database) == DIALECT_SQLITE)
        return delta == DELTA_COUNTER
                   ? g_strdup_printf("(CASE typeof(%s) WHEN 'integer' THEN %s END)", field, field)
                   : g_strdup_printf("strftime('%s', %s)",
                                     delta == DELTA_DAY ? "%Y-%m-%d" : "%Y-%m-%d %H:%M:%f", field);
    if (column->kind == kinds[delta])
        return g_steal_pointer(&field);
    error_raise(error, ERROR_FAILED, "delta_field_unsuitable", "the delta field {field} is not a {expected}",
                fact_text("field", column->name), fact_text("expected", nouns[delta]));
    error_hint(error, "convert it in the query, or choose another `delta`");
    return NULL;
}

static void compare_with(const Reading *reading, Sql *sql, const char *relation, int64_t bound)
{
    sql_add(sql, "%s %s ", reading->value, relation);
    if (reading->delta == DELTA_COUNTER) {
        sql_bind_number(sql, reading->database, bound);
        return;
    }
    g_auto(Buffer) text = {0};
    int64_t since_us = MAX(bound, EARLIEST_US) - EARLIEST_US, time_us = since_us % DAY_US;
    calendar_put_date((EARLIEST_US + since_us - time_us) / DAY_US, &text);
    if (reading->delta == DELTA_TIMESTAMP) {
        bool sqlite = database_dialect(reading->database) == DIALECT_SQLITE;
        buffer_append_byte(&text, ' ');
        calendar_put_time(time_us - time_us % SECOND_US, MICROSECOND_PLACES, &text);
        buffer_printf(&text, ".%0*" PRId64 "%s", sqlite ? 3 : MICROSECOND_PLACES,
                      time_us % SECOND_US / (sqlite ? MILLISECOND_US : 1), reading->zoned ? "+00:00" : "");
    }
    sql_bind(sql, reading->delta == DELTA_DAY ? COLUMN_DATE : COLUMN_TIMESTAMP, buffer_slice(&text));
}

typedef struct {
    RowSink sink;
    const Round *round;
    RowSink *next; /* may be NULL */
    uint64_t sum;
    Buffer scratch;
} Tap;

static bool refuse_null(RowSink *sink, const Slice *values, Error **error)
{
    const Round *round = ((Tap *)sink)->round;
    g_auto(Buffer) name = {0};
    row_name_put(round->datasource, &round->datasource->key, values, &name);
    g_autofree char *excerpt = text_excerpt(buffer_slice(&name));
    bool sqlite = database_dialect(round->query->database) == DIALECT_SQLITE;
    error_raise(error, ERROR_FAILED, "delta_field_null",
                sqlite ? "the row '{row}': the delta field {field} is null, or of another type"
                       : "the row '{row}': the delta field {field} is null",
                fact_text("row", excerpt), fact_text("field", round->extractor->field));
    return error_hint(error,
                      "no delta would find this row: give it a current value, or use COALESCE in the query");
}

static bool check_no_null(const Reading *reading, Error **error)
{
    const Round *round = reading->round;
    g_auto(Sql) sql = query_rows_select(round->rows);
    sql_add(&sql, "%s WHERE %s IS NULL", round->query->from, reading->value);
    return query_rows_read(round->rows, &sql, &(Tap){{.put = refuse_null}, .round = round}.sink, NULL, error);
}

static bool read_time(Slice text, int64_t *instant_us, bool *zoned, Error **error)
{
    int64_t days;
    if (calendar_parse_date(text, &days) == CALENDAR_OK && !__builtin_mul_overflow(days, DAY_US, instant_us))
        return true;
    CalendarResult result = calendar_parse_timestamp(text, MICROSECOND_PLACES, true, instant_us);
    *zoned = result == CALENDAR_NOT_LOCAL;
    if (result != CALENDAR_MALFORMED && result != CALENDAR_OUT_OF_RANGE)
        return true;
    g_autofree char *excerpt = text_excerpt(text);
    error_raise(error, ERROR_FAILED, "invalid_delta_value",
                "\"{value}\" is not a time that a pointer can hold", fact_text("value", excerpt));
    return error_hint(error, "correct that row, or convert the value in the query");
}

static Slice without_offset(Slice timestamp)
{
    size_t size = MIN(timestamp.size, strlen("2010-12-01 08:26:00"));
    while (size < timestamp.size && (timestamp.data[size] == '.' || g_ascii_isdigit(timestamp.data[size])))
        size++;
    return slice_of(timestamp.data, size);
}

/* A column without offsets is taken to follow the database's wall clock. */
static bool take_highest(void *context, const Slice *cells, Error **error)
{
    Reading *reading = context;
    if (!(reading->found = cells[0].data != NULL))
        return true;
    bool read = reading->delta == DELTA_COUNTER
                    ? sql_read_number(cells[0], &reading->highest, error)
                    : read_time(cells[0], &reading->highest, &reading->zoned, error) &&
                          read_time(reading->zoned ? cells[1] : without_offset(cells[1]), &reading->now_us,
                                    &(bool){false}, error);
    return read || error_prefix(error, "the delta field %s", reading->round->extractor->field);
}

/* Not above `limit`, if there is one. */
static bool find_highest(Reading *reading, const int64_t *limit, Error **error)
{
    static const char *const heads[][2] = {
        [DIALECT_STANDARD] = {"MAX(", "), CURRENT_TIMESTAMP"},
        [DIALECT_POSTGRESQL] = {"CAST(MAX(", ") AS text), CAST(CURRENT_TIMESTAMP AS text)"},
        [DIALECT_SQLITE] = {"MAX(", "), strftime('%Y-%m-%d %H:%M:%f', 'now')"},
    };
    const char *const *head = heads[database_dialect(reading->database)];
    g_auto(Sql) sql =
        sql_begin("SELECT %s%s%s FROM %s", head[0], reading->value, head[1], reading->round->query->from);
    if (limit != NULL) {
        sql_add(&sql, " WHERE ");
        compare_with(reading, &sql, "<=", *limit);
    }
    return sql_run(&sql, reading->database, take_highest, reading, error);
}

static void warn_of_future(const Reading *reading)
{
    g_autofree char *highest = pointer_value_text(reading->delta, reading->highest);
    g_autofree char *now = pointer_value_text(reading->delta, reading->now_us);
    log_warning("%s: the highest %s is %s, but the database's clock says %s; such rows wait for their time, "
                "or for a comparison",
                reading->round->datasource->name, reading->round->extractor->field, highest, now);
}

/* Sets the pointer, and the limit up to which rows are read. */
static bool find_pointer(Reading *reading, int64_t *limit, Error **error)
{
    if (!find_highest(reading, NULL, error))
        return false;
    bool counts = reading->delta == DELTA_COUNTER;
    *limit = (counts ? reading->highest : reading->now_us) - reading->round->extractor->safety_upper;
    if (reading->found && !counts && reading->highest - reading->now_us > MINUTE_US)
        warn_of_future(reading);
    if (reading->found && reading->highest > *limit && !find_highest(reading, limit, error))
        return false;
    reading->round->next->has_pointer = reading->found;
    reading->round->next->pointer = reading->found ? reading->highest : 0;
    return true;
}

static bool sum_row(RowSink *sink, const Slice *values, Error **error)
{
    Tap *tap = (Tap *)sink;
    tap->scratch.size = 0;
    buffer_append_all(&tap->scratch, values, structure_field_count(tap->round->datasource->structure));
    tap->sum += fingerprint_of_bytes(buffer_slice(&tap->scratch));
    return tap->next == NULL || row_sink_put(tap->next, values, error);
}

/* Puts the rows to `next`, if there is one, and notes their sum. */
static bool read_summing(const Round *round, const Sql *sql, RowSink *next, Error **error)
{
    Tap tap = {{.put = sum_row}, round, next, .sum = 1};
    bool read = query_rows_read(round->rows, sql, &tap.sink, NULL, error);
    round->next->reread = (int64_t)tap.sum;
    buffer_release(&tap.scratch);
    return read;
}

static bool read_window(const Reading *reading, int64_t limit, Error **error)
{
    const Round *round = reading->round;
    const Mark *last = round->last;
    g_auto(Sql) sql = query_rows_select(round->rows);
    sql_add(&sql, "%s WHERE ", round->query->from);
    compare_with(reading, &sql, "<=", limit);
    if (last->has_pointer) {
        sql_add(&sql, " AND ");
        compare_with(reading, &sql,
                     ">=", MIN(last->pointer, reading->highest) - round->extractor->safety_lower);
    }
    if (!last->has_pointer || last->pointer != reading->highest)
        return query_rows_read(round->rows, &sql, round->changed, NULL, error);
    /* A source at rest would otherwise have its last rows posted in every round. */
    return (last->reread == 0 || read_summing(round, &sql, NULL, error)) &&
           ((last->reread != 0 && round->next->reread == last->reread) ||
            read_summing(round, &sql, round->changed, error));
}

bool generic_delta_read(Round *round, Error **error)
{
    g_autofree char *value = value_of(round, error);
    Reading reading = {round, round->extractor->delta, round->query->database, .value = value};
    int64_t limit = 0;
    if (value == NULL || !find_pointer(&reading, &limit, error) || !check_no_null(&reading, error))
        return false;
    round->zoned = reading.zoned;
    return round->compares || !reading.found || read_window(&reading, limit, error);
}

static bool take_count(void *count, const Slice *cells, Error **error)
{
    return sql_read_number(cells[0], count, error);
}

/* It counts after the comparison, and with no upper limit, so that writers cannot cause a false alarm. */
bool generic_delta_review(const Round *round, int64_t found, Error **error)
{
    if (found == 0 || !round->last->has_pointer)
        return true;
    g_autofree char *value = value_of(round, NULL);
    Reading reading = {round, round->extractor->delta, round->query->database, value, .zoned = round->zoned};
    g_auto(Sql) sql = sql_begin("SELECT COUNT(*) FROM %s WHERE ", round->query->from);
    compare_with(&reading, &sql, ">=", round->last->pointer - round->extractor->safety_lower);
    int64_t within = 0;
    if (!sql_run(&sql, reading.database, take_count, &within, error))
        return false;
    g_autofree char *pointer = pointer_value_text(reading.delta, round->last->pointer);
    if (found > within)
        log_warning(
            "%s: the comparison found rows that no delta would have, at least %" PRId64
            ": they committed later than `safety_lower` allows, or changed without %s, or the pointer, %s, "
            "rests on an outlier",
            round->datasource->name, found - within, round->extractor->field, pointer);
    return true;
}
