#include "posting/debezium_transaction.h"

#include "base/instant.h"
#include "base/limits.h"
#include "codec/fingerprint.h"
#include "posting/change.h"

static bool time_of(const Token *object, int64_t *at_us)
{
    int64_t units = 0;
    if (token_integer(token_member(object, "ts_us"), &units) && units > 0)
        *at_us = units;
    else if (token_integer(token_member(object, "ts_ms"), &units) && units > 0 &&
             units <= INT64_MAX / MILLISECOND_US)
        *at_us = units * MILLISECOND_US;
    else
        return false;
    return true;
}

/* Some connectors give a snapshot's rows the time 0. */
bool debezium_source_time(const Token *envelope, int64_t *at_us)
{
    return time_of(token_member(envelope, "source"), at_us) || time_of(envelope, at_us);
}

static size_t count_digits(Slice text, size_t from)
{
    size_t at = from;
    while (at < text.size && g_ascii_isdigit(text.data[at]))
        at++;
    return at - from;
}

/* PostgreSQL's is txId:LSN, with another LSN on each event. No other connector's is two numbers. */
static bool read_id(const Token *object, const char *name, Slice *id, Error **error)
{
    if (!token_identifier(token_member(object, "id"), name, id, error))
        return false;
    if (id->size == 0 || id->size > POSTING_ID_BYTES_MAX)
        return error_raise(error, ERROR_FAILED, "invalid_id", "{field}: must have 1 to {limit} bytes",
                           fact_text("field", name), fact_number("limit", POSTING_ID_BYTES_MAX));
    size_t first = count_digits(*id, 0);
    if (first > 0 && first < id->size && id->data[first] == ':' &&
        first + 1 + count_digits(*id, first + 1) == id->size)
        id->size = first;
    return true;
}

bool debezium_put_position(const Token *envelope, Buffer *out)
{
    static const char *const parts[] = {"lsn", "file", "pos", "row", "change_lsn", "event_serial_no", "scn"};
    const Token *source = token_member(envelope, "source");
    size_t start = out->size;
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        const Token *part = token_member(source, parts[i]);
        if (token_is_absent(part) || part->kind >= TOKEN_ARRAY)
            continue;
        buffer_append_byte(out, '@');
        buffer_append(out, slice_of(part->text, MIN(part->size, POSTING_ID_BYTES_MAX)));
    }
    return out->size > start;
}

/* Rows may share a position, so the row's name counts too. Its values count only if nothing else tells one
 * event from the next, since they depend on the connector's settings. PostgreSQL's id has a position too. */
static int64_t print_of(const Token *envelope, const State *state, Buffer *text)
{
    const Token *after = token_member(envelope, "after");
    scratch_clear(text);
    bool placed = debezium_put_position(envelope, text);
    if ((!placed || state->order == 0) && after != NULL)
        token_put_json(after, text);
    if (!placed && state->order == 0)
        token_put_json(token_member(token_member(envelope, "transaction"), "id"), text);
    token_put_json(token_member(envelope, "op"), text);
    buffer_append(text, state->name);
    return (int64_t)fingerprint_of_bytes(buffer_slice(text));
}

bool debezium_place_event(const Token *envelope, Posting *posting, State *state, Buffer *scratch,
                          Error **error)
{
    const Token *block = token_member(envelope, "transaction");
    if (token_is_absent(block))
        return true;
    token_integer(token_member(block, "total_order"), &state->order);
    if (!read_id(block, "transaction.id", &posting->id, error))
        return false;
    state->print = print_of(envelope, state, scratch);
    return true;
}

/* Whether the topic's name is `prefix`.SCHEMA.TABLE, as it is unless it has been routed. */
static bool names_its_table(const Application *application, const char *topic)
{
    const char *dot = strrchr(application->transaction_topic, '.');
    size_t prefix = dot ? (size_t)(dot + 1 - application->transaction_topic) : 0;
    return dot != NULL && strncmp(topic, application->transaction_topic, prefix) == 0 &&
           strchr(topic + prefix, '.') != NULL;
}

