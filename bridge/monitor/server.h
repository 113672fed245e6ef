/* The HTTP server, and who may ask it. Each connection has a thread, so a slow answer holds up no other. */
#pragma once

#include "config/config.h"

typedef struct Server Server;

typedef enum {
    HTTP_OK = 200,
    HTTP_UNAVAILABLE = 503,
} HttpStatus;

typedef struct {
    const char *path;
    const char *type;
    bool open;        /* it needs no token */
    const char *text; /* the body, if that is always the same; otherwise `write` gives it */
    HttpStatus (*write)(void *context, GString *body);
} Route;

/* `routes` ends with an empty row. A port that is taken is ERROR_UNAVAILABLE. */
Server *server_start(const Config *config, const Route *routes, void *context, Error **error);
/* Waits for the answers that are being written. */
void server_free(Server *server);
