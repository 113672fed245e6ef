/* Start-up, takeover, an abort and a commit in doubt all come here: a new producer, the journal, the store.
 */
#include <inttypes.h>

#include "base/limits.h"
#include "base/log.h"
#include "journal/losses.h"
#include "journal/topic_plan.h"
#include "lane/claims.h"
#include "lane/tenure.h"

static bool fence(Tenure *tenure, Error **error)
{
    const LaneOptions *lane = &tenure->lane;
    TopicInfo info;
    g_autoptr(Error) missing = NULL;
    /* A newer version in the catalog may be the reason, and then it is the one to report. */
    if (!topic_require_own(lane->kafka, tenure->state_topic, &info, &missing)) {
        if (missing->kind == ERROR_FAILED && !catalog_watch_check(lane->watch, error))
            return false;
        return error_pass(error, &missing);
    }
    g_autofree char *id = lane_transactional_id(lane->config, lane->application, lane->number);
    WriterOptions options = {.transactional_id = id, .queue_bytes = MIN(lane->memory_bytes / 4, 8 * MIB)};
    tenure->writer = kafka_writer_new(lane->kafka, &options, error);
    return tenure->writer != NULL && catalog_watch_check(lane->watch, error);
}

/* A journal may be empty because `lanes set` has added it, and has yet to hand it its inputs. The first
 * lane's journal shows that, and the same commit ends it in both. */
static bool check_not_being_added(const Tenure *tenure, KafkaReader *reader, OffsetRange own, Error **error)
{
    Kafka *kafka = tenure->lane.kafka;
    OffsetRange range;
    if (!kafka_offsets(kafka, tenure->state_topic, 0, &range, error))
        return false;
    g_autoptr(Checkpoint) first = checkpoint_watch(reader, (Journal){tenure->state_topic, 0}, range, error);
    if (first == NULL || !kafka_offsets(kafka, tenure->state_topic, tenure->lane.number, &range, error))
        return false;
    if (first->growth != GROWTH_NONE)
        return error_raise(error, ERROR_REFUSED, "lane_parked", GROWTH_PROBLEM);
    return range.end == own.end ||
           error_raise(error, ERROR_FENCED, "journal_fenced", "fenced by another writer of its journal");
}

/* The journals are counted after fencing: `lanes set` may have added some since this node started. */
static bool begin_journal(Tenure *tenure, KafkaReader *reader, OffsetRange range, Error **error)
{
    TopicInfo journals;
    if (!topic_require_own(tenure->lane.kafka, tenure->state_topic, &journals, error) ||
        (tenure->lane.number > 0 && !check_not_being_added(tenure, reader, range, error)))
        return false;
    tenure->checkpoint->lanes = journals.partitions;
    tenure->checkpoint->runs.scheduled_at_us = tenure->now_us;
    tenure->checkpoint->mirror = store_new_id();
    return true;
}

/* To the high watermark after fencing: the stable offset may hide the newest checkpoint. */
static bool read_journal(Tenure *tenure, bool with_records, Error **error)
{
    const LaneOptions *lane = &tenure->lane;
    Journal journal = {tenure->state_topic, lane->number};
    OffsetRange range;
    g_autoptr(KafkaReader) reader =
        kafka_reader_new(lane->kafka, &(ReaderOptions){.queue_bytes = lane->memory_bytes / 4}, error);
    if (reader == NULL || !kafka_offsets(lane->kafka, journal.topic, journal.partition, &range, error))
        return false;
    tenure->landing.last_offset = range.end - 1;
    tenure->checkpoint = checkpoint_read(reader, journal, range, error);
    if (tenure->checkpoint == NULL)
        return false;
    if (tenure->checkpoint->growth != GROWTH_NONE)
        return error_raise(error, ERROR_REFUSED, "lane_parked", GROWTH_PROBLEM);
    if (tenure->checkpoint->lanes == 0 && !begin_journal(tenure, reader, range, error))
        return false;
    if (tenure->checkpoint->lanes != lane->application->lanes) {
        error_raise(error, ERROR_REFUSED, "lanes_differ",
                    "the application has {lanes} lanes, but the configuration says {configured}",
                    fact_number("lanes", tenure->checkpoint->lanes),
                    fact_number("configured", lane->application->lanes));
        return error_hint(error, "restart this node with `lanes: %d`", tenure->checkpoint->lanes);
    }
    if (!with_records)
        return true;
    tenure->records = records_recover(lane->store, reader, journal, range, tenure->checkpoint,
                                      lane->config->record_format, tenure->now_us, error);
    if (tenure->records == NULL)
        return false;
    tenure->deriver = deriver_new(lane->application, lane->versions, lane->store, tenure->records);
    return holds_recover(tenure, error);
}

