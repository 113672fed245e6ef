#include "lane/survey.h"

#include "journal/losses.h"
#include "journal/stop_losses.h"
#include "journal/topic_plan.h"

bool survey_gives_up_listed(Survey *survey, const char *code, const char *consequence, const char *wording,
                            const Fact *facts)
{
    g_autoptr(Error) loss = NULL;
    error_raise(&loss, ERROR_INCONSISTENT, code, "");
    for (const Fact *fact = facts; fact->name != NULL; fact++)
        error_add_fact(&loss, *fact);
    g_free(loss->message);
    loss->message = facts_word(loss->facts, wording);
    error_hint(&loss, "`deltaq lanes accept %s%s` %s", survey->tenure->lane.application->name,
               stop_losses_need_force(loss->facts) ? " --force" : "", consequence);
    /* More may have expired since the stop was named, or come to light only now. */
    bool accepted = survey->accepting && stop_losses_have(survey->tenure->stop->facts, loss);
    stop_losses_add(accepted ? &survey->given_up : &survey->problem, loss);
    return accepted;
}

Error **survey_problem_slot(Survey *survey)
{
    return survey->problem == NULL ? &survey->problem : NULL;
}

bool survey_checks_offsets(const Survey *survey)
{
    return survey->tenure->postings == NULL;
}

void survey_adopt_id(char **known, const char *seen)
{
    if (seen[0] == '\0' && *known != NULL)
        return;
    g_free(*known);
    *known = g_strdup(seen);
}

static void add_output(Survey *survey, const char *datasource, const char *topic, const TopicInfo *info,
                       OffsetRange log)
{
    if (log.end > 0) {
        Error **problem = survey_problem_slot(survey);
        error_raise(problem, ERROR_INCONSISTENT, CODE_JOURNAL_LOST,
                    "{topic} has messages, but the journal {journal} knows of none",
                    fact_text("topic", topic), fact_text("journal", survey->tenure->state_topic));
        error_hint(problem,
                   "publishing could double them: restore the journal, or start afresh under another `name`");
        return;
    }
    OutputMark *mark = g_new(OutputMark, 1);
    *mark = (OutputMark){g_strdup(datasource), g_strdup(info->id), .tid = -1};
    g_ptr_array_add(survey->tenure->checkpoint->outputs, mark);
}

static bool survey_output(Survey *survey, const char *datasource, Error **error)
{
    Tenure *tenure = survey->tenure;
    g_autofree char *topic = topic_delta(tenure->lane.config, datasource);
    OutputMark *mark = checkpoint_output(tenure->checkpoint, datasource);
    TopicInfo info;
    OffsetRange log = {0, INT64_MAX};
    if (!kafka_describe_topic(survey->kafka, topic, &info, error))
        return false;
    if (info.partitions == 0) {
        Error **problem = survey_problem_slot(survey);
        topic_missing_own(topic, problem);
        error_add_fact(problem, fact_text("topic", topic));
        return true;
    }
    /* Only the lane writes there, so without an id a new topic shows by being too short. */
    bool measures = survey_checks_offsets(survey) || (info.id[0] == '\0' && mark != NULL && mark->end > 0);
    if (measures && !kafka_offsets(survey->kafka, topic, tenure->lane.number, &log, error))
        return false;
    if (mark == NULL) {
        add_output(survey, datasource, topic, &info, log);
        return true;
    }
    bool other_id = !topic_id_is_made_up(mark->topic_id) && topic_ids_differ(mark->topic_id, info.id);
    if (mark->end > 0 && (other_id || mark->end > log.end)) {
        if (!survey_copied_bridge(survey, error))
            return false;
        if (!survey_gives_up(survey, "delta_topic_lost", "goes on; every destination then needs a new init",
                             "{topic} was made again or cut short, and no longer has all LUWs up to {luw}",
                             fact_text("topic", topic), fact_number("luw", mark->luw)))
            return true;
        mark->tid = -1;
        mark->end = 0;
        /* Readers tell pointers from before the loss by their id. */
        if (info.id[0] == '\0') {
            g_free(mark->topic_id);
            mark->topic_id = topic_id_make_up();
        }
    }
    survey_adopt_id(&mark->topic_id, info.id);
    return true;
}

static bool survey_outputs(Survey *survey, Error **error)
{
    const GPtrArray *datasources = survey->tenure->lane.application->datasources;
    for (guint i = 0; i < datasources->len; i++) {
        if (!survey_output(survey, ((const Datasource *)datasources->pdata[i])->name, error))
            return false;
    }
    return true;
}

/* Outputs come first: accepting a stop at the inputs publishes to them. */
static bool survey_all(Survey *survey, StopCause *cause, Error **error)
{
    if (!survey_outputs(survey, error))
        return false;
    *cause = survey->problem ? STOP_AT_OUTPUTS : STOP_AT_INPUTS;
    return survey->problem != NULL || survey_inputs(survey, error);
}

static Survey survey_of(Tenure *tenure)
{
    return (Survey){.tenure = tenure, .kafka = tenure->lane.kafka};
}

bool survey_topics(Tenure *tenure, Error **error)
{
    Survey survey = survey_of(tenure);
    bool surveyed = survey_all(&survey, &tenure->stop_cause, error);
    tenure->stop = survey.problem;
    return surveyed;
}

bool survey_accept(Tenure *tenure, Error **given_up, Error **problem, Error **error)
{
    Survey survey = survey_of(tenure);
    survey.accepting = true;
    bool surveyed =
        tenure->stop_cause == STOP_AT_INPUTS ? survey_inputs(&survey, error) : survey_outputs(&survey, error);
    *given_up = survey.given_up;
    *problem = survey.problem;
    return surveyed;
}

static bool is_same_problem(const Error *a, const Error *b)
{
    if (a == NULL || b == NULL)
        return a == b;
    return error_is(a, b->code) && json_equal(a->facts, b->facts);
}

bool survey_again(Tenure *tenure, Error **error)
{
    TopicInfo info;
    if (!catalog_watch_check(tenure->lane.watch, error) ||
        !topic_require_own(tenure->lane.kafka, tenure->state_topic, &info, error))
        return false;
    /* A lane that writes nothing would not notice that it is fenced. Its own last commit ends with a marker.
     */
    OffsetRange journal;
    if (!kafka_offsets(tenure->lane.kafka, tenure->state_topic, tenure->lane.number, &journal, error))
        return false;
    if (journal.end > tenure->landing.last_offset + 2)
        return error_raise(error, ERROR_FENCED, "journal_fenced", "fenced by another writer of its journal");
    if (journal.end <= tenure->landing.last_offset)
        return tenure_fail_journal_replaced(tenure, error);
    tenure->surveyed_at_us = 0;
    if (!inbox_is_replaced(tenure, &tenure->ended, error))
        return false;
    if (tenure->ended || tenure->stop_cause == STOP_FOR_GOOD)
        return true;
    Survey survey = survey_of(tenure);
    StopCause cause;
    bool surveyed = survey_all(&survey, &cause, error);
    /* What this survey changed is then not committed: recovery will find the same, and act on it. */
    tenure->ended = survey.grew || !is_same_problem(survey.problem, tenure->stop);
    error_free(survey.problem);
    return surveyed;
}
