#include "lane/survey.h"

#include <inttypes.h>
#include <stdarg.h>

#include "journal/topic_plan.h"

bool survey_gives_up(Survey *survey, const char *consequence, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *fact = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    /* More may have expired since the stop was named, or come to light only now. */
    if (survey->given_up != NULL && strstr(survey->tenure->stop->message, fact) != NULL) {
        g_string_append_printf(survey->given_up, "%s%s", survey->given_up->len > 0 ? "; " : "", fact);
        return true;
    }
    if (survey->problem != NULL) {
        g_autofree char *earlier = survey->problem->message;
        survey->problem->message = g_strconcat(earlier, "; ", fact, NULL);
        return false;
    }
    error_set(&survey->problem, ERROR_INCONSISTENT, "%s", fact);
    return error_hint(&survey->problem, "`deltaq lanes accept %s` %s", survey->tenure->lane.application->name,
                      consequence);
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
        error_set(problem, ERROR_INCONSISTENT, "%s has messages, but the journal %s knows of none", topic,
                  survey->tenure->state_topic);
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
    if (info.partitions == 0)
        return !topic_missing_own(topic, survey_problem_slot(survey));
    if (survey_checks_offsets(survey) &&
        !kafka_offsets(survey->kafka, topic, tenure->lane.number, &log, error))
        return false;
    if (mark == NULL) {
        add_output(survey, datasource, topic, &info, log);
        return true;
    }
    if (mark->end > 0 && (topic_ids_differ(mark->topic_id, info.id) || mark->end > log.end)) {
        if (!survey_gives_up(survey, "goes on; every destination then needs a new init",
                             "%s was made again or cut short, and no longer has all LUWs up to %" PRId64,
                             topic, mark->luw))
            return true;
        mark->tid = -1;
        mark->end = 0;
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

static Survey survey_of(Tenure *tenure, GString *given_up)
{
    return (Survey){.tenure = tenure, .kafka = tenure->lane.kafka, .given_up = given_up};
}

bool survey_topics(Tenure *tenure, Error **error)
{
    Survey survey = survey_of(tenure, NULL);
    bool surveyed = survey_all(&survey, &tenure->stop_cause, error);
    tenure->stop = survey.problem;
    return surveyed;
}

bool survey_accept(Tenure *tenure, GString *given_up, Error **problem, Error **error)
{
    Survey survey = survey_of(tenure, given_up);
    bool surveyed =
        tenure->stop_cause == STOP_AT_INPUTS ? survey_inputs(&survey, error) : survey_outputs(&survey, error);
    *problem = survey.problem;
    return surveyed;
}

static const char *message_of(const Error *problem)
{
    return problem ? problem->message : NULL;
}

bool survey_again(Tenure *tenure, Error **error)
{
    /* A lane that writes nothing would not notice that it is fenced. Its own last commit ends with a marker.
     */
    OffsetRange journal;
    if (!kafka_offsets(tenure->lane.kafka, tenure->state_topic, tenure->lane.number, &journal, error))
        return false;
    if (journal.end > tenure->landing.last_offset + 2)
        return error_set(error, ERROR_FENCED, "fenced by another writer of its journal");
    tenure->surveyed_at_us = 0;
    if (tenure->stop_cause == STOP_FOR_GOOD)
        return true;
    Survey survey = survey_of(tenure, NULL);
    StopCause cause;
    bool surveyed = survey_all(&survey, &cause, error);
    /* What this survey changed is then not committed: recovery will find the same, and act on it. */
    tenure->ended = survey.grew || g_strcmp0(message_of(survey.problem), message_of(tenure->stop)) != 0;
    error_free(survey.problem);
    return surveyed;
}
