#include "source.h"

#include "fake/cluster.h"
#include "kafka/partitions.h"
#include "messages.h"
#include "world/dice.h"
#include "world/trace.h"

#define LEGACY_STAMP 1000000
#define CLOCK_SKEW_US (5 * SECOND_US)

typedef struct {
    Order legacy;
    Order order;
    bool locked;             /* by a producer's open transaction */
    Posting *newest, *older; /* the last two that are no deletions */
} Document;

static struct {
    Document documents[DOCUMENTS_MAX];
    GPtrArray *postings;
    GArray *sent;
    int producers;
    int postings_left;
    int64_t pause_us;
} source;

static Row row_new(int64_t stamp)
{
    Row row = {.region = dice_between(0, REGIONS - 1), .stamp = stamp};
    row.amount = dice_between(-5, 1000);
    return row;
}

static void make_topic(const char *name, int32_t partitions)
{
    if (cluster_topic(name) == NULL)
        topic_set(cluster_create_topic(name, partitions), "retention.ms", "-1");
}

void source_open(void)
{
    memset(&source, 0, sizeof source);
    source.postings = g_ptr_array_new_with_free_func(g_free);
    source.sent = g_array_new(false, false, sizeof(Sent));
    make_topic(plan_topic_of(HEAD), plan.partitions);
    make_topic(plan_topic_of(ITEM), plan.partitions);
    if (plan.confirmations)
        make_topic(CONFIRMATIONS_TOPIC, plan.partitions);
    if (plan.source_transactions)
        make_topic(TRANSACTIONS_TOPIC, 1);
    for (Document *document = source.documents; document < source.documents + plan.documents; document++) {
        for (int slot = 0, slots = plan.legacy ? (int)dice_between(0, SLOTS) : 0; slot < slots; slot++)
            document->legacy.slots[slot] = row_new(LEGACY_STAMP);
        document->order = document->legacy;
    }
}

void source_free(void)
{
    g_ptr_array_unref(source.postings);
    g_array_unref(source.sent);
}

static void change(Posting *posting)
{
    Row *rows = posting->after.slots;
    /* A tombstone has no id that could be confirmed. */
    if (rows[0].stamp != 0 && !(plan.input == INPUT_DOCUMENTS && plan.confirmations) && dice_chance(0.15)) {
        posting->after = (Order){0};
        return;
    }
    rows[0] = row_new(posting->number);
    posting->swapped = rows[1].stamp != 0 && rows[2].stamp != 0 && dice_chance(0.2);
    for (int slot = 1; slot < SLOTS; slot++) {
        if (dice_chance(0.5) || (posting->swapped && slot <= 2))
            rows[slot] = posting->swapped || dice_chance(0.7) ? row_new(posting->number) : (Row){0};
    }
}

static Posting *posting_new(int document)
{
    Posting *posting = g_new(Posting, 1);
    Order order = source.documents[document].order;
    *posting = (Posting){(int)source.postings->len + 1,  document, order, order, .spoiled_slot = -1,
                         .may_flow = !plan.confirmations};
    g_ptr_array_add(source.postings, posting);
    change(posting);
    for (int slot = 0; slot < SLOTS; slot++) {
        if (row_equal(posting->before.slots[slot], posting->after.slots[slot]))
            continue;
        posting->changed |= 1U << slot;
        if (plan.spoiled && posting->after.slots[slot].stamp != 0 && dice_chance(0.05))
            posting->spoiled_slot = slot;
    }
    return posting;
}

static int32_t partition_of(Slice key, int32_t partitions)
{
    if (!plan.crc32)
        return kafka_partition_of(key, partitions);
    return (kafka_partition_by_crc32(key, partitions) + plan.partition_shift) % partitions;
}

/* Takes the texts; `key` and `value` may be NULL. A producer's clock is seldom right. */
static const Message *put(const char *topic, char *key, char *value, Transaction *transaction)
{
    Record record = {.key = slice_of_text(key), .value = slice_of_text(value)};
    int32_t partitions = (int32_t)cluster_topic(topic)->partitions->len;
    Partition *partition = cluster_partition(topic, key ? partition_of(record.key, partitions) : 0);
    trace("posts %s/%d@%d %s %s", topic, partition->number, (int)partition->end, key ? key : "-",
          value ? value : "-");
    int64_t instant_us = clock_instant() + dice_between(-CLOCK_SKEW_US, CLOCK_SKEW_US);
    const Entry *entry = partition_append(partition, &record, instant_us, transaction);
    g_free(key);
    g_free(value);
    return &entry->message;
}

static void put_rows(Sent sent, int slot, Transaction *transaction)
{
    const Posting *posting = sent.posting;
    const char *topic = plan_topic_of(table_of(slot));
    sent.message = put(topic, message_key(posting, slot), message_value(posting, slot, true), transaction);
    g_array_append_val(source.sent, sent);
    if (plan.input != INPUT_DEBEZIUM || posting->after.slots[slot].stamp != 0)
        return;
    /* Debezium's tombstone deletes the row, if its event was lost. */
    sent.message = put(topic, message_key(posting, slot), NULL, transaction);
    sent.echo = true;
    g_array_append_val(source.sent, sent);
}

