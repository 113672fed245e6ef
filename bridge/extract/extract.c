#include "extract/extract.h"

#include "base/log.h"
#include "codec/fingerprint.h"
#include "extract/repeats.h"
#include "extract/round.h"
#include "journal/structures.h"
#include "journal/topic_plan.h"
#include "source/known_rows.h"
#include "source/row_poster.h"

#define SOURCE "the query"

typedef struct Puller Puller;

/* Passes rows on as states, or as deletions. */
typedef struct {
    RowSink sink;
    Puller *puller;
} Inlet;

struct Puller {
    const Bridge *bridge;
    const Application *application;
    const ExtractOptions *options;
    Extraction *result;
    char *key; /* of its mark in the catalog */
    Mark *last;
    Mark *next;
    Sender *sender; /* NULL in a trial */
    RowPoster poster;
    StateSink *out;
    Inlet changed;
    Inlet gone;
    Buffer name;
    Repeats repeats;
};

static void puller_clear(Puller *puller)
{
    g_free(puller->key);
    mark_free(puller->last);
    mark_free(puller->next);
    sender_free(puller->sender);
    outbox_free(puller->poster.outbox);
    row_poster_clear(&puller->poster);
    buffer_release(&puller->name);
    repeats_clear(&puller->repeats);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Puller, puller_clear)

static bool pass_on(RowSink *sink, const Slice *values, Error **error)
{
    Puller *puller = ((Inlet *)sink)->puller;
    const Datasource *datasource = puller->application->datasources->pdata[0];
    if (!row_document(datasource, values, &puller->name, error))
        return false;
    Slice name = buffer_slice(&puller->name);
    if (sink == &puller->gone.sink)
        return puller->out->put(puller->out, name, NULL, error);
    return repeats_check(&puller->repeats, datasource, name, values, error) &&
           puller->out->put(puller->out, name, values, error);
}

static bool keep_watch(void *context, Error **error)
{
    const Puller *puller = context;
    if (puller->options->stop != NULL && puller->options->stop(puller->options->context))
        return error_raise(error, ERROR_UNAVAILABLE, "interrupted", "it was stopped");
    return puller->sender == NULL || sender_tend(puller->sender, error);
}

