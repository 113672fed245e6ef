/* Private to this folder. A survey holds the checkpoint against the topics as they are. Whatever would lose
 * or misorder postings stops the lane until an operator accepts it; the same checks then make that change. */
#pragma once

#include "lane/tenure.h"

typedef struct {
    Tenure *tenure;
    Kafka *kafka;
    bool accepting;  /* an operator accepts the losses of the lane's stop */
    Error *given_up; /* those that it has met, as one problem */
    bool grew;       /* the lane has new inputs */
    bool copy_examined;
    Error *problem; /* the reason to stop; the survey has not failed for finding one */
} Survey;

/* survey.c */

/* Whether an operator has accepted this loss, so that the caller is to change the checkpoint. If not, it
 * joins the problem: an operator must see all that accepting gives up. `consequence` is what accepting would
 * do; the wording and the facts follow, as for error_raise. */
#define survey_gives_up(survey, code, consequence, wording, ...)                                             \
    survey_gives_up_listed(survey, code, consequence, wording, (const Fact[]){__VA_ARGS__, {0}})
bool survey_gives_up_listed(Survey *survey, const char *code, const char *consequence, const char *wording,
                            const Fact *facts);
/* For a problem that cannot be accepted: where to put it, unless there is one already. */
Error **survey_problem_slot(Survey *survey);
/* Not while the lane reads: its consumer then reports positions that are gone. */
bool survey_checks_offsets(const Survey *survey);
/* A broker or library that has no topic ids leaves the known one in place. */
void survey_adopt_id(char **known, const char *seen);

/* survey_inputs.c */

bool survey_inputs(Survey *survey, Error **error);

/* survey_tombstones.c */

/* If compaction may have dropped a deletion that the lane has not read, that joins the problem. `settings`
 * are the topic's. */
bool survey_tombstones(Survey *survey, const char *topic, GHashTable *settings, Error **error);

/* survey_identity.c */

/* Whether the topic is the one that the lane has read. With topic ids it is never called shorter. */
bool survey_recognize(Survey *survey, const TopicMark *topic, const TopicInfo *info, Recognition *recognition,
                      Error **error);
/* Without topic ids: finds a witness for each partition that was read and has none. */
bool survey_learn_witnesses(Survey *survey, const TopicMark *topic, Error **error);
/* For a posting topic that is not the same: if it has postings that the lane has read, that joins the
 * problem. */
bool survey_copied_topic(Survey *survey, const TopicMark *topic, const TopicInfo *info, Error **error);
/* For a lost delta topic: if a posting topic is not the same either, that joins the problem, and comes first.
 */
bool survey_copied_bridge(Survey *survey, Error **error);
