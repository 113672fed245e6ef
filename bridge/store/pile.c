/* A stable radix sort from the keys' first bytes on. The index carries seven bytes of each key, so the pairs
 * themselves, which lie all over memory, are visited only once for every seven bytes that keys share. */
#include "store/pile.h"

enum {
    WORD_KEY_BYTES = 7,
    BUCKETS = 256,
    INSERTION_SORT_MAX = 32,
    PREFETCH_DISTANCE = 8,
};

typedef struct {
    uint64_t word; /* a piece of the key, padded with zeroes; then its size, or 8 if the key goes on */
    size_t offset; /* in `pairs` */
} Entry;

/* Entries whose keys agree in their first `depth` bytes, and whose words start there. */
typedef struct {
    Entry *entries;
    size_t count;
    size_t depth;
} Range;

static uint64_t word_of(Slice key, size_t depth)
{
    size_t left = key.size - depth;
    uint64_t word = 0;
    if (left > WORD_KEY_BYTES)
        memcpy(&word, key.data + depth, sizeof word);
    else if (left > 0)
        memcpy(&word, key.data + depth, left);
    return (GUINT64_FROM_BE(word) & ~(uint64_t)UINT8_MAX) | MIN(left, WORD_KEY_BYTES + 1);
}

static bool key_goes_on(Entry entry)
{
    return (uint8_t)entry.word > WORD_KEY_BYTES;
}

static Pair pair_of(const Pile *pile, Entry entry)
{
    Cursor cursor = cursor_of(slice_of(pile->pairs.data + entry.offset, pile->pairs.size - entry.offset));
    return pair_take(&cursor);
}

static Pair visit(const Pile *pile, const Entry *entries, size_t count, size_t position)
{
    if (position + PREFETCH_DISTANCE < count)
        __builtin_prefetch(pile->pairs.data + entries[position + PREFETCH_DISTANCE].offset);
    return pair_of(pile, entries[position]);
}

void pile_add(Pile *pile, Slice key, Slice value)
{
    Entry entry = {word_of(key, 0), pile->pairs.size};
    buffer_append(&pile->index, slice_of(&entry, sizeof entry));
    pair_put(&pile->pairs, (Pair){key, value});
    pile->count++;
}

int64_t pile_bytes(const Pile *pile)
{
    return (int64_t)(pile->pairs.size + 2 * pile->index.size);
}

static bool precedes(const Pile *pile, Entry a, Entry b)
{
    if (a.word != b.word)
        return a.word < b.word;
    return key_goes_on(a) && sorter_compare(pair_of(pile, a).key, pair_of(pile, b).key) < 0;
}

static void insertion_sort(const Pile *pile, Range range)
{
    for (size_t i = 1; i < range.count; i++) {
        Entry entry = range.entries[i];
        size_t place = i;
        for (; place > 0 && precedes(pile, entry, range.entries[place - 1]); place--)
            range.entries[place] = range.entries[place - 1];
        range.entries[place] = entry;
    }
}

/* Orders the range by eight bits of its words, and leaves each bucket to be sorted. */
static void distribute(Range range, int shift, Entry *spare, GArray *pending)
{
    size_t places[BUCKETS] = {0};
    for (size_t i = 0; i < range.count; i++)
        places[(uint8_t)(range.entries[i].word >> shift)]++;
    for (size_t bucket = 0, start = 0; bucket < BUCKETS; bucket++) {
        Range part = {range.entries + start, places[bucket], range.depth};
        if (part.count > 1)
            g_array_append_val(pending, part);
        places[bucket] = start;
        start += part.count;
    }
    for (size_t i = 0; i < range.count; i++)
        spare[places[(uint8_t)(range.entries[i].word >> shift)]++] = range.entries[i];
    memcpy(range.entries, spare, range.count * sizeof *spare);
}

static void refine(const Pile *pile, Range range, Entry *spare, GArray *pending)
{
    uint64_t differing = 0;
    for (size_t i = 1; i < range.count; i++)
        differing |= range.entries[i].word ^ range.entries[0].word;
    if (differing != 0) {
        distribute(range, MAX(56 - __builtin_clzll(differing), 0), spare, pending);
    } else if (key_goes_on(range.entries[0])) {
        range.depth += WORD_KEY_BYTES;
        for (size_t i = 0; i < range.count; i++)
            range.entries[i].word = word_of(visit(pile, range.entries, range.count, i).key, range.depth);
        g_array_append_val(pending, range);
    }
}

void pile_sort(Pile *pile)
{
    g_autofree Entry *spare = g_new(Entry, pile->count);
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(Range));
    Range range = {(Entry *)pile->index.data, pile->count, 0};
    g_array_append_val(pending, range);
    while (pending->len > 0) {
        range = g_array_index(pending, Range, pending->len - 1);
        g_array_set_size(pending, pending->len - 1);
        if (range.count <= INSERTION_SORT_MAX)
            insertion_sort(pile, range);
        else
            refine(pile, range, spare, pending);
    }
}

Pair pile_get(const Pile *pile, size_t position)
{
    return visit(pile, (const Entry *)pile->index.data, pile->count, position);
}

void pile_clear(Pile *pile)
{
    pile->pairs.size = pile->index.size = pile->count = 0;
}

void pile_release(Pile *pile)
{
    buffer_release(&pile->pairs);
    buffer_release(&pile->index);
    pile->count = 0;
}