static bool ends_with_name(const char *topic, const char *name)
{
    size_t length = strlen(topic), tail = strlen(name);
    return g_str_has_suffix(topic, name) && (length == tail || topic[length - tail - 1] == '.');
}

static bool is_table_of(const Application *application, const Datasource *datasource, const char *collection)
{
    if (datasource->table != NULL)
        return g_pattern_match_simple(datasource->table, collection);
    g_autofree char *in_topic =
        g_strcanon(g_strdup(collection), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-", '_');
    if (ends_with_name(datasource->topic, in_topic))
        return true;
    const char *dot = strrchr(in_topic, '.'), *table = dot ? dot + 1 : in_topic;
    return !names_its_table(application, datasource->topic) &&
           (ends_with_name(datasource->topic, table) || g_str_equal(datasource->name, table));
}

static bool is_named(const Application *application, const Datasource *datasource, const Token *table)
{
    const Token *collection = token_member(table, "data_collection");
    g_autofree char *name = g_strndup((const char *)collection->text, collection->size);
    return is_table_of(application, datasource, name);
}

static bool is_read(const Application *application, const Token *table)
{
    for (size_t slot = 0; slot < application->datasources->len; slot++) {
        if (is_named(application, datasource_at(application, slot), table))
            return true;
    }
    return false;
}

/* Whether none of the tables that are not recognized can be a datasource's. */
static bool knows_its_tables(const Application *application, const Token *tables)
{
    for (size_t slot = 0; slot < application->datasources->len; slot++) {
        const Datasource *datasource = datasource_at(application, slot);
        bool known = datasource->table != NULL || names_its_table(application, datasource->topic);
        for (const Token *table = tables + 1; !known && table < token_next(tables); table = token_next(table))
            known = is_named(application, datasource, table);
        if (!known)
            return false;
    }
    return true;
}

static bool read_count(const Token *object, int64_t *count, Error **error)
{
    return (token_integer(token_member(object, "event_count"), count) && *count >= 0 &&
            *count <= UINT32_MAX) ||
           error_raise(error, ERROR_FAILED, "invalid_signal", "{field}: must be a count",
                       fact_text("field", "event_count"));
}

/* In doubt, all count: better to wait than to tear. If none is recognized, the count matters only if events
 * come after all, and then the names are not what they seem. */
static bool count_events(const Application *application, const Token *object, int64_t *events, Error **error)
{
    const Token *tables = token_member(object, "data_collections");
    if (tables == NULL || tables->kind != TOKEN_ARRAY || tables->size == 0)
        return read_count(object, events, error);
    for (const Token *table = tables + 1; table < token_next(tables); table = token_next(table)) {
        const Token *name = token_member(table, "data_collection");
        int64_t count = 0;
        if (name == NULL || name->kind != TOKEN_STRING)
            return error_raise(error, ERROR_FAILED, "invalid_signal", "{field}: one has no name",
                               fact_text("field", "data_collections"));
        if (!read_count(table, &count, error))
            return error_prefix(error, "data_collections");
        *events += is_read(application, table) ? count : 0;
    }
    return (*events > 0 && knows_its_tables(application, tables)) || read_count(object, events, error);
}

bool debezium_read_end(const Application *application, const Token *object, TransactionEnd *end,
                       Error **error)
{
    const Token *status = token_member(object, "status");
    time_of(object, &end->at_us);
    if (token_spells(status, "BEGIN"))
        return true;
    if (!token_spells(status, "END"))
        return error_raise(
            error, ERROR_FAILED, "invalid_signal",
            "{field}: must be BEGIN or END; is this the connector's topic of transaction metadata?",
            fact_text("field", "status"));
    return read_id(object, "id", &end->id, error) && count_events(application, object, &end->events, error);
}
