#include "journal/layout_records.h"

#include <inttypes.h>

#include "codec/fingerprint.h"

enum {
    NUMBER_DIGITS = 16,
};

JournalKey layout_piece_key(uint64_t id, size_t offset)
{
    JournalKey key;
    g_snprintf(key.text, sizeof key.text, LAYOUT_KEY "%016" PRIx64 "/%016zx", id, offset);
    return key;
}

/* 0 if the key ends before it. */
static uint64_t number_at(Slice key, size_t start)
{
    uint64_t number = 0;
    for (size_t i = start; i < MIN(key.size, start + NUMBER_DIGITS); i++)
        number = number << 4 | ((unsigned)g_ascii_xdigit_value((char)key.data[i]) & 0xf);
    return number;
}

uint64_t layout_id_of_key(Slice key)
{
    return number_at(key, strlen(LAYOUT_KEY));
}

void layout_join_record(Buffer *layout, Slice key, Slice value)
{
    uint64_t offset = number_at(key, strlen(LAYOUT_KEY) + NUMBER_DIGITS + strlen("/"));
    if (offset > layout->size)
        return;
    size_t known = layout->size - offset;
    if (known < value.size)
        buffer_append(layout, slice_of(value.data + known, value.size - known));
}

bool layout_is_whole(Slice layout, uint64_t id)
{
    return layout.size > 0 && fingerprint_of_bytes(layout) == id;
}

struct LayoutRecords {
    GTree *by_key;      /* of GBytes */
    GHashTable *joined; /* GBytes by id, or NULL for one that is not whole */
};

static int compare_keys(const void *a, const void *b, G_GNUC_UNUSED void *unused)
{
    return strcmp(a, b);
}

LayoutRecords *layout_records_new(void)
{
    LayoutRecords *records = g_new(LayoutRecords, 1);
    *records = (LayoutRecords){
        .by_key = g_tree_new_full(compare_keys, NULL, g_free, (GDestroyNotify)g_bytes_unref),
        .joined = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, (GDestroyNotify)g_bytes_unref),
    };
    return records;
}

void layout_records_free(LayoutRecords *records)
{
    if (records == NULL)
        return;
    g_tree_unref(records->by_key);
    g_hash_table_unref(records->joined);
    g_free(records);
}

void layout_records_take(LayoutRecords *records, Slice key, Slice value)
{
    if (!slice_has_prefix(key, LAYOUT_KEY) || value.data == NULL)
        return;
    uint64_t id = layout_id_of_key(key);
    g_hash_table_remove(records->joined, &id);
    g_tree_replace(records->by_key, slice_dup(key), g_bytes_new(value.data, value.size));
}

static GBytes *join(const LayoutRecords *records, uint64_t id)
{
    JournalKey prefix = held_key(LAYOUT_KEY, (int64_t)id);
    g_auto(Buffer) layout = {0};
    for (GTreeNode *node = g_tree_lower_bound(records->by_key, prefix.text);
         node != NULL && g_str_has_prefix(g_tree_node_key(node), prefix.text); node = g_tree_node_next(node))
        layout_join_record(&layout, slice_of_text(g_tree_node_key(node)),
                           slice_of_bytes(g_tree_node_value(node)));
    return layout_is_whole(buffer_slice(&layout), id) ? g_bytes_new(layout.data, layout.size) : NULL;
}

Slice layout_records_find(LayoutRecords *records, uint64_t id)
{
    if (!g_hash_table_contains(records->joined, &id))
        g_hash_table_insert(records->joined, g_memdup2(&id, sizeof id), join(records, id));
    return slice_of_bytes(g_hash_table_lookup(records->joined, &id));
}
