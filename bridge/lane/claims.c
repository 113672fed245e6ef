#include "lane/claims.h"

#include "base/limits.h"
#include "base/log.h"
#include "kafka/scan.h"
#include "lane/neighbours.h"

/* While a lane waits for the others to claim: between looks, until its status says so, and between calls. */
#define REST_US (50 * MILLISECOND_US)
#define PATIENCE_US (2 * SECOND_US)
#define CALL_INTERVAL_US (10 * SECOND_US)
/* Changes leave no images, so a lane that starts to claim reads this much of each partition again. */
#define HISTORY_OFFSETS_MAX 1000000

/* The value of a claim's record. Where images are derived, the image takes the place of a granted one. */
#define ASKED "?"
#define GRANTED "!"

struct Claims {
    Neighbours *neighbours; /* NULL until the lane claims */
    HomeRule rule;          /* unsettled until a posting needs it */
    int64_t waived_hold;    /* see CLAIMING_KEY */
    bool read;              /* the neighbours were read after the last claim was committed */
    bool fresh;             /* and that was for this batch */
    bool unsent;            /* claims await a commit */
    int32_t unclaiming;     /* a lane that did not claim at the last reading, or NO_LANE */

    Buffer wanted; /* the name before which the last batch ended */
    bool wanted_at_home;
    int64_t waiting_since_us; /* 0 unless that waits for `unclaiming` */
    bool overdue;             /* for so long that the status says so */
    int64_t looked_at_us;
    int64_t called_at_us;

    Buffer key;
    Buffer value;
};

typedef enum {
    STANDING_OURS,
    STANDING_ASKED,
    STANDING_UNASKED,
    STANDING_THEIRS,
} Standing;

static Claimant claimant_of_state(Slice body, Slice topic, Slice key)
{
    Cursor cursor = cursor_of(body);
    State state = staged_get_state(&cursor);
    if (!state_is_of_one_image(&state))
        return (Claimant){0};
    Slice name = state_subject(&state);
    Slice document = state_document(name);
    return (Claimant){.name = name, .key = document.data ? document : key, .topic = topic};
}

/* A hold keeps no more of a key. */
static Claimant claimant_of_changes(Slice topic, Slice key)
{
    return (Claimant){
        .name = slice_of(key.data, MIN(key.size, (size_t)HELD_KEY_BYTES_MAX)), .key = key, .topic = topic};
}

Claimant claimant_of_staged(const Staged *staged, const Backlog *backlog)
{
    Slice topic = slice_of_text(backlog->mark->topic);
    if (staged->kind == STAGED_STATE)
        return claimant_of_state(staged->body, topic, staged->key);
    return staged->kind == STAGED_ROWS ? claimant_of_changes(topic, staged->key) : (Claimant){0};
}

Claimant claimant_of_held(const HeldPosting *posting)
{
    if (posting->stated)
        return claimant_of_state(posting->body, posting->topic, posting->key);
    Claimant claimant = claimant_of_changes(posting->topic, posting->key);
    claimant.hold = posting->number;
    return claimant;
}

Claimant claimant_of_seed(const Application *application, Slice name)
{
    return (Claimant){
        .name = name, .key = state_document(name), .topic = slice_of_text(application->topics->pdata[0])};
}

bool claims_is_home(HomeRule rule, const Checkpoint *checkpoint, const TopicMark *topic, Slice key,
                    int32_t lane)
{
    if (key.size == 0)
        return true;
    return checkpoint_lane_of(checkpoint,
                              home_rule_partition(rule, key, MAX(topic->grouped_partitions, 1))) == lane;
}

static bool is_home_by(HomeRule rule, const Tenure *tenure, const Claimant *claimant)
{
    const GPtrArray *topics = tenure->checkpoint->topics;
    for (guint i = 0; i < topics->len; i++) {
        const TopicMark *topic = topics->pdata[i];
        if (slice_equal(claimant->topic, slice_of_text(topic->name)))
            return claims_is_home(rule, tenure->checkpoint, topic, claimant->key, tenure->lane.number);
    }
    return true;
}

