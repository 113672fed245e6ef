/* Who may see the monitor. A header's value is NULL if the request lacks it. */
#pragma once

#include <stdbool.h>
#include <sys/socket.h>

bool access_is_loopback(const struct sockaddr *address);
/* As a bearer token, or as the password of basic authentication, which a browser asks for. */
bool access_has_token(const char *authorization, const char *token);
/* Whether a Host header names loopback, or the configured host. Any web page can point a name of its own at
 * 127.0.0.1, and could otherwise read a monitor that has no token. */
bool access_names_loopback(const char *host, const char *configured);
