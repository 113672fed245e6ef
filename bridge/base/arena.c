#include "base/arena.h"

#include <stddef.h>

#include "base/limits.h"

#define BLOCK_BYTES ((size_t)32 * KIB)
#define ALIGNMENT _Alignof(max_align_t)

void *arena_take(Arena *arena, size_t size)
{
    Buffer *block = &arena->block;
    size = (MAX(size, 1) + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (G_UNLIKELY(size > BLOCK_BYTES / 4)) {
        arena->full = g_slist_prepend(arena->full, g_malloc(size));
        return arena->full->data;
    }
    if (G_UNLIKELY(size > block->capacity - block->size)) {
        if (block->data != NULL)
            arena->full = g_slist_prepend(arena->full, block->data);
        *block = (Buffer){g_malloc(BLOCK_BYTES), .capacity = BLOCK_BYTES};
    }
    block->size += size;
    return block->data + block->size - size;
}

Slice arena_keep(Arena *arena, Slice bytes)
{
    return slice_of(bytes.size > 0 ? memcpy(arena_take(arena, bytes.size), bytes.data, bytes.size) : "",
                    bytes.size);
}

void arena_clear(Arena *arena)
{
    g_clear_slist(&arena->full, g_free);
    arena->block.size = 0;
}

void arena_release(Arena *arena)
{
    arena_clear(arena);
    buffer_release(&arena->block);
}
