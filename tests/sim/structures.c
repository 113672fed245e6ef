/* Every simulated command compiles the same few schemas, which would take a fifth of a seed's time. They are
 * immutable, so each is compiled once and kept. */
#include "codec/structure.h"

static GHashTable *by_text, *kept;

/* NOLINTBEGIN(bugprone-reserved-identifier) */
__typeof__(structure_parse) __real_structure_parse, __wrap_structure_parse;
__typeof__(structure_free) __real_structure_free, __wrap_structure_free;

Structure *__wrap_structure_parse(Slice json, Error **error)
{
    if (by_text == NULL) {
        by_text = g_hash_table_new(g_bytes_hash, g_bytes_equal);
        kept = g_hash_table_new(NULL, NULL);
    }
    g_autoptr(GBytes) text = g_bytes_new(json.data, json.size);
    Structure *structure = g_hash_table_lookup(by_text, text);
    if (structure == NULL && (structure = __real_structure_parse(json, error)) != NULL) {
        g_hash_table_insert(by_text, g_steal_pointer(&text), structure);
        g_hash_table_add(kept, structure);
    }
    return structure;
}

void __wrap_structure_free(Structure *structure)
{
    if (kept == NULL || !g_hash_table_contains(kept, structure))
        __real_structure_free(structure);
}
/* NOLINTEND(bugprone-reserved-identifier) */
