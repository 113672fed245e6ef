/* The door to libcurl: JSON to and from one server. Private to this folder. */
#pragma once

#include <jansson.h>

#include "registry/client.h"

typedef struct Http Http;

typedef struct {
    long status;
    json_t *json; /* NULL if the body is none */
    bool too_large;
} Answer;

/* Calls give up once `interrupted` is set. */
Http *http_new(const RegistrySettings *settings, const atomic_bool *interrupted, Error **error);
void http_free(Http *http);
/* With no user or password. */
const char *http_url(const Http *http);
/* Whether calls carry a user or a password. */
bool http_logs_in(const Http *http);

/* A POST, or with no `body` a GET. It fails only if no answer comes, and then with ERROR_UNAVAILABLE. */
bool http_call(Http *http, const char *path, const json_t *body, Answer *answer, Error **error);
void answer_clear(Answer *answer);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Answer, answer_clear)