/* While the two rules give the same answer, it does not matter which one the lanes will have. */
static bool find_at_home(Tenure *tenure, const Claimant *claimant, bool *at_home, Error **error)
{
    Claims *claims = tenure->claims;
    *at_home = is_home_by(claims->rule, tenure, claimant);
    if (claims->rule != HOME_UNSETTLED || *at_home == is_home_by(HOME_BY_CRC32, tenure, claimant))
        return true;
    HomeRule rule = *at_home ? HOME_BY_MURMUR2 : HOME_BY_CRC32;
    if (!catalog_watch_settle_home_rule(tenure->lane.watch, tenure->lane.application, &rule, error))
        return false;
    claims->rule = rule;
    *at_home = is_home_by(rule, tenure, claimant);
    return true;
}

/* A node that writes the first format would never claim. `unserialized` promises changes no order. */
static bool are_needed(const Tenure *tenure)
{
    const Application *application = tenure->lane.application;
    return tenure->checkpoint->lanes > 1 && tenure->records != NULL &&
           tenure->lane.config->record_format >= RECORD_FORMAT_2 &&
           (application_derives(application) || application->update_mode != UPDATE_UNSERIALIZED);
}

void claims_free(Claims *claims)
{
    if (claims == NULL)
        return;
    neighbours_free(claims->neighbours);
    buffer_release(&claims->wanted);
    buffer_release(&claims->key);
    buffer_release(&claims->value);
    g_free(claims);
}

static bool open_neighbours(Tenure *tenure, Error **error)
{
    tenure->claims->neighbours = neighbours_open(&tenure->lane, tenure->checkpoint, error);
    return tenure->claims->neighbours != NULL;
}

static bool recover(Tenure *tenure, Error **error)
{
    if (tenure->claims != NULL)
        return true;
    Claims *claims = tenure->claims = g_new0(Claims, 1);
    if (!records_get(tenure->records, slice_of_text(CLAIMING_KEY), &claims->value, error))
        return false;
    if (claims->value.size == 0)
        return true;
    Cursor value = cursor_of(buffer_slice(&claims->value));
    claims->waived_hold = cursor_long(&value);
    return open_neighbours(tenure, error);
}

static Slice claim_key(Claims *claims, Slice name)
{
    claims->key.size = 0;
    buffer_append_text(&claims->key, CLAIM_KEY);
    buffer_append(&claims->key, name);
    return buffer_slice(&claims->key);
}

/* Whether each key of the topic's published postings still belongs to the lane that published it. */
static bool history_holds(const TopicMark *topic)
{
    return !topic->signals &&
           (topic->earlier_partitions == 0 || topic->earlier_partitions == topic->grouped_partitions);
}

static bool claim_history(Tenure *tenure, KafkaReader *reader, const InputMark *mark, Error **error)
{
    TopicInfo info;
    OffsetRange log = {0};
    if (!kafka_describe_topic(tenure->lane.kafka, mark->topic, &info, error))
        return false;
    if (mark->partition < info.partitions &&
        !kafka_offsets(tenure->lane.kafka, mark->topic, mark->partition, &log, error))
        return false;
    OffsetRange published = {.start = MAX(log.start, mark->offset - HISTORY_OFFSETS_MAX),
                             .end = MIN(log.end, mark->offset)};
    Scan scan = scan_of(reader, mark->topic, mark->partition, published);
    for (const Fetched *fetched; scan_next(&scan, &fetched, error);) {
        if (fetched == NULL)
            return true;
        Slice name = claimant_of_changes((Slice){0}, fetched->message.key).name;
        if (name.size > 0)
            records_replace(tenure->records, claim_key(tenure->claims, name), slice_of_text(GRANTED));
        if (records_crowded(tenure->records) && !tenure_commit(tenure, error))
            return false;
    }
    return false;
}

