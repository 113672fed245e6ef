/* Finds a row key that one posting has twice on one side. */
#pragma once

#include "posting/change.h"

/* All zeroes is an empty set. */
typedef struct {
    Buffer bytes;
    Buffer entries;
} Keys;

void keys_add(Keys *keys, const Change *change, Side side);
/* The error names both changes. */
bool keys_check(Keys *keys, const Application *application, Error **error);
void keys_clear(Keys *keys);
void keys_release(Keys *keys);
