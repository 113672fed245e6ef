/* The least that Kafka must allow each kind of user. */
#pragma once

#include "config/config.h"

typedef enum {
    ROLE_BRIDGE,
    ROLE_PRODUCER,
    ROLE_DESTINATION,
    ROLE_OPERATOR,
    ROLE_CONSUMER,
    ROLE_COUNT,
} Role;

/* Ends with NULL. */
extern const char *const role_names[];

/* What the configuration does not say. Each list ends with NULL. */
typedef struct {
    const Application *application;  /* NULL for all */
    const char *const *destinations; /* none for any */
    const char *const *groups;       /* of plain consumers; none for any that starts with "NAME.consumer." */
    const char *const *sinks;        /* topics that requests write to */
} AclScope;

typedef struct {
    const char *type; /* "topic", "group" or "transactional-id" */
    char *name;
    bool prefixed;
    unsigned operations; /* bit i stands for acl_operation_names[i] */
} Acl;

/* As Kafka spells them. Ends with NULL. */
extern const char *const acl_operation_names[];

/* Of Acl, one for each resource. */
GPtrArray *acl_plan(const Config *config, Role role, const AclScope *scope);
