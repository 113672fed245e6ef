/* A client of Confluent's schema registry API. */
#pragma once

#include "model/registry.h"

/* All but the URL may be NULL. */
typedef struct {
    char *url; /* may have a path, and a user and password */
    char *user;
    char *password;
    char *ca; /* these three are paths of PEM files */
    char *certificate;
    char *key;
    char *key_password;
    int64_t timeout_us; /* of one call; 0 for the default */
} RegistrySettings;

#define REGISTRY_TIMEOUT_SECONDS 10

void registry_settings_clear(RegistrySettings *settings);

/* It copies the settings, and connects for each call. Errors are ERROR_USAGE, and never quote the URL. */
Registry *registry_client_new(const RegistrySettings *settings, Error **error);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RegistrySettings, registry_settings_clear)