bool tenure_open_backlog(Tenure *tenure, InputMark *mark, Error **error)
{
    Backlog *backlog = backlog_open(tenure->lane.store, mark, error);
    if (backlog == NULL)
        return false;
    backlog->has_signals = checkpoint_topic(tenure->checkpoint, mark->topic)->signals;
    g_ptr_array_add(tenure->backlogs, backlog);
    return true;
}

static Journal journal_of(const Tenure *tenure)
{
    return (Journal){.topic = tenure->state_topic, .partition = tenure->lane.number};
}

/* Sets `unnoted` if the catalog has yet to learn of the journal. */
static bool find_reason_to_stop(Tenure *tenure, const History *history, bool *unnoted, Error **error)
{
    bool noted = false;
    g_autoptr(Error) failure = NULL;
    if (!catalog_watch_check_journal(tenure->lane.watch, journal_of(tenure), tenure->checkpoint->mirror,
                                     &noted, &failure)) {
        if (!error_is(failure, CODE_JOURNAL_LOST))
            return error_pass(error, &failure);
        tenure->stop = g_steal_pointer(&failure);
        return true;
    }
    *unnoted = !noted;
    if (history->damage != NULL) {
        tenure->stop = error_copy(history->damage);
        return true;
    }
    for (guint i = 0; i < tenure->checkpoint->inputs->len; i++) {
        if (!tenure_open_backlog(tenure, tenure->checkpoint->inputs->pdata[i], error))
            return false;
    }
    return survey_topics(tenure, error);
}

static bool announce_stop(Tenure *tenure, Error **error)
{
    g_autoptr(Error) line = error_copy(tenure->stop);
    error_prefix(&line, "%s is stopped", tenure->label);
    log_error(line);
    const LaneStatus *known = &tenure->checkpoint->status;
    g_autofree char *text = g_strjoin("; ", tenure->stop->message, tenure->stop->hint, NULL);
    /* The event would only repeat the last one. */
    if (known->state == LANE_STOPPED && g_strcmp0(known->problem, text) == 0)
        return true;
    return tenure_announce(tenure, "lane_stopped", event_problem(tenure->stop), error);
}

bool tenure_recover(Tenure *tenure, Error **error)
{
    History *history = tenure->history;
    tenure->state_topic = topic_state(tenure->lane.config, tenure->lane.application);
    tenure->command_topic = topic_commands(tenure->lane.config, tenure->lane.application);
    tenure->setback = g_strdup(history->setback);
    tenure->backlogs = g_ptr_array_new_with_free_func((GDestroyNotify)backlog_free);
    bool with_records = history->damage == NULL && history->newer == NULL;
    bool unnoted = false;
    if (!fence(tenure, error) || !read_journal(tenure, with_records, error) ||
        !find_reason_to_stop(tenure, history, &unnoted, error))
        return false;

    /* Another owner may have published, since this journal was read, the very postings that seem lost. */
    history->doubted = tenure->stop != NULL && !history->doubted;
    tenure->ended = history->doubted;
    if (tenure->ended)
        return true;

    /* The commit comes first: chunks may be written only to queues that the journal names. */
    if ((tenure->stop != NULL && !announce_stop(tenure, error)) || !inbox_start(tenure, error) ||
        !tenure_commit(tenure, error))
        return false;
    if (unnoted && !losses_note_journal(tenure->lane.kafka, tenure->lane.config, journal_of(tenure),
                                        tenure->checkpoint->mirror, error))
        return false;
    if (history->newer != NULL && !unreadable_announce(tenure, history->newer, error))
        return false;
    if (tenure->stop != NULL)
        return true;
    log_info("%s is ready, with %" PRId64 " postings staged", tenure->label,
             tenure->checkpoint->status.postings);
    return staging_start(tenure, error);
}

void tenure_clear(Tenure *tenure)
{
    /* The writer goes first, since its delivery reports point into the outputs. */
    kafka_writer_free(tenure->writer);
    outputs_free(tenure->outputs);
    kafka_reader_free(tenure->postings);
    kafka_reader_free(tenure->recognizer);
    error_free(tenure->obstacle);
    g_free(tenure->outage);
    inbox_clear(tenure);
    g_clear_pointer(&tenure->backlogs, g_ptr_array_unref);
    claims_free(tenure->claims);
    deriver_free(tenure->deriver);
    transactions_free(tenure->transactions);
    buffer_release(&tenure->truncated_to);
    buffer_release(&tenure->freed);
    waiting_list_free(tenure->waiting_list);
    records_free(tenure->records);
    checkpoint_free(tenure->checkpoint);
    error_free(tenure->stop);
    g_free(tenure->waiting);
    g_free(tenure->setback);
    g_free(tenure->state_topic);
    g_free(tenure->command_topic);
    *tenure = (Tenure){0};
}
