#include "lane/backlog.h"

#include "base/limits.h"
#include "scratch.h"

/* A backlog beside a plain list of the offsets that it should hold. */
typedef struct {
    GRand *random;
    Store *store;
    InputMark mark;
    Backlog *backlog;
    GQueue offsets;
} Trial;

static void stage_some(Trial *trial)
{
    Backlog *backlog = trial->backlog;
    for (int left = g_rand_int_range(trial->random, 0, 4); left > 0; left--) {
        int64_t offset = backlog->position + g_rand_int_range(trial->random, 0, 2);
        staged_put(&backlog->gathered, &(Staged){.offset = offset, .timestamp_ms = offset}, NULL);
        backlog->gathered_postings++;
        backlog->position = offset + 1;
        g_queue_push_tail(&trial->offsets, g_memdup2(&offset, sizeof offset));
    }
    backlog->position += g_rand_int_range(trial->random, 0, 2);
    assert_true(backlog_store(backlog, 1, false, NULL));
}

static void publish_some(Trial *trial)
{
    for (int left = g_rand_int_range(trial->random, 1, 4); left > 0; left--) {
        const Staged *head;
        g_autofree int64_t *expected = g_queue_pop_head(&trial->offsets);
        assert_true(backlog_head(trial->backlog, &head, NULL));
        assert_int_equal(head ? head->offset : -1, expected ? *expected : -1);
        if (head != NULL)
            backlog_pop(trial->backlog);
    }
    queue_drop(trial->backlog->queue, trial->mark.offset);
}

static void reopen(Trial *trial)
{
    int64_t bytes = trial->backlog->bytes;
    backlog_free(trial->backlog);
    trial->backlog = backlog_open(trial->store, &trial->mark, NULL);
    assert_int_equal(trial->backlog->bytes, bytes);
    const int64_t *oldest = g_queue_peek_head(&trial->offsets);
    assert_int_equal(trial->mark.offset, oldest ? *oldest : trial->mark.staged);
    if (oldest != NULL)
        assert_int_equal(trial->backlog->oldest_ms, *oldest);
}

static void postings_leave_once_and_in_order_across_markers_and_recoveries(void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(11);
    g_autoptr(Store) store = store_open(*state, 4 * MIB, NULL);
    Trial trial = {random, store, .mark = {.topic = "postings", .queue = 1}};
    trial.backlog = backlog_open(store, &trial.mark, NULL);
    void (*const actions[])(Trial *) = {stage_some, stage_some, publish_some, publish_some, reopen};
    for (int step = 0; step < 5000; step++) {
        actions[g_rand_int_range(random, 0, G_N_ELEMENTS(actions))](&trial);
        assert_int_equal(trial.backlog->postings, trial.offsets.length);
    }
    backlog_free(trial.backlog);
    g_queue_clear_full(&trial.offsets, g_free);
}

/* No run may come before they expire, and they would then look like lost postings. */
static void markers_alone_move_the_checkpoint(void **state)
{
    g_autoptr(Store) store = store_open(*state, 4 * MIB, NULL);
    InputMark mark = {.topic = "postings", .queue = 1};
    Backlog *backlog = backlog_open(store, &mark, NULL);
    backlog->position = 3;
    assert_true(backlog_store(backlog, 1, false, NULL));
    assert_int_equal(mark.offset, 3);
    backlog_free(backlog);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(postings_leave_once_and_in_order_across_markers_and_recoveries),
        scratch_test(markers_alone_move_the_checkpoint),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
