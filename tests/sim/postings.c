/* Whether each published row is owed, once, whole and in its turn. */
#include <inttypes.h>

#include "checker.h"
#include "fake/cluster.h"
#include "world/trace.h"

static struct {
    Books books;                    /* of the LUWs alone */
    int last[DOCUMENTS_MAX][SLOTS]; /* the highest posting that each row has had */
} published;

void postings_open(void)
{
    memset(&published, 0, sizeof published);
}

static void check_seed(const Line *line)
{
    Row present = published.books.orders[line->document].slots[line->slot];
    if (line->mode != MODE_NEW || present.stamp != 0 || published.last[line->document][line->slot] != 0 ||
        !row_equal(line->row, source_legacy(line->document)->slots[line->slot]))
        violation("doubled", "a setup gives row %d/%d, which the lane has seen", line->document, line->slot);
    happened("a row that a setup sends through a lane");
}

static void check_turn(const Line *line, Posting *posting)
{
    unsigned bit = 1U << line->slot, *seen = line_retracts(line) ? &posting->retracted : &posting->asserted;
    if (!posting->committed)
        violation("aborted write", "posting %d is published, but its transaction did not commit",
                  posting->number);
    if (!posting->may_flow)
        violation("unconfirmed", "posting %d is published without a confirmation", posting->number);
    if (*seen & bit)
        violation("doubled", "posting %d gives row %d/%d again", posting->number, line->document, line->slot);
    int *last = &published.last[line->document][line->slot];
    if ((posting->asserted & bit) || (posting->number < *last && !plan_overtakes()))
        violation("misordered", "posting %d gives row %d/%d after posting %d did", posting->number,
                  line->document, line->slot, *last);
    *seen |= bit;
    *last = MAX(*last, posting->number);
}

static void check_values(const Line *line, const Posting *posting)
{
    const Order *base = plan_derives() ? &published.books.orders[line->document] : &posting->before;
    Row expected = (line_retracts(line) ? base : &posting->after)->slots[line->slot];
    if (line->mode == MODE_BEFORE || line->mode == MODE_REVERSE)
        expected.amount = -expected.amount;
    bool replaces_unretracted =
        line->mode == MODE_NEW && plan_derives() && base->slots[line->slot].stamp != 0;
    if (line->document != posting->document || expected.stamp == 0 || replaces_unretracted ||
        (line->mode != MODE_DELETE && !row_equal(line->row, expected)))
        violation("wrong row", "posting %d gives %s of row %d/%d as of posting %" PRId64 ", not %" PRId64,
                  posting->number, record_mode_name(line->mode), line->document, line->slot, line->row.stamp,
                  expected.stamp);
}

void postings_check_row(const Line *line, int32_t partition, int64_t offset)
{
    const Sent *sent = source_sent_at(plan_topic_of(table_of(line->slot)), partition, offset);
    if (offset < 0) {
        check_seed(line);
    } else if (sent == NULL) {
        violation("wrong row", "nothing was posted at offset %" PRId64 " of partition %d", offset, partition);
    } else {
        check_turn(line, sent->posting);
        check_values(line, sent->posting);
    }
    books_enter(&published.books, line);
}

/* A lane that derives has nothing to say of a row that it does not have. */
static bool is_moot(const Posting *posting, int slot)
{
    Row present = published.books.orders[posting->document].slots[slot];
    return plan_derives() && posting->after.slots[slot].stamp == 0 &&
           (present.stamp == 0 || published.last[posting->document][slot] > posting->number);
}

static bool is_published(const Posting *posting, int slot)
{
    bool asserts = posting->after.slots[slot].stamp != 0;
    bool retracts =
        posting->before.slots[slot].stamp != 0 && (!asserts || !(plan_derives() || plan.after_images));
    return (!asserts || (posting->asserted & 1U << slot)) &&
           (!retracts || (posting->retracted & 1U << slot) || is_moot(posting, slot));
}

void postings_check_whole(void)
{
    const GPtrArray *postings = source_postings();
    for (guint i = 0; (plan.input != INPUT_DEBEZIUM || plan.source_transactions) && i < postings->len; i++) {
        const Posting *posting = postings->pdata[i];
        for (int slot = 0; (posting->asserted | posting->retracted) != 0 && slot < SLOTS; slot++) {
            if ((posting->changed & 1U << slot) && !is_published(posting, slot) && !is_moot(posting, slot))
                violation("torn", "posting %d is published without its row %d", posting->number, slot);
        }
    }
}

void postings_note_loss(const char *topic, int32_t partition, int64_t first, int64_t last)
{
    if (last >= cluster_partition(topic, partition)->start)
        violation("false loss", "offset %" PRId64 " of %s partition %d is still there", last, topic,
                  partition);
    for (int64_t offset = first; offset <= last; offset++) {
        const Sent *sent = source_sent_at(topic, partition, offset);
        if (sent == NULL || sent->echo)
            continue;
        if ((sent->posting->asserted | sent->posting->retracted) & sent->slots)
            violation("false loss", "posting %d is published, and named as lost", sent->posting->number);
        sent->posting->lost |= sent->slots;
    }
    happened("a loss that a lane names");
}

/* Where images are derived, a later state of the row takes the place of one that was held. */
static bool is_superseded(const Posting *posting, int slot)
{
    const GPtrArray *postings = source_postings();
    bool may_be_held = posting->spoiled_slot >= 0 || plan.confirmations;
    for (guint i = (guint)posting->number; plan_derives() && may_be_held && i < postings->len; i++) {
        const Posting *later = postings->pdata[i];
        if (later->committed && later->document == posting->document &&
            (plan.input == INPUT_DOCUMENTS || (later->changed & 1U << slot)))
            return true;
    }
    return false;
}

static bool is_owed(const Posting *posting, unsigned slots, bool maybe_superseded)
{
    for (int slot = 0; posting->committed && slot < SLOTS; slot++) {
        if ((slots & ~posting->lost & 1U << slot) && !is_published(posting, slot) &&
            !(maybe_superseded && is_superseded(posting, slot)))
            return true;
    }
    return false;
}

bool postings_is_settled(const Sent *sent)
{
    const Posting *posting = sent->posting;
    return !posting->committed ||
           (((posting->asserted | posting->retracted) & sent->slots) != 0 && !sent->echo);
}

const Posting *postings_first_owed(int last_number)
{
    for (int i = 0; i < last_number; i++) {
        const Posting *posting = source_postings()->pdata[i];
        if (is_owed(posting, posting->changed, true))
            return posting;
    }
    return NULL;
}

void postings_check_totals(void)
{
    Cut end = deltas_cut();
    Books books = deltas_books_at(&end), truth = {0};
    for (int document = 0; document < plan.documents; document++) {
        for (int slot = 0; slot < SLOTS; slot++)
            books_enter(&truth, &(Line){MODE_NEW, document, slot, source_order(document)->slots[slot]});
    }
    if (!plan.lossy)
        books_compare(&books, &truth, "the delta queue");
}
