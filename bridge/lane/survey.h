/* Private to this folder. A survey holds the checkpoint against the topics as they are. Whatever would lose
 * or misorder postings stops the lane until an operator accepts it; the same checks then make that change. */
#pragma once

#include "lane/tenure.h"

typedef struct {
    Tenure *tenure;
    Kafka *kafka;
    GString *given_up; /* NULL unless an operator accepts the stop */
    bool grew;         /* the lane has new inputs */
    Error *problem;    /* the reason to stop; the survey has not failed for finding one */
} Survey;

/* survey.c */

/* Whether an operator has accepted this fact, so that the caller is to change the checkpoint. If not, it
 * joins the problem: an operator must see all that accepting gives up. `consequence` is what accepting would
 * do. */
bool survey_gives_up(Survey *survey, const char *consequence, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* For a problem that cannot be accepted: where to put it, unless there is one already. */
Error **survey_problem_slot(Survey *survey);
/* Not while the lane reads: its consumer then reports positions that are gone. */
bool survey_checks_offsets(const Survey *survey);
/* A broker or library that has no topic ids leaves the known one in place. */
void survey_adopt_id(char **known, const char *seen);

/* survey_inputs.c */

bool survey_inputs(Survey *survey, Error **error);