static bool claim_published_changes(Tenure *tenure, Error **error)
{
    g_autoptr(KafkaReader) reader = kafka_reader_new(
        tenure->lane.kafka, &(ReaderOptions){.queue_bytes = tenure->lane.memory_bytes / 8}, error);
    if (reader == NULL)
        return false;
    for (guint i = 0; i < tenure->checkpoint->inputs->len; i++) {
        const InputMark *mark = tenure->checkpoint->inputs->pdata[i];
        if (history_holds(checkpoint_topic(tenure->checkpoint, mark->topic)) &&
            !claim_history(tenure, reader, mark, error))
            return false;
    }
    return true;
}

bool claims_start(Tenure *tenure, Error **error)
{
    if (!are_needed(tenure))
        return true;
    if (!recover(tenure, error))
        return false;
    Claims *claims = tenure->claims;
    if (claims->neighbours != NULL)
        return true;
    log_info("%s claims its documents from now on, since not all come to the lane that one usual partitioner "
             "gives",
             tenure->label);
    if (!application_derives(tenure->lane.application) && !claim_published_changes(tenure, error))
        return false;
    claims->value.size = 0;
    binary_put_long(&claims->value, 0);
    records_replace(tenure->records, slice_of_text(CLAIMING_KEY), buffer_slice(&claims->value));
    return tenure_commit(tenure, error) && open_neighbours(tenure, error);
}

/* `owner` is set for STANDING_THEIRS. */
static bool find_standing(Tenure *tenure, Slice name, Standing *standing, int32_t *owner, Error **error)
{
    Claims *claims = tenure->claims;
    bool known = false;
    *standing = STANDING_OURS;
    if (application_derives(tenure->lane.application) && !deriver_knows(tenure->deriver, name, &known, error))
        return false;
    if (known)
        return true;
    if (!records_get(tenure->records, claim_key(claims, name), &claims->value, error))
        return false;
    if (slice_equal(buffer_slice(&claims->value), slice_of_text(GRANTED)))
        return true;
    if (!neighbours_find(claims->neighbours, name, owner, error))
        return false;
    if (*owner != NO_LANE)
        *standing = STANDING_THEIRS;
    else
        *standing = claims->value.size > 0 ? STANDING_ASKED : STANDING_UNASKED;
    return true;
}

static bool ask_for(Tenure *tenure, Slice name, Error **error)
{
    Standing standing = STANDING_OURS;
    int32_t owner;
    if (name.size > 0 && !find_standing(tenure, name, &standing, &owner, error))
        return false;
    if (standing == STANDING_UNASKED) {
        records_replace(tenure->records, claim_key(tenure->claims, name), slice_of_text(ASKED));
        tenure->claims->unsent = true;
    }
    return true;
}

static bool ask_for_staged(Tenure *tenure, Backlog *backlog, Error **error)
{
    const InputMark *mark = backlog->mark;
    backlog->claimed_to = MAX(backlog->claimed_to, mark->offset);
    while (backlog->claimed_to < mark->staged && !records_crowded(tenure->records)) {
        Chunk chunk;
        if (!backlog_rest(backlog, error) || !queue_read(backlog->queue, backlog->claimed_to, &chunk, error))
            return false;
        for (Cursor rest = cursor_of(chunk.bytes); cursor_left(&rest) > 0;) {
            Staged posting = staged_get(&rest);
            if (!rest.broken && posting.offset >= mark->offset &&
                !ask_for(tenure, claimant_of_staged(&posting, backlog).name, error))
                return false;
        }
        backlog->claimed_to = chunk.end;
        queue_release(backlog->queue);
    }
    return true;
}

static bool ask_for_held(Tenure *tenure, Error **error)
{
    g_auto(HeldCopy) copy = {0};
    for (const Hold *hold = waiting_list_from(tenure->waiting_list, 0);
         hold != NULL && !records_crowded(tenure->records);
         hold = waiting_list_from(tenure->waiting_list, hold->number + 1)) {
        if (hold->state != HOLD_BEHIND || hold->number <= tenure->claims->waived_hold)
            continue;
        if (!holds_read(tenure, hold->number, &copy, error) ||
            !ask_for(tenure, claimant_of_held(&copy.posting).name, error))
            return false;
    }
    return true;
}

