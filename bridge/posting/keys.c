#include "posting/keys.h"

#include <stdlib.h>

enum {
    PAIRWISE_MAX = 16, /* for so few keys, comparing all pairs is faster than sorting */
};

typedef struct {
    uint32_t scope; /* the datasource and the side */
    uint32_t size;
    uint32_t offset;
    uint32_t index;
} Entry;

void keys_add(Keys *keys, const Change *change, Side side)
{
    const FieldList *key = &change->datasource->key;
    if (key->count == 0)
        return;
    size_t offset = keys->bytes.size;
    for (size_t i = 0; i < key->count; i++)
        buffer_append(&keys->bytes, change->images[side][key->at[i]]);
    Entry entry = {change->slot * SIDES + side, (uint32_t)(keys->bytes.size - offset), (uint32_t)offset,
                   change->index};
    buffer_append(&keys->entries, slice_of(&entry, sizeof entry));
}

static inline int compare_keys(const Entry *a, const Entry *b, const uint8_t *bytes)
{
    if (a->scope != b->scope)
        return a->scope < b->scope ? -1 : 1;
    if (a->size != b->size)
        return a->size < b->size ? -1 : 1;
    return memcmp(bytes + a->offset, bytes + b->offset, a->size);
}

static int compare_entries(const void *a, const void *b, void *bytes)
{
    int order = compare_keys(a, b, bytes);
    return order != 0 ? order : (int)((const Entry *)a)->index - (int)((const Entry *)b)->index;
}

bool keys_find_repeat(Keys *keys, KeyRepeat *repeat)
{
    Entry *entries = (void *)keys->entries.data;
    size_t count = keys->entries.size / sizeof(Entry);
    bool sorted = count > PAIRWISE_MAX;
    if (sorted)
        qsort_r(entries, count, sizeof(Entry), compare_entries, keys->bytes.data);
    for (size_t i = 1; i < count; i++) {
        for (size_t other = sorted ? i - 1 : 0; other < i; other++) {
            if (compare_keys(&entries[other], &entries[i], keys->bytes.data) == 0) {
                *repeat = (KeyRepeat){entries[i].scope / SIDES, entries[i].scope % SIDES,
                                      entries[other].index, entries[i].index};
                return true;
            }
        }
    }
    return false;
}

bool keys_check(Keys *keys, const Application *application, Error **error)
{
    KeyRepeat repeat;
    if (!keys_find_repeat(keys, &repeat))
        return true;
    Change change = {.datasource = datasource_at(application, repeat.slot), .index = repeat.second};
    error_raise(error, ERROR_FAILED, "same_key", "{side}: has the same key as change {other_index}",
                fact_text("side", side_name(repeat.side)), fact_number("other_index", repeat.first));
    error_hint(error,
               "a posting's changes are simultaneous: give each row's first and last state in one change");
    return change_blame_member(&change, error);
}

void keys_clear(Keys *keys)
{
    scratch_clear(&keys->bytes);
    scratch_clear(&keys->entries);
}

void keys_release(Keys *keys)
{
    buffer_release(&keys->bytes);
    buffer_release(&keys->entries);
}