/* The events of a source transaction and its END reach their topics in any order. */
static void put_events(Posting *posting, bool echo, Transaction *transaction)
{
    for (unsigned left = posting->changed | (plan.source_transactions ? 1U << SLOTS : 0); left != 0;) {
        int slot = (int)dice_between(0, SLOTS);
        if ((left & 1U << slot) == 0)
            continue;
        left &= ~(1U << slot);
        if (slot == SLOTS)
            put(TRANSACTIONS_TOPIC, NULL, message_transaction_end(posting), transaction);
        else
            put_rows((Sent){posting, NULL, 1U << slot, echo}, slot, transaction);
        if (dice_chance(0.3))
            thread_sleep(dice_skewed(MILLISECOND_US, 2 * SECOND_US));
    }
}

static void put_posting(Posting *posting, bool echo, Transaction *transaction)
{
    if (plan.input == INPUT_DEBEZIUM)
        put_events(posting, echo, transaction);
    else
        put_rows((Sent){posting, NULL, posting->changed, echo}, 0, transaction);
}

static void confirm(void *context)
{
    Posting *posting = context;
    bool ok = dice_chance(0.9);
    posting->may_flow |= ok;
    for (int64_t times = dice_chance(0.1) ? 2 : 1; times > 0; times--)
        put(CONFIRMATIONS_TOPIC, message_key(posting, 0), message_confirmation(posting, ok), NULL);
}

static void confirm_later(void *posting)
{
    thread_sleep(dice_skewed(10 * MILLISECOND_US, 40 * SECOND_US));
    confirm(posting);
    source.producers--;
}

static void arrange_confirmation(Posting *posting)
{
    if (dice_chance(0.3)) {
        confirm(posting);
    } else if (dice_chance(0.93)) {
        source.producers++;
        thread_start(process_sheltered(), confirm_later, posting);
    }
}

static void commit(Posting *posting)
{
    Document *document = &source.documents[posting->document];
    posting->committed = true;
    document->order = posting->after;
    if (posting->after.slots[0].stamp != 0) {
        document->older = document->newest;
        document->newest = posting;
    }
}

static void post_one(int number)
{
    Document *document = &source.documents[number];
    Posting *posting = posting_new(number);
    Transaction *transaction = dice_chance(0.3) ? transaction_begin() : NULL;
    if (transaction == NULL)
        commit(posting);
    if (plan.confirmations)
        arrange_confirmation(posting);
    put_posting(posting, false, transaction);
    if (transaction != NULL) {
        thread_sleep(dice_skewed(MILLISECOND_US, 15 * SECOND_US));
        if (dice_chance(0.6))
            commit(posting);
        trace("posting %d is %s", posting->number, posting->committed ? "committed" : "aborted");
        transaction_end(transaction, posting->committed ? TRANSACTION_COMMITTED : TRANSACTION_ABORTED);
    }
    posting->sent = true;
    Posting *echo = plan.input == INPUT_DOCUMENTS ? document->older : posting;
    if (plan.echoes && echo != NULL && echo->committed && dice_chance(0.15)) {
        happened("a posting that is sent again");
        put_posting(echo, true, NULL);
    }
}

static void produce(G_GNUC_UNUSED void *unused)
{
    while (source.postings_left > 0) {
        thread_sleep(dice_chance(0.5) ? 100 : dice_between(0, 4 * source.pause_us));
        int number = (int)dice_between(0, plan.documents - 1);
        if (source.documents[number].locked)
            continue;
        source.postings_left--;
        source.documents[number].locked = true;
        post_one(number);
        source.documents[number].locked = false;
    }
    source.producers--;
}

void source_post(int postings, int64_t duration_us)
{
    int producers = plan.input == INPUT_DEBEZIUM ? 1 : 2;
    source.postings_left = postings;
    source.pause_us = duration_us / postings * producers / 2;
    source.producers += producers;
    while (producers-- > 0)
        thread_start(process_sheltered(), produce, NULL);
}

bool source_is_busy(void)
{
    return source.producers > 0;
}

const Order *source_legacy(int document)
{
    return &source.documents[document].legacy;
}

const Order *source_order(int document)
{
    return &source.documents[document].order;
}

const GPtrArray *source_postings(void)
{
    return source.postings;
}

const GArray *source_sent(void)
{
    return source.sent;
}

const Sent *source_sent_at(const char *topic, int32_t partition, int64_t offset)
{
    for (guint i = 0; i < source.sent->len; i++) {
        const Sent *sent = &g_array_index(source.sent, Sent, i);
        const Message *message = sent->message;
        if (message->offset == offset && message->partition == partition &&
            g_str_equal(message->topic, topic))
            return sent;
    }
    return NULL;
}