static bool commit_and_read(Tenure *tenure, Error **error)
{
    Claims *claims = tenure->claims;
    if (claims->unsent && !tenure_commit(tenure, error))
        return false;
    claims->unsent = false;
    if (!neighbours_read(claims->neighbours, tenure->now_us, error) ||
        !neighbours_find_unclaiming(claims->neighbours, &claims->unclaiming, error))
        return false;
    claims->read = claims->fresh = true;
    claims->looked_at_us = tenure->now_us;
    return true;
}

/* The call is repeated, since a lane may have died over it, or the command topic have been made again. */
static bool call_neighbours(Tenure *tenure, Error **error)
{
    Claims *claims = tenure->claims;
    if (claims->called_at_us != 0 && !tenure_elapsed(tenure, claims->called_at_us, CALL_INTERVAL_US))
        return true;
    claims->called_at_us = tenure->now_us;
    for (int32_t lane = 0; lane < tenure->checkpoint->lanes; lane++) {
        if (lane != tenure->lane.number &&
            !tenure_send(tenure, lane, &(LaneCommand){.kind = COMMAND_CLAIM_KEYS}, error))
            return false;
    }
    return tenure_commit(tenure, error);
}

static void note_wait(Tenure *tenure, bool waits)
{
    Claims *claims = tenure->claims;
    if (!waits)
        claims->waiting_since_us = 0;
    else if (claims->waiting_since_us == 0)
        claims->waiting_since_us = tenure->now_us;
    bool overdue = waits && tenure_elapsed(tenure, claims->waiting_since_us, PATIENCE_US);
    tenure->changed |= overdue != claims->overdue;
    claims->overdue = overdue;
}

bool claims_check_wait(const Tenure *tenure, Error **problem)
{
    const Claims *claims = tenure->claims;
    if (claims == NULL || !claims->overdue)
        return true;
    error_raise(problem, ERROR_UNAVAILABLE, "claims_awaited",
                "it waits for lane {lane} to say which documents it has",
                fact_number("lane", claims->unclaiming));
    return error_hint(problem, "see that a node runs that lane");
}

bool claims_prepare(Tenure *tenure, bool *ready, Error **error)
{
    *ready = true;
    if (!are_needed(tenure))
        return true;
    if (!recover(tenure, error))
        return false;
    Claims *claims = tenure->claims;
    bool wants = claims->wanted.size > 0;
    if (wants && !claims_start(tenure, error))
        return false;
    if (claims->neighbours == NULL)
        return true;
    claims->fresh = false;
    if (!ask_for(tenure, buffer_slice(&claims->wanted), error))
        return false;
    if (wants && waiting_list_has_ready(tenure->waiting_list) && !ask_for_held(tenure, error))
        return false;
    for (guint i = 0; i < tenure->backlogs->len; i++) {
        if (!ask_for_staged(tenure, tenure->backlogs->pdata[i], error))
            return false;
    }
    if ((wants || claims->unsent) && !commit_and_read(tenure, error))
        return false;
    *ready = !wants || claims->wanted_at_home || claims->unclaiming == NO_LANE;
    note_wait(tenure, !*ready);
    if (!*ready)
        return call_neighbours(tenure, error);
    claims->wanted.size = 0;
    return true;
}