/* Of all that gives a pointer its meaning. A new password leaves it as it is. */
static int64_t fingerprint_of_source(const Application *application)
{
    const Extractor *extractor = application->extractor;
    const Datasource *datasource = application->datasources->pdata[0];
    g_autoptr(GRegex) secrets =
        g_regex_new(CONNECTION_SECRET_PATTERN, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autofree char *database =
        g_regex_replace_literal(secrets, application->database->connection, -1, 0, "", 0, NULL);
    g_autofree char *text =
        g_strjoin("\n", database, datasource->name, structure_text(datasource->structure), extractor->query,
                  delta_names[extractor->delta], extractor->field, extractor->pointers, NULL);
    return (int64_t)fingerprint_of_bytes(slice_of_text(text));
}

static bool read_mark(Puller *puller, Error **error)
{
    g_autoptr(Ledger) catalog = NULL;
    if (!(puller->sender ? (catalog = catalog_open_or_create(puller->bridge, error)) != NULL
                         : catalog_open_if_there(puller->bridge, &catalog, error)))
        return false;
    /* The query is the file's own, so the catalog's version cannot stand in for a stale one. */
    const Application *written =
        puller->application->stale ? puller->application->stale : puller->application;
    if (puller->sender != NULL && !structures_require_newest(catalog, written, error))
        return false;
    Slice bytes = catalog ? ledger_get(catalog, puller->key) : (Slice){0};
    if (bytes.data != NULL && !record_decode(&mark_type, bytes, puller->last, error))
        return false;
    puller->next->source = fingerprint_of_source(puller->application);
    if (bytes.data != NULL && puller->last->source != puller->next->source) {
        log_info("the database, the query or the structure of %s has changed, so all rows are compared",
                 puller->application->name);
        mark_free(puller->last);
        puller->last = mark_new();
    }
    return true;
}

/* Nothing is sent before all deletions are counted. */
static bool post_differences(Puller *puller, Comparison *comparison, Error **error)
{
    Sender *sender = g_steal_pointer(&puller->poster.sender);
    if (sender != NULL && (puller->poster.outbox = outbox_new(SOURCE, error)) == NULL)
        return false;
    Differences found;
    if (!comparison_finish(comparison, puller->out, &found, error) ||
        (!puller->options->force && !differences_check_deletions(&found, SOURCE, error)))
        return false;
    puller->result->rows = comparison_rows(comparison)->rows;
    puller->result->states = found.added + found.changed;
    puller->result->deletions = found.deleted;
    return sender == NULL || outbox_send(puller->poster.outbox, sender, error);
}

static bool has_generic_delta(const Extractor *extractor)
{
    return extractor->delta != DELTA_CHANGE_POINTERS && extractor->delta != DELTA_FULL;
}

static bool compare_all(Puller *puller, const Round *round, Error **error)
{
    g_autoptr(Comparison) comparison =
        comparison_new(round->datasource, SOURCE, false, puller->bridge->config->memory_bytes / 4);
    /* The known rows are read to the topic's end, past whatever this round has posted. */
    if ((puller->sender != NULL && !sender_end_part(puller->sender, error)) ||
        !known_rows_read(puller->bridge, puller->application, comparison, error))
        return false;
    /* A first load needs no sorting. A trial sorts anyway, to find a key that is not unique. */
    if (!comparison_knows_any(comparison) && puller->sender != NULL)
        return query_rows_read_all(round->rows, round->changed, error);
    return query_rows_read_all(round->rows, comparison_rows(comparison), error) &&
           post_differences(puller, comparison, error) &&
           (!has_generic_delta(round->extractor) ||
            generic_delta_review(round, puller->result->states, error));
}

static bool is_time_to_compare(const Puller *puller, int64_t now_us)
{
    const Extractor *extractor = puller->application->extractor;
    int64_t last_us = puller->last->compared_at_us;
    return puller->options->compare || extractor->delta == DELTA_FULL || last_us == 0 ||
           schedule_next(extractor->compare, last_us) <= now_us;
}

static bool read_delta(Round *round, Error **error)
{
    if (has_generic_delta(round->extractor))
        return generic_delta_read(round, error);
    return round->extractor->delta == DELTA_FULL || change_pointers_read(round, error);
}

static bool pull(Puller *puller, Error **error)
{
    const Extractor *extractor = puller->application->extractor;
    const Datasource *datasource = puller->application->datasources->pdata[0];
    g_autoptr(Database) database = database_new(puller->application->database, keep_watch, puller);
    g_autoptr(Relation) query = relation_open(database, extractor->query, SOURCE, "q", error);
    g_autoptr(QueryRows) rows = query ? query_rows_new(datasource, query, error) : NULL;
    int64_t now_us = g_get_real_time();
    Round round = {
        .extractor = extractor,
        .datasource = datasource,
        .query = query,
        .rows = rows,
        .began_at_us = now_us,
        .last = puller->last,
        .next = puller->next,
        .compares = is_time_to_compare(puller, now_us),
        .changed = &puller->changed.sink,
        .gone = &puller->gone.sink,
    };
    if (rows == NULL || !read_delta(&round, error) || (round.compares && !compare_all(puller, &round, error)))
        return false;
    puller->next->compared_at_us = round.compares ? now_us : puller->last->compared_at_us;
    puller->result->compared = round.compares;
    puller->result->rows += puller->changed.sink.rows;
    puller->result->states += puller->changed.sink.rows;
    puller->result->deletions += puller->gone.sink.rows;
    return true;
}

static bool commit(Puller *puller, Error **error)
{
    g_auto(Buffer) last = {0}, next = {0};
    record_encode(&mark_type, RECORD_FORMAT_NEWEST, puller->last, &last);
    record_encode(&mark_type, RECORD_FORMAT_NEWEST, puller->next, &next);
    return (slice_equal(buffer_slice(&last), buffer_slice(&next)) ||
            sender_note(puller->sender, puller->key, &mark_type, puller->next, error)) &&
           sender_commit(puller->sender, error);
}

static void report_pointer(const Puller *puller)
{
    const Mark *mark = puller->next;
    DeltaKind delta = puller->application->extractor->delta;
    if (!mark->has_pointer)
        return;
    puller->result->pointer = pointer_value_text(delta, mark->pointer);
    const Gap *first = mark->gaps->len > 0 ? mark->gaps->pdata[0] : NULL;
    if (delta == DELTA_CHANGE_POINTERS && (first == NULL || first->low > -SQL_NUMBER_BOUND))
        puller->result->done_with = pointer_value_text(delta, first ? first->low - 1 : mark->pointer);
}

/* It fences before it reads anything, so an extraction that was overtaken cannot post older states later. */
static bool begin_posting(Puller *puller, Error **error)
{
    const Bridge *bridge = puller->bridge;
    if (!row_poster_init(&puller->poster, puller->application, puller->application->datasources->pdata[0],
                         error))
        return false;
    puller->out = &puller->poster.sink;
    puller->sender = puller->poster.sender =
        sender_open(bridge->config, bridge->kafka, puller->application,
                    &(SenderOptions){.role = ROLE_OF_STATES, .in_parts = true}, error);
    return puller->sender != NULL;
}

bool extract_run(const Bridge *bridge, const Application *application, const ExtractOptions *options,
                 Extraction *extraction, Error **error)
{
    g_auto(Puller) puller = {bridge,
                             application,
                             options,
                             extraction,
                             g_strconcat("extractor/", application->name, NULL),
                             mark_new(),
                             mark_new(),
                             .out = options->trial};
    puller.changed = puller.gone = (Inlet){{.put = pass_on}, &puller};
    if ((options->trial || begin_posting(&puller, error)) && read_mark(&puller, error) &&
        pull(&puller, error) && (options->trial || commit(&puller, error))) {
        report_pointer(&puller);
        return true;
    }
    if (error != NULL && (*error)->kind == ERROR_FENCED)
        error_hint(error, "another extract or post of %s has taken over; run one at a time",
                   application->name);
    return error_prefix(error, "%s", application->name);
}

bool extract_prepare(const Application *application, Error **error)
{
    if (!database_init(error))
        return false;
    if (application->extractor != NULL)
        return true;
    error_raise(error, ERROR_USAGE, "no_extractor", "{application} has no extractor",
                fact_text("application", application->name));
    return error_hint(error, "add `extract`, with its `query`, `delta` and `field`, to the application");
}

void extraction_clear(Extraction *extraction)
{
    g_free(extraction->pointer);
    g_free(extraction->done_with);
}
