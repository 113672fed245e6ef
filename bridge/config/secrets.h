/* Which parts of a configuration, or of a command line, are secrets. */
#pragma once

#include "config/document.h"

bool secrets_key_holds_one(const char *key);
/* Gives those of one value to base/secret.h. `key` may be NULL. */
void secrets_collect_text(const char *key, const char *text);
/* Gives all of them to base/secret.h. */
void secrets_collect(const YamlNode *node);
/* Adds the names of the variables that give the node a secret. Others, such as a database's host, are left
 * out, since a loader may need them. */
void secrets_list_variables(const YamlNode *node, GPtrArray *names);
