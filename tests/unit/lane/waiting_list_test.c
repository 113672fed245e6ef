#include "lane/waiting_list.h"

#include "unit.h"

enum {
    DOCUMENTS = 4,
    STEPS = 3000,
};

static const char *const keys[DOCUMENTS] = {"a", "b", "c", NULL};

/* The model: all holds in the order in which they came. */
typedef struct {
    GRand *random;
    bool ordered;
    WaitingList *list;
    GArray *holds; /* of HeldPosting; `partition` is the document */
    int64_t released;
} Trial;

static HeldPosting *hold_at(const Trial *trial, guint index)
{
    return &g_array_index(trial->holds, HeldPosting, index);
}

/* For a posting of this document that came after the first `count` holds. */
static Passage expected_passage(const Trial *trial, int32_t document, guint count)
{
    Passage passage = PASSAGE_FREE;
    for (guint i = 0; i < count && passage != PASSAGE_BLOCKED; i++) {
        HoldState state = hold_at(trial, i)->state;
        if (hold_at(trial, i)->partition == document)
            passage = trial->ordered || state == HOLD_REJECTED || state == HOLD_UNDERIVED ? PASSAGE_BLOCKED
                                                                                          : PASSAGE_OVERTAKES;
    }
    return passage;
}

static void release_one(Trial *trial)
{
    Passage passage;
    const Hold *ready = waiting_list_ready(trial->list, &passage);
    for (guint i = 0; i < trial->holds->len; i++) {
        const HeldPosting *hold = hold_at(trial, i);
        Passage expected =
            hold->state == HOLD_BEHIND ? expected_passage(trial, hold->partition, i) : PASSAGE_BLOCKED;
        if (ready == NULL) {
            assert_int_equal(expected, PASSAGE_BLOCKED);
        } else if (ready->number == hold->number) {
            assert_int_not_equal(expected, PASSAGE_BLOCKED);
            assert_int_equal(passage, expected);
            waiting_list_remove(trial->list, hold->number);
            g_array_remove_index(trial->holds, i);
            trial->released++;
            return;
        }
    }
    assert_null(ready);
}

static void act(Trial *trial, int64_t step)
{
    int32_t document = g_rand_int_range(trial->random, 0, DOCUMENTS);
    HoldState state = g_rand_boolean(trial->random)
                          ? HOLD_BEHIND
                          : (HoldState)g_rand_int_range(trial->random, 0, HOLD_TRANSACTION);
    HeldPosting posting = {step, state, .partition = document, .key = slice_of_text(keys[document]),
                           .id = slice_of_text("id")};
    assert_int_equal(waiting_list_passage(trial->list, posting.topic, posting.key),
                     expected_passage(trial, document, trial->holds->len));
    if (trial->holds->len == 0 || (trial->holds->len < 12 && g_rand_boolean(trial->random))) {
        waiting_list_add(trial->list, &posting);
        g_array_append_val(trial->holds, posting);
        return;
    }
    HeldPosting *changed =
        hold_at(trial, (guint)g_rand_int_range(trial->random, 0, (int32_t)trial->holds->len));
    changed->state = state;
    waiting_list_update(trial->list, changed);
    release_one(trial);
}

static void exactly_the_postings_that_may_flow_are_ready(G_GNUC_UNUSED void **state)
{
    for (int ordered = 0; ordered < 2; ordered++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(5);
        g_autoptr(GArray) holds = g_array_new(false, false, sizeof(HeldPosting));
        Trial trial = {random, ordered, waiting_list_new((WaitingRules){.ordered = ordered}), holds, 0};
        for (int64_t step = 1; step <= STEPS; step++) {
            act(&trial, step);
            assert_int_equal(waiting_list_count(trial.list), holds->len);
        }
        assert_true(trial.released > STEPS / 20);
        waiting_list_free(trial.list);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(exactly_the_postings_that_may_flow_are_ready)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
