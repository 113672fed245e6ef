#include "base/log.h"
#include "lane/tenure.h"

#define SURVEY_INTERVAL_US (3 * SECOND_US)
#define RETRY_FIRST_US (50 * MILLISECOND_US)
#define RETRY_MAX_US (2 * SECOND_US)
/* Long enough for a heartbeat to tell a node that was frozen that its lane has moved. */
#define RETRY_FENCED_US (1 * SECOND_US)
#define REPEAT_LOG_US MINUTE_US

struct Lane {
    LaneOptions options;
    char *label;
    Intake *intake;
    bool recovered;
    Tenure tenure;
    History history;
    int64_t failed_at_us;
    int64_t retry_us;
    char *logged;
    int64_t logged_at_us;
};

Lane *lane_new(const LaneOptions *options)
{
    Lane *lane = g_new(Lane, 1);
    *lane = (Lane){
        .options = *options,
        .label = g_strdup_printf("%s lane %d", options->application->name, options->number),
    };
    PostingReader *reader = posting_reader_new(options->application, options->application->encoding);
    lane->intake = intake_new(options->application, reader, lane->label);
    g_autoptr(GPtrArray) earlier = versions_in_use(options->versions);
    for (guint i = 0; i < earlier->len; i++)
        posting_reader_admit(reader, earlier->pdata[i]);
    return lane;
}

void lane_free(Lane *lane)
{
    tenure_clear(&lane->tenure);
    error_free(lane->history.damage);
    error_free(lane->history.newer);
    g_free(lane->history.setback);
    intake_free(lane->intake);
    g_free(lane->label);
    g_free(lane->logged);
    g_free(lane);
}

/* The interval starts with the step after a survey, or a slow one would leave no turn for anything else. */
static Step survey_if_due(Tenure *tenure, Error **error)
{
    if (tenure->surveyed_at_us == 0)
        tenure->surveyed_at_us = tenure->now_us;
    if (!tenure_elapsed(tenure, tenure->surveyed_at_us, SURVEY_INTERVAL_US))
        return STEP_IDLE;
    /* In `direct` there may be no run and no quiet moment for these. */
    if (tenure->lane.application->update_mode == UPDATE_DIRECT && tenure->history->newer == NULL) {
        tenure_tell_lag_tools(tenure);
        store_reclaim(tenure->lane.store);
        if (!lacking_values_review(tenure, error))
            return STEP_FAILED;
    }
    return step_of(survey_again(tenure, error));
}

static Step publish_directly(Tenure *tenure, Error **error)
{
    bool due = tenure->lane.application->update_mode == UPDATE_DIRECT && tenure->stop == NULL &&
               batch_available(tenure);
    return due ? step_of(batch_publish(tenure, error)) : STEP_IDLE;
}

/* Without its journal's records a lane cannot publish, but it can keep postings from expiring. */
static Step only_stage(Tenure *tenure, Error **error)
{
    Step step = survey_if_due(tenure, error);
    if (step == STEP_IDLE)
        step = tenure_commit_changes(tenure, error);
    return step == STEP_IDLE ? staging_step(tenure, error) : step;
}

static Step work(Tenure *tenure, Error **error)
{
    static Step (*const parts[])(Tenure *, Error **) = {
        survey_if_due,         inbox_step,  runs_step, share_step, publish_directly,
        tenure_commit_changes, expiry_step,
    };
    if (tenure->history->newer != NULL)
        return only_stage(tenure, error);
    Step step = STEP_IDLE;
    for (size_t i = 0; step == STEP_IDLE && i < G_N_ELEMENTS(parts); i++)
        step = parts[i](tenure, error);
    if (step == STEP_FAILED || tenure->ended)
        return step;
    /* Staging has a turn in every step, so that it goes on during a run. */
    Step staging = staging_step(tenure, error);
    return staging == STEP_IDLE ? step : staging;
}

static Step recover(Lane *lane, int64_t now_us, Error **error)
{
    lane->tenure = (Tenure){
        .lane = lane->options,
        .history = &lane->history,
        .label = lane->label,
        .intake = lane->intake,
        .now_us = now_us,
    };
    lane->recovered = tenure_recover(&lane->tenure, error);
    return step_of(lane->recovered);
}

static void end_tenure(Lane *lane)
{
    tenure_clear(&lane->tenure);
    lane->recovered = false;
}

static void log_failure(Lane *lane, Error **failure, int64_t now_us)
{
    bool recent = now_us >= lane->logged_at_us && now_us - lane->logged_at_us < REPEAT_LOG_US;
    if (recent && g_strcmp0(lane->logged, (*failure)->message) == 0)
        return;
    g_free(lane->logged);
    lane->logged = g_strdup((*failure)->message);
    lane->logged_at_us = now_us;
    error_prefix(failure, "%s will recover", lane->label);
    log_error(*failure);
}

static void fail(Lane *lane, Error **failure, int64_t now_us)
{
    ErrorKind kind = (*failure)->kind;
    bool in_a_row = now_us - lane->failed_at_us < lane->retry_us + RETRY_MAX_US;
    lane->failed_at_us = now_us;
    lane->retry_us = in_a_row ? CLAMP(2 * lane->retry_us, RETRY_FIRST_US, RETRY_MAX_US) : RETRY_FIRST_US;
    g_free(lane->history.setback);
    lane->history.setback =
        lane->recovered && lane->tenure.checkpoint->share.open ? g_strdup((*failure)->message) : NULL;
    if (kind == ERROR_FENCED)
        lane->retry_us = MAX(lane->retry_us, RETRY_FENCED_US);
    /* A newer record that is met even without the journal's records is in the store: staging must end too. */
    bool newer = error_is(*failure, CODE_RECORD_NEWER);
    bool can_commit = lane->tenure.checkpoint != NULL;
    if (can_commit && newer && lane->history.newer == NULL)
        lane->history.newer = g_steal_pointer(failure);
    else if (can_commit && (newer || kind == ERROR_INCONSISTENT) && lane->history.damage == NULL)
        lane->history.damage = g_steal_pointer(failure);
    else if (!error_is(*failure, CODE_CATALOG_CHANGED))
        log_failure(lane, failure, now_us);
    end_tenure(lane);
}

bool lane_step(Lane *lane, int64_t now_us, bool assigned)
{
    bool resting = now_us >= lane->failed_at_us && now_us - lane->failed_at_us < lane->retry_us;
    if (!lane->recovered && (resting || !assigned))
        return false;
    g_autoptr(Error) failure = NULL;
    lane->tenure.now_us = now_us;
    Step step = lane->recovered ? work(&lane->tenure, &failure) : recover(lane, now_us, &failure);
    if (error_is(failure, CODE_PRODUCER_EXPIRED)) {
        log_info("%s: Kafka has forgotten its idle producer, so it goes on with a new one", lane->label);
        end_tenure(lane);
    } else if (error_is(failure, CODE_PRODUCER_SPENT)) {
        log_warning("%s: %s, so the lane goes on with a new producer", lane->label, failure->message);
        end_tenure(lane);
    } else if (step == STEP_FAILED) {
        fail(lane, &failure, now_us);
    } else if (lane->tenure.ended) {
        end_tenure(lane);
    }
    return step != STEP_IDLE;
}

void lane_finish(Lane *lane, int64_t now_us)
{
    lane->tenure.now_us = now_us;
    if (lane->recovered && lane->tenure.postings != NULL)
        staging_store(&lane->tenure, NULL);
}
