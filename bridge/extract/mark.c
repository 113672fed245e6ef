#include "extract/mark.h"

#include "base/limits.h"

extern const char extractor_avsc[];

static void gap_wire(Wire *wire, void *record)
{
    Gap *gap = record;
    wire_long(wire, &gap->low);
    wire_long(wire, &gap->high);
    wire_long(wire, &gap->read);
    wire_long(wire, &gap->since_us);
}

static const WireItem gap_item = {sizeof(Gap), gap_wire, g_free};

static void mark_wire(Wire *wire, void *record)
{
    Mark *mark = record;
    wire_long(wire, &mark->source);
    wire_long(wire, &mark->compared_at_us);
    wire_bool(wire, &mark->has_pointer);
    wire_long(wire, &mark->pointer);
    wire_long(wire, &mark->reread);
    wire_list(wire, &mark->gaps, &gap_item);
}

RecordType mark_type = {
    .name = "extractor", .schemas = {[RECORD_FORMAT_1] = extractor_avsc}, .wire = mark_wire};

Mark *mark_new(void)
{
    Mark *mark = g_new0(Mark, 1);
    mark->gaps = wire_list_new(&gap_item);
    return mark;
}

void mark_free(Mark *mark)
{
    if (mark == NULL)
        return;
    g_ptr_array_unref(mark->gaps);
    g_free(mark);
}

/* All numbers between two neighbours were read. The later one is the younger, so none is given up early. */
static void merge_pairs(GPtrArray *gaps)
{
    for (guint i = 0; i + 1 < gaps->len; i++) {
        Gap *gap = gaps->pdata[i];
        const Gap *next = gaps->pdata[i + 1];
        *gap =
            (Gap){gap->low, next->high, gap->read + (next->low - gap->high - 1) + next->read, next->since_us};
        g_ptr_array_remove_index(gaps, i + 1);
    }
}

void mark_add_gap(Mark *mark, Gap gap)
{
    if (gap.low > gap.high)
        return;
    if (mark->gaps->len == POINTER_GAPS_MAX)
        merge_pairs(mark->gaps);
    g_ptr_array_add(mark->gaps, g_memdup2(&gap, sizeof gap));
}
