#include "monitor/held_tally.h"

#include <inttypes.h>

#include "base/limits.h"
#include "journal/event.h"
#include "journal/kinds.h"
#include "journal/topic_plan.h"
#include "kafka/scan.h"
#include "monitor/members.h"
#include "monitor/reason.h"

enum {
    FIRST_WINDOW_OFFSETS = 256,
    /* Charged for each record beside its bytes, so that the budget also bounds what is kept of small ones. */
    RECORD_OVERHEAD_BYTES = 256,
};

typedef struct {
    const char *code; /* both in the search's `texts` */
    const char *reason;
    HoldState state;
    int32_t partition;
    int64_t offset;
    int64_t held_at_us;
} Hold;

typedef struct {
    const Bridge *bridge;
    const Application *application;
    GStringChunk *texts;
    json_t *reasons;
    json_t *codes;
    int64_t stuck;
    int64_t unlisted;

    /* Of the lane in hand. */
    Journal journal;
    int64_t budget_bytes;
    int64_t missing;
    GHashTable *settled; /* the keys whose newest record is known */
} Search;

/* `window` maps each key to its Hold, or to NULL if that has ended. */
static bool take_record(Search *search, GHashTable *window, const Message *message, Error **error)
{
    search->budget_bytes -= (int64_t)message->value.size + RECORD_OVERHEAD_BYTES;
    if (!journal_check_record(message->key, message->value, error))
        return false;
    g_autofree char *key = slice_dup(message->key);
    if (key == NULL || !g_str_has_prefix(key, HELD_KEY))
        return true;
    Hold *hold = NULL;
    if (message->value.data != NULL) {
        HeldPosting posting = {0};
        if (!record_decode(&held_type, message->value, &posting, error))
            return false;
        g_autofree char *reason = reason_without_values(search->application, &posting);
        g_autofree char *code = slice_dup(posting.cause.code);
        hold = g_new(Hold, 1);
        *hold = (Hold){.code = g_string_chunk_insert_const(search->texts, code),
                       .reason = g_string_chunk_insert_const(search->texts, reason),
                       .state = posting.state,
                       .partition = posting.partition,
                       .offset = posting.offset,
                       .held_at_us = posting.held_at_us};
    }
    g_hash_table_insert(window, g_string_chunk_insert(search->texts, key), hold);
    return true;
}

static json_t *entry_for(Search *search, const Hold *hold, bool stuck)
{
    for (size_t i = 0; i < json_array_size(search->reasons); i++) {
        json_t *known = json_array_get(search->reasons, i);
        if (member_is(known, "code", hold->code) && member_is(known, "reason", hold->reason))
            return known;
    }
    if (json_array_size(search->reasons) == MONITOR_REASONS_MAX)
        return NULL;
    json_t *entry = json_pack("{ss ss ss sb si}", "state", hold_state_name(hold->state), "code", hold->code,
                              "reason", hold->reason, "stuck", stuck, "postings", 0);
    json_array_insert_new(search->reasons, stuck ? 0 : json_array_size(search->reasons), entry);
    return entry;
}

static void count_hold(Search *search, const Hold *hold)
{
    bool stuck =
        hold->state != HOLD_UNCONFIRMED && hold->state != HOLD_TRANSACTION && hold->state != HOLD_BEHIND;
    search->stuck += stuck;
    search->missing--;
    json_object_set_new(search->codes, hold->code,
                        json_integer(member_number(search->codes, hold->code) + 1));
    json_t *entry = entry_for(search, hold, stuck);
    if (entry == NULL) {
        search->unlisted++;
        return;
    }
    json_integer_set(json_object_get(entry, "postings"), member_number(entry, "postings") + 1);
    int64_t since_us;
    if (!member_instant(entry, "since", &since_us) || hold->held_at_us < since_us)
        json_object_update_new(entry, json_pack("{so so}", "since", instant_json(hold->held_at_us), "offsets",
                                                json_sprintf("%d:%" PRId64, hold->partition, hold->offset)));
}

/* A window that the budget cuts short is dropped, since its holds may end in the rest of it. */
static bool search_window(Search *search, OffsetRange range, Error **error)
{
    g_autoptr(GHashTable) window = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    Scan scan = scan_of(search->bridge->reader, search->journal.topic, search->journal.partition, range);
    const Fetched *record;
    do {
        if (!scan_next(&scan, &record, error) ||
            (record != NULL && !take_record(search, window, &record->message, error)))
            return false;
    } while (record != NULL && search->budget_bytes > 0);
    GHashTableIter each;
    g_hash_table_iter_init(&each, window);
    for (void *key, *hold; record == NULL && g_hash_table_iter_next(&each, &key, &hold);) {
        if (g_hash_table_add(search->settled, key) && hold != NULL)
            count_hold(search, hold);
    }
    return true;
}

static bool search_lane(Search *search, Error **error)
{
    OffsetRange left;
    if (!kafka_reader_stable_offsets(search->bridge->reader, search->journal.topic, search->journal.partition,
                                     &left, error))
        return false;
    g_autoptr(GHashTable) settled = search->settled = g_hash_table_new(g_str_hash, g_str_equal);
    for (int64_t width = FIRST_WINDOW_OFFSETS;
         search->missing > 0 && search->budget_bytes > 0 && left.start < left.end; width *= 2) {
        OffsetRange window = {MAX(left.start, left.end - width), left.end};
        if (!search_window(search, window, error))
            return false;
        left.end = window.start;
    }
    /* With the whole journal read, those that are missing were settled after the checkpoint. */
    search->unlisted += search->budget_bytes > 0 ? 0 : MAX(search->missing, 0);
    return true;
}

json_t *held_tally_read(const Bridge *bridge, const Application *application, int64_t budget_bytes,
                        Error **error)
{
    g_autoptr(GPtrArray) checkpoints = checkpoint_read_all(bridge, application, error);
    if (checkpoints == NULL)
        return NULL;
    g_autofree char *topic = topic_state(bridge->config, application);
    g_autoptr(GStringChunk) texts = g_string_chunk_new(4 * KIB);
    json_auto_t *reasons = json_array();
    json_auto_t *codes = json_object();
    Search search = {
        .bridge = bridge, .application = application, .texts = texts, .reasons = reasons, .codes = codes};
    for (guint lane = 0; lane < checkpoints->len; lane++) {
        int64_t share_bytes = budget_bytes / (checkpoints->len - lane);
        search.journal = (Journal){topic, (int32_t)lane};
        search.budget_bytes = share_bytes;
        search.missing = ((const Checkpoint *)checkpoints->pdata[lane])->status.held;
        if (search.missing > 0 && !search_lane(&search, error))
            return NULL;
        budget_bytes -= share_bytes - MAX(search.budget_bytes, 0);
    }
    return json_pack("{ss sO sO sI sI}", "application", application->name, "reasons", reasons, "codes", codes,
                     "stuck", (json_int_t)search.stuck, "unlisted", (json_int_t)search.unlisted);
}
