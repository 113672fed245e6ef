/* Finds a row key that one posting has twice on one side. */
#pragma once

#include "posting/change.h"

/* All zeroes is an empty set. */
typedef struct {
    Buffer bytes;
    Buffer entries;
} Keys;

void keys_add(Keys *keys, const Change *change, Side side);
typedef struct {
    uint32_t slot;
    Side side;
    uint32_t first; /* the indices of the two changes */
    uint32_t second;
} KeyRepeat;

bool keys_find_repeat(Keys *keys, KeyRepeat *repeat);
/* The error names both changes. */
bool keys_check(Keys *keys, const Application *application, Error **error);
void keys_clear(Keys *keys);
void keys_release(Keys *keys);
