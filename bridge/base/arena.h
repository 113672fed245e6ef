/* Memory for many small things that end together. What is taken stays in its place. */
#pragma once

#include "base/buffer.h"

/* All zeroes is an empty arena. */
typedef struct {
    Buffer block;
    GSList *full;
} Arena;

void *arena_take(Arena *arena, size_t size);
/* A copy, which is never absent. */
Slice arena_keep(Arena *arena, Slice bytes);
/* Ends all that was taken, and keeps one block at most. */
void arena_clear(Arena *arena);
void arena_release(Arena *arena);
