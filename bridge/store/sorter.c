/* Each time memory is full, its pairs are sorted and spilled as a run of pages. Reading merges the runs. */
#include "store/sorter.h"

#include "base/limits.h"
#include "store/pile.h"
#include "store/spill.h"

/* Of the memory, one part in so many is left to the spill. */
#define SPILL_SHARE 4

typedef struct {
    uint64_t next_page;
    uint64_t end_page;
    Buffer page;
    Cursor rest; /* of the page */
    Pair head;
} Run;

struct Sorter {
    int64_t memory_bytes;
    Pile pile;
    Spill *spill;    /* NULL while all fits */
    GPtrArray *runs; /* while reading, a heap of those that have a head */
    bool reading;
    size_t position; /* in the pile */
    Pair current;
};

static void run_free(void *run)
{
    buffer_release(&((Run *)run)->page);
    g_free(run);
}

Sorter *sorter_new(int64_t memory_bytes)
{
    Sorter *sorter = g_new(Sorter, 1);
    *sorter = (Sorter){.memory_bytes = memory_bytes, .runs = g_ptr_array_new_with_free_func(run_free)};
    return sorter;
}

void sorter_free(Sorter *sorter)
{
    if (sorter == NULL)
        return;
    pile_release(&sorter->pile);
    spill_free(sorter->spill);
    g_ptr_array_unref(sorter->runs);
    g_free(sorter);
}

static bool spill_pile(Sorter *sorter, Error **error)
{
    if (sorter->spill == NULL &&
        (sorter->spill = spill_new(sorter->memory_bytes / SPILL_SHARE, error)) == NULL)
        return false;
    Pile *pile = &sorter->pile;
    pile_sort(pile);
    Run run = {.next_page = spill_pages(sorter->spill)};
    g_auto(Buffer) page = {0};
    for (size_t i = 0; i < pile->count; page.size = 0) {
        while (i < pile->count && page.size < SORT_PAGE_BYTES)
            pair_put(&page, pile_get(pile, i++));
        if (!spill_append(sorter->spill, buffer_slice(&page), error))
            return false;
    }
    run.end_page = spill_pages(sorter->spill);
    g_ptr_array_add(sorter->runs, g_memdup2(&run, sizeof run));
    pile_clear(pile);
    return true;
}

bool sorter_add(Sorter *sorter, Slice key, Slice value, Error **error)
{
    g_assert(!sorter->reading);
    bool full = pile_bytes(&sorter->pile) > sorter->memory_bytes - sorter->memory_bytes / SPILL_SHARE;
    if (full && !spill_pile(sorter, error))
        return false;
    pile_add(&sorter->pile, key, value);
    return true;
}

/* A run that was spilled earlier has lower pages, which keeps equal keys in the order added. */
static bool run_precedes(const Run *a, const Run *b)
{
    int order = sorter_compare(a->head.key, b->head.key);
    return order != 0 ? order < 0 : a->end_page < b->end_page;
}

static void sift_down(GPtrArray *heap, guint place)
{
    for (guint child; (child = 2 * place + 1) < heap->len; place = child) {
        if (child + 1 < heap->len && run_precedes(heap->pdata[child + 1], heap->pdata[child]))
            child++;
        Run *run = heap->pdata[place];
        if (run_precedes(run, heap->pdata[child]))
            return;
        heap->pdata[place] = heap->pdata[child];
        heap->pdata[child] = run;
    }
}

static bool run_advance(Run *run, Spill *spill, Error **error)
{
    if (cursor_left(&run->rest) == 0) {
        if (!spill_read(spill, run->next_page++, &run->page, error))
            return false;
        run->rest = cursor_of(buffer_slice(&run->page));
    }
    run->head = pair_take(&run->rest);
    return true;
}

static bool begin_merge(Sorter *sorter, Error **error)
{
    if (!spill_pile(sorter, error) || !spill_flush(sorter->spill, error))
        return false;
    pile_release(&sorter->pile);
    for (guint i = sorter->runs->len; i-- > 0;) {
        if (!run_advance(sorter->runs->pdata[i], sorter->spill, error))
            return false;
        sift_down(sorter->runs, i);
    }
    return true;
}

static bool advance_merge(Sorter *sorter, Error **error)
{
    if (sorter->runs->len == 0)
        return true;
    Run *run = sorter->runs->pdata[0];
    if (cursor_left(&run->rest) == 0 && run->next_page == run->end_page)
        g_ptr_array_remove_index_fast(sorter->runs, 0);
    else if (!run_advance(run, sorter->spill, error))
        return false;
    sift_down(sorter->runs, 0);
    return true;
}

static const Pair *next_in_memory(Sorter *sorter, bool first)
{
    if (first)
        pile_sort(&sorter->pile);
    if (sorter->position == sorter->pile.count)
        return NULL;
    sorter->current = pile_get(&sorter->pile, sorter->position++);
    return &sorter->current;
}

bool sorter_next(Sorter *sorter, const Pair **pair, Error **error)
{
    bool first = !sorter->reading;
    sorter->reading = true;
    if (sorter->spill == NULL) {
        *pair = next_in_memory(sorter, first);
        return true;
    }
    if (!(first ? begin_merge(sorter, error) : advance_merge(sorter, error)))
        return false;
    *pair = sorter->runs->len > 0 ? &((Run *)sorter->runs->pdata[0])->head : NULL;
    return true;
}

bool sorter_take_last(Sorter *sorter, const Pair **next, Buffer *key, Buffer *value, Error **error)
{
    key->size = 0;
    buffer_append(key, (*next)->key);
    while (*next != NULL && slice_equal((*next)->key, buffer_slice(key))) {
        value->size = 0;
        buffer_append(value, (*next)->value);
        if (!sorter_next(sorter, next, error))
            return false;
    }
    return true;
}