static bool ask_for_seeds(Tenure *tenure, const LaneCommand *seed, Error **error)
{
    for (Cursor seeds = cursor_of(buffer_slice(&seed->value)); cursor_left(&seeds) > 0;) {
        Claimant claimant = claimant_of_seed(tenure->lane.application, cursor_bytes(&seeds));
        staged_get_group(&seeds);
        bool at_home;
        if (!find_at_home(tenure, &claimant, &at_home, error) || (!at_home && !claims_start(tenure, error)))
            return false;
        if (tenure->claims->neighbours != NULL && !ask_for(tenure, claimant.name, error))
            return false;
    }
    if (tenure->claims->neighbours == NULL)
        return true;
    return commit_and_read(tenure, error) &&
           (tenure->claims->unclaiming == NO_LANE || call_neighbours(tenure, error));
}

bool claims_prepare_seeds(Tenure *tenure, const LaneCommand *seed, Error **error)
{
    if (!are_needed(tenure) || tenure->stop != NULL)
        return true;
    return recover(tenure, error) && ask_for_seeds(tenure, seed, error);
}

/* A stopped lane that found nothing to publish would give up what is staged. */
bool claims_rest(const Tenure *tenure)
{
    const Claims *claims = tenure->claims;
    return claims != NULL && claims->waiting_since_us != 0 && tenure->stop == NULL &&
           !tenure_elapsed(tenure, claims->looked_at_us, REST_US);
}

static bool is_exempt(const Claims *claims, const Claimant *claimant)
{
    return claims == NULL || claimant->name.size == 0 ||
           (claimant->hold > 0 && claimant->hold <= claims->waived_hold);
}

bool claims_ask(Tenure *tenure, const Claimant *claimant, bool *known, Error **error)
{
    Claims *claims = tenure->claims;
    *known = true;
    if (is_exempt(claims, claimant))
        return true;
    bool at_home;
    if (!find_at_home(tenure, claimant, &at_home, error))
        return false;
    Standing standing = at_home ? STANDING_OURS : STANDING_UNASKED;
    int32_t owner;
    if (claims->neighbours != NULL && !find_standing(tenure, claimant->name, &standing, &owner, error))
        return false;
    bool all_claim = claims->read && claims->unclaiming == NO_LANE;
    switch (standing) {
    case STANDING_OURS:
        *known = at_home || all_claim;
        break;
    case STANDING_ASKED:
        *known = claims->read && (at_home || all_claim);
        break;
    case STANDING_UNASKED:
        *known = false;
        break;
    case STANDING_THEIRS:
        *known = claims->fresh;
        break;
    }
    if (!*known) {
        claims->wanted.size = 0;
        buffer_append(&claims->wanted, claimant->name);
        claims->wanted_at_home = at_home;
    }
    return true;
}

static bool refuse(const Tenure *tenure, int32_t owner, Error **error)
{
    const Application *application = tenure->lane.application;
    if (!application_derives(application))
        return error_raise(
            error, ERROR_REFUSED, CODE_IN_OTHER_LANE,
            "its document also came to lane {lane}, so its changes have no order: have all "
            "producers choose partitions alike, run `deltaq lanes set {application}`, and retry",
            fact_number("lane", owner), fact_text("application", application->name));
    return error_raise(
        error, ERROR_REFUSED, CODE_IN_OTHER_LANE,
        "its document also came to lane {lane}, and would count twice: have all producers choose "
        "partitions alike, run `deltaq lanes set {application} --partitioner NAME`, and retry; "
        "or discard it, and post the document again",
        fact_number("lane", owner), fact_text("application", application->name));
}

bool claims_take(Tenure *tenure, const Claimant *claimant, Error **error)
{
    Claims *claims = tenure->claims;
    if (is_exempt(claims, claimant) || claims->neighbours == NULL)
        return true;
    Standing standing;
    int32_t owner;
    if (!find_standing(tenure, claimant->name, &standing, &owner, error))
        return false;
    if (standing == STANDING_OURS)
        return true;
    Slice key = claim_key(claims, claimant->name);
    if (standing == STANDING_THEIRS || application_derives(tenure->lane.application))
        records_delete(tenure->records, key);
    else
        records_replace(tenure->records, key, slice_of_text(GRANTED));
    return standing != STANDING_THEIRS || refuse(tenure, owner, error);
}
