/* Matches the members of a JSON object with the names that a posting may have there. */
#pragma once

#include "codec/token.h"
#include "model/application.h"

/* What happens to a member with any other name. */
typedef struct {
    UnknownFields policy;
    int64_t count;
    char *first; /* owned */
} Strangers;

typedef struct {
    const Slice *names;
    size_t count;
    const char *path; /* "", or the object's name and a dot: for telling the operator of a stranger */
    Strangers *strangers;
} Members;

/* `values` gets the token of each name's value, or NULL. An error starts with the member's name. */
bool members_match(const Members *members, const Token *object, const Token **values, Error **error);
/* Adds a name, unless it is there already. `names` is the array that `members` has, and `values` the one for
 * members_match: both grow. */
bool members_extend(Members *members, Slice **names, const Token ***values, Slice name);
