#include "source/row_post.h"

#include <inttypes.h>

#include "base/log.h"
#include "journal/structures.h"
#include "journal/topic_plan.h"
#include "model/row_input.h"
#include "source/booked_files.h"
#include "source/known_rows.h"
#include "source/row_poster.h"

/* A posting in JSON takes up to about so many times its row. */
#define POSTING_GROWTH 5

typedef struct {
    RowSink sink; /* takes a file of differences */
    const Bridge *bridge;
    const RowPost *post;
    const char *source;
    RowPoster poster;
    Sender *sender;
    FileDigest digest;
    Buffer scratch;
    RowPostResult *result;
} Delivery;

static void delivery_clear(Delivery *delivery)
{
    sender_free(delivery->sender);
    outbox_free(delivery->poster.outbox);
    row_poster_clear(&delivery->poster);
    buffer_release(&delivery->scratch);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Delivery, delivery_clear)

static bool read_file(Delivery *delivery, RowSink *sink, Error **error)
{
    const RowPost *post = delivery->post;
    bool read = row_file_read(post->datasource, post->path, &post->file, sink, error);
    delivery->result->rows = sink->rows;
    return read;
}

static bool open_sender(Delivery *delivery, const char *role, int64_t bytes, Error **error)
{
    const Bridge *bridge = delivery->bridge;
    delivery->sender = sender_open(bridge->config, bridge->kafka, delivery->post->application,
                                   &(SenderOptions){role, bytes, false}, error);
    return delivery->sender != NULL;
}

static bool send_postings(Delivery *delivery, Error **error)
{
    delivery->result->postings = outbox_count(delivery->poster.outbox);
    return (outbox_send(delivery->poster.outbox, delivery->sender, error) &&
            sender_flush(delivery->sender, error)) ||
           error_prefix(error, "nothing was posted");
}

/* The sender comes before the known rows: it ends a killed call's transaction, and fails if another call
 * comes between. */
static bool post_states(Delivery *delivery, Error **error)
{
    const RowPost *post = delivery->post;
    Differences *differences = &delivery->result->differences;
    bool full = post->contents == CONTAINS_FULL;
    g_autoptr(Comparison) comparison =
        comparison_new(post->datasource, delivery->source, !full, delivery->bridge->config->memory_bytes / 4);
    if (!read_file(delivery, comparison_rows(comparison), error) ||
        !open_sender(delivery, ROLE_OF_STATES, comparison_bytes(comparison) * POSTING_GROWTH, error) ||
        (full && !known_rows_read(delivery->bridge, post->application, comparison, error)) ||
        !comparison_finish(comparison, &delivery->poster.sink, differences, error) ||
        (!post->force && !differences_check_deletions(differences, delivery->source, error)))
        return false;
    if (differences->overruled > 0)
        log_warning("%s: rows that a later one with the same key replaces: %" PRId64, delivery->source,
                    differences->overruled);
    return send_postings(delivery, error);
}

static bool take_difference(RowSink *sink, const Slice *values, Error **error)
{
    Delivery *delivery = (Delivery *)sink;
    const Datasource *datasource = delivery->post->datasource;
    StateSink *postings = &delivery->poster.sink;
    file_digest_add(&delivery->digest, datasource->structure, values, &delivery->scratch);
    return row_document(datasource, values, &delivery->scratch, error) &&
           postings->put(postings, buffer_slice(&delivery->scratch), values, error);
}

static bool book_once(Delivery *delivery, const Ledger *catalog, const char *digest, Error **error)
{
    const Datasource *datasource = delivery->post->datasource;
    BookedFile earlier;
    bool looked = booked_file_find(catalog, datasource, digest, &earlier, error);
    g_autofree char *earlier_name = earlier.name;
    if (!looked)
        return false;
    if (earlier_name != NULL && !delivery->post->force) {
        delivery->result->booked_at_us = earlier.at_us;
        g_autofree char *at = instant_text(earlier.at_us / SECOND_US * SECOND_US);
        log_warning("the same rows were booked at %s, from %s; --force would book them again", at,
                    earlier_name);
        return true;
    }
    g_autofree char *name = g_filename_display_basename(delivery->source);
    BookedFile file = {name, delivery->result->rows, g_get_real_time()};
    return send_postings(delivery, error) &&
           booked_file_note(delivery->sender, catalog, datasource, digest, &file, error);
}

/* Calls with the same rows share a role, so only one of them can find the file unbooked and commit. */
static bool post_differences(Delivery *delivery, Error **error)
{
    if (!read_file(delivery, &delivery->sink, error))
        return false;
    g_autofree char *digest = file_digest_text(&delivery->digest);
    if (!open_sender(delivery, digest, outbox_bytes(delivery->poster.outbox), error))
        return false;
    if (delivery->result->rows == 0)
        return true;
    g_autoptr(Ledger) catalog = catalog_open_or_create(delivery->bridge, error);
    return catalog != NULL && book_once(delivery, catalog, digest, error);
}

/* The nodes would drop a column that only this configuration has. */
static bool check_deployed(const Bridge *bridge, const Application *application, Error **error)
{
    g_autoptr(Ledger) catalog = NULL;
    if (!catalog_open_stable(bridge, &catalog, error))
        return false;
    return catalog == NULL || structures_require_newest(catalog, application, error);
}

bool row_post(const Bridge *bridge, const RowPost *post, RowPostResult *result, Error **error)
{
    *result = (RowPostResult){0};
    bool sums = post->contents == CONTAINS_DIFFERENCES;
    if (!(sums ? application_takes_differences(post->application, post->datasource, error)
               : application_takes_states(post->application, error)))
        return false;
    if (!check_deployed(bridge, post->application, error))
        return false;
    g_auto(Delivery) delivery = {{.put = take_difference},
                                 bridge,
                                 post,
                                 g_str_equal(post->path, "-") ? "standard input" : post->path,
                                 .result = result};
    if (!row_poster_init(&delivery.poster, post->application, post->datasource, error) ||
        (delivery.poster.outbox = outbox_new(delivery.source, error)) == NULL)
        return false;
    bool sent = sums ? post_differences(&delivery, error) : post_states(&delivery, error);
    if (sent && sender_commit(delivery.sender, error))
        return true;
    if (sent)
        error_hint(error, "run the same command again: it books the file unless this call did");
    if (error != NULL && (*error)->kind == ERROR_FENCED)
        error_hint(error, "another post or extract of %s came between; run this one again after it",
                   post->application->name);
    return false;
}
