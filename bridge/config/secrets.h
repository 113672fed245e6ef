/* Which parts of a configuration are secrets. */
#pragma once

#include "config/document.h"

bool secrets_key_holds_one(const char *key);
/* Gives all of them to base/secret.h. */
void secrets_collect(const YamlNode *node);
