#include "lane/backlog.h"

static bool fail_damaged(const Backlog *backlog, Error **error)
{
    const InputMark *mark = backlog->mark;
    error_raise(error, ERROR_INCONSISTENT, "chunk_damaged",
                "the store's chunk at offset {offset} of {topic} partition {partition} is damaged",
                fact_number("offset", mark->offset), fact_text("topic", mark->topic),
                fact_number("partition", mark->partition));
    return error_hint(error, "move the store away and start again, to stage anew from the posting topic");
}

/* Reads the chunk at the mark and passes over what is published already, which `passed` gets. */
static bool load_chunk(Backlog *backlog, Chain *passed, Error **error)
{
    if (!queue_read(backlog->queue, backlog->mark->offset, &backlog->chunk, error))
        return false;
    backlog->rest = cursor_of(backlog->chunk.bytes);
    *passed = (Chain){0};
    for (Cursor ahead = backlog->rest; cursor_left(&ahead) > 0; passed->postings++) {
        if (staged_get(&ahead).offset >= backlog->mark->offset || ahead.broken)
            break;
        backlog->rest = ahead;
    }
    passed->bytes = (int64_t)(backlog->chunk.bytes.size - cursor_left(&backlog->rest));
    return true;
}

Backlog *backlog_open(Store *store, InputMark *mark, Error **error)
{
    Chain chain, passed = {0};
    Backlog *backlog = g_new(Backlog, 1);
    *backlog = (Backlog){.mark = mark,
                         .queue = queue_open(store, (uint64_t)mark->queue, mark->offset, &chain, error)};
    if (backlog->queue != NULL && (chain.end == mark->offset || load_chunk(backlog, &passed, error))) {
        /* The witness knows nothing of what the store has beyond the checkpoint. */
        if (mark->witness.end == 0 || chain.end > mark->staged)
            mark->witness.since = chain.end;
        backlog->position = mark->staged = chain.end;
        backlog->postings = chain.postings - passed.postings;
        backlog->bytes = chain.bytes - passed.bytes;
        backlog->stray_start = chain.stray_start;
        if (backlog_rest(backlog, error))
            return backlog;
    }
    backlog_free(backlog);
    return NULL;
}

void backlog_free(Backlog *backlog)
{
    queue_free(backlog->queue);
    buffer_release(&backlog->gathered);
    g_free(backlog);
}

bool backlog_store(Backlog *backlog, uint64_t layout, bool unlogged, Error **error)
{
    InputMark *mark = backlog->mark;
    Chunk chunk = {mark->staged, backlog->position, backlog->gathered_postings, layout,
                   buffer_slice(&backlog->gathered)};
    if (chunk.end == chunk.start)
        return true;
    if (!queue_append(backlog->queue, &chunk, unlogged, error))
        return false;
    Cursor first = cursor_of(chunk.bytes);
    if (backlog->postings == 0)
        backlog->oldest_ms = staged_get(&first).timestamp_ms;
    mark->staged = chunk.end;
    mark->witness = backlog->last_fetched;
    backlog->postings += chunk.postings;
    backlog->bytes += (int64_t)chunk.bytes.size;
    backlog->gathered.size = 0;
    backlog->gathered_postings = 0;
    /* With only markers staged, the checkpoint moves past them: if they expired, they would look like a loss.
     */
    return backlog->postings > 0 || backlog_rest(backlog, error);
}

static bool read_head(Backlog *backlog, Error **error)
{
    InputMark *mark = backlog->mark;
    while (cursor_left(&backlog->rest) == 0) {
        Chain passed;
        mark->offset = MAX(mark->offset, backlog->chunk.end);
        if (mark->offset >= mark->staged)
            return true;
        if (!load_chunk(backlog, &passed, error))
            return false;
    }
    size_t left = cursor_left(&backlog->rest);
    backlog->head = staged_get(&backlog->rest);
    if (!staged_check_kind(&backlog->head, error))
        return false;
    if (backlog->rest.broken || backlog->head.offset < mark->offset ||
        backlog->head.offset >= backlog->chunk.end)
        return fail_damaged(backlog, error);
    backlog->head_bytes = left - cursor_left(&backlog->rest);
    backlog->oldest_ms = backlog->head.timestamp_ms;
    mark->offset = backlog->head.offset;
    return true;
}

bool backlog_head(Backlog *backlog, const Staged **head, Error **error)
{
    bool read = backlog->head_bytes > 0 || read_head(backlog, error);
    *head = backlog->head_bytes > 0 ? &backlog->head : NULL;
    return read;
}

void backlog_pop(Backlog *backlog)
{
    backlog->mark->offset = backlog->head.offset + 1;
    backlog->postings--;
    backlog->bytes -= (int64_t)backlog->head_bytes;
    backlog->head_bytes = 0;
}

bool backlog_rest(Backlog *backlog, Error **error)
{
    const Staged *head;
    bool read = backlog_head(backlog, &head, error);
    queue_release(backlog->queue);
    backlog->chunk = (Chunk){0};
    backlog->rest = (Cursor){0};
    backlog->head_bytes = 0;
    return read;
}
