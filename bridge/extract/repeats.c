#include "extract/repeats.h"

#include "base/limits.h"
#include "codec/fingerprint.h"
#include "source/comparison.h"

#define ENTRY_OVERHEAD_BYTES 64

typedef struct {
    Slice name;
    uint64_t row;
} Seen;

bool repeats_check(Repeats *repeats, const Datasource *datasource, Slice name, const Slice *values,
                   Error **error)
{
    if (repeats->bytes > REMEMBERED_KEYS_BYTES_MAX)
        return true;
    if (repeats->seen == NULL)
        repeats->seen = slice_set_new(NULL);
    repeats->row.size = 0;
    buffer_append_all(&repeats->row, values, structure_field_count(datasource->structure));
    uint64_t row = fingerprint_of_bytes(buffer_slice(&repeats->row));
    Seen *seen = g_hash_table_lookup(repeats->seen, &name);
    if (seen != NULL)
        return seen->row == row || comparison_refuse_repeat(datasource, "the query", name, error);
    seen = arena_take(&repeats->memory, sizeof *seen);
    *seen = (Seen){arena_keep(&repeats->memory, name), row};
    repeats->bytes += (int64_t)name.size + ENTRY_OVERHEAD_BYTES;
    return g_hash_table_add(repeats->seen, seen);
}

void repeats_clear(Repeats *repeats)
{
    g_clear_pointer(&repeats->seen, g_hash_table_unref);
    arena_release(&repeats->memory);
    buffer_release(&repeats->row);
}
