/* Events: JSON for people and schedulers, on the one topic that all applications share. */
#pragma once

#include <jansson.h>

#include "config/config.h"
#include "journal/checkpoint.h"

/* ISO 8601, or null for INSTANT_NEVER. */
json_t *instant_json(int64_t instant_us);

/* {"event", "application", "at"}; the caller adds the rest. */
json_t *event_new(const char *kind, const Application *application, int64_t now_us);
/* The members "problem", "code" and "facts" of an event. For NULL, the first is null. */
json_t *event_problem(const Error *problem);
/* `run_ended`, or `run_failed` if a lane was stopped. */
json_t *event_of_run(const Application *application, const Runs *runs, int64_t now_us);
/* Takes the reference. */
bool event_append(KafkaWriter *writer, const Config *config, json_t *event, Error **error);

/* The text of a member, or NULL. */
const char *event_text(const json_t *event, const char *member);
/* Whether it answers the command with this id. */
bool event_answers(const json_t *event, const char *id);
