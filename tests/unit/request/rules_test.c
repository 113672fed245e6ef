/* The rules beside a model of a warehouse, which knows only how many LUWs of each lane it holds. Whatever the
 * rules let through must go on from exactly there: a gap is a loss, and an overlap is a double. */
#include "request/rules.h"

#include "unit.h"

enum {
    LANES = 3,
    SEEDS = 200,
    STEPS = 200,
};

static const char *const datasources[] = {"header", "item"};
#define DATASOURCES G_N_ELEMENTS(datasources)

/* What the model knows of one datasource. */
typedef struct {
    Pointer *cut;
    Pointer *held;   /* by the warehouse; NULL before an init */
    Request *newest; /* NULL before an init */
    int inits;
} Side;

typedef struct {
    GRand *random;
    Destination *destination;
    GPtrArray *requests;
    Side sides[DATASOURCES];
    int deltas, repeats, further_states, refusals;
} Trial;

static int pick(Trial *trial, size_t count)
{
    return g_rand_int_range(trial->random, 0, (int32_t)count);
}

static void assert_same_place(const Pointer *pointer, const Pointer *expected)
{
    for (int32_t lane = 0; lane < LANES; lane++)
        assert_int_equal(pointer_edge(pointer, lane).luw, pointer_edge(expected, lane).luw);
}

static void assert_verdict(Trial *trial, bool allowed, bool expected, const Error *error)
{
    assert_int_equal(allowed, expected);
    assert_true(allowed || error->kind == ERROR_REFUSED);
    trial->refusals += !allowed;
}

static Side *side_of(Trial *trial, const Request *request, guint index)
{
    const Pointer *to = request->to->pdata[index];
    return &trial->sides[g_str_equal(to->datasource, datasources[1])];
}

static void publish(Trial *trial)
{
    Pointer *cut = trial->sides[pick(trial, DATASOURCES)].cut;
    int32_t lane = pick(trial, LANES);
    int64_t luw = pointer_edge(cut, lane).luw + 1 + pick(trial, 3);
    pointer_set_edge(cut, lane, (Edge){luw, 2 * luw, (2 * luw) + 1});
}

static Request *begin(Trial *trial, RequestMode mode)
{
    Request *request = request_new("warehouse", "sales", mode, (trial->requests->len + 1) * SECOND_US);
    g_ptr_array_add(trial->requests, request);
    return request;
}

static void record(Trial *trial, Request *request, bool booked)
{
    rules_apply(trial->destination, request);
    for (guint i = 0; i < request->to->len; i++) {
        Side *side = side_of(trial, request, i);
        side->newest = request;
        if (booked)
            pointer_assign(&side->held, request->to->pdata[i]);
    }
}

static void forget_last(Trial *trial)
{
    g_ptr_array_remove_index(trial->requests, trial->requests->len - 1);
}

/* A failed init or repair leaves no delta to repeat. */
static int32_t status_of(const Side *side)
{
    if (side->newest == NULL)
        return STATUS_YELLOW;
    bool void_state = side->newest->status == STATUS_RED && side->newest->mode != REQUEST_DELTA;
    return void_state ? STATUS_GREEN : side->newest->status;
}

/* An init or a repair. For a warehouse that takes deltas, it must be of the place where that stands. */
static void init_or_repair(Trial *trial)
{
    static const RequestMode modes[] = {REQUEST_INIT_NO_DATA, REQUEST_INIT, REQUEST_REPAIR};
    Side *side = &trial->sides[pick(trial, DATASOURCES)];
    Request *request = begin(trial, modes[pick(trial, G_N_ELEMENTS(modes))]);
    request->status = request_folds(request) ? STATUS_YELLOW : STATUS_GREEN;
    g_autoptr(Error) error = NULL;
    bool allowed = rules_plan_state(trial->destination, request, side->cut, NULL, &error);
    assert_verdict(trial, allowed, side->newest ? status_of(side) == STATUS_GREEN : request_is_init(request),
                   error);
    if (!allowed) {
        forget_last(trial);
        return;
    }
    assert_same_place(request->to->pdata[0], side->newest ? side->held : side->cut);
    trial->further_states += side->newest != NULL;
    side->inits += request_is_init(request);
    record(trial, request, true);
}

static bool plan(Trial *trial, Request *request, const Side *side, bool after, bool repeat)
{
    int32_t status = status_of(side);
    bool init_open = side->newest && request_is_init(side->newest) && side->inits > 1;
    bool expected =
        side->newest && ((after && !init_open) || status == STATUS_GREEN || (status == STATUS_RED && repeat));
    g_autoptr(Error) error = NULL;
    bool allowed =
        rules_plan_delta(trial->destination, request, side->cut, after ? side->held : NULL, repeat, &error);
    assert_verdict(trial, allowed, expected, error);
    if (allowed) {
        assert_same_place(request->from->pdata[request->from->len - 1], side->held);
        assert_same_place(request->to->pdata[request->to->len - 1], side->cut);
    }
    return allowed;
}

/* For one datasource or both. A rival plans at the same moment, and must lose. */
static void delta(Trial *trial)
{
    int chosen = 1 + pick(trial, (1U << DATASOURCES) - 1);
    bool after = pick(trial, 4) == 0, repeat = pick(trial, 2);
    Request *request = begin(trial, REQUEST_DELTA);
    g_autoptr(Destination) seen = destination_new("warehouse");
    for (size_t i = 0; i < DATASOURCES; i++) {
        if ((chosen & (1 << i)) && !plan(trial, request, &trial->sides[i], after, repeat)) {
            forget_last(trial);
            return;
        }
    }
    for (guint i = 0; i + 1 < trial->requests->len; i++)
        rules_apply(seen, trial->requests->pdata[i]);
    for (guint i = 0; i < request->to->len; i++) {
        const Side *side = side_of(trial, request, i);
        destination_subscription(seen, side->cut->datasource)->status = status_of(side);
    }
    assert_true(rules_check_unchanged(seen, trial->destination, request, after, NULL));
    trial->deltas++;
    trial->repeats += request->repeats != NULL;
    record(trial, request, pick(trial, 3) > 0);
    assert_false(rules_check_unchanged(seen, trial->destination, request, after, NULL));
}

static void follow_settlement(Trial *trial, const Request *request)
{
    for (guint i = 0; i < request->to->len; i++) {
        Side *side = side_of(trial, request, i);
        if (side->newest != request)
            continue;
        if (request->status == STATUS_RED && request_is_init(request) && --side->inits == 0) {
            g_clear_pointer(&side->held, pointer_free);
            side->newest = NULL;
        } else {
            bool booked = request->status == STATUS_GREEN;
            pointer_assign(&side->held, (booked ? request->to : request->from)->pdata[i]);
        }
    }
}

/* Any request, mostly a recent one. The operator books what is confirmed, and takes out what is failed. */
static void settle(Trial *trial)
{
    guint count = trial->requests->len;
    if (count == 0)
        return;
    Request *request =
        trial->requests->pdata[count - 1 - pick(trial, pick(trial, 4) ? MIN(count, 2) : count)];
    RequestStatus status = pick(trial, 3) ? STATUS_GREEN : STATUS_RED;
    bool newest = true, awaited = false, was_red = request->status == STATUS_RED;
    for (guint i = 0; i < request->to->len; i++) {
        newest &= side_of(trial, request, i)->newest == request;
        awaited |= side_of(trial, request, i)->newest == request && request->status == STATUS_YELLOW;
    }
    g_autoptr(Error) error = NULL;
    bool allowed = rules_settle(trial->destination, request, status, &error);
    assert_verdict(trial, allowed, was_red ? status == STATUS_RED : newest || awaited, error);
    if (allowed && !was_red)
        follow_settlement(trial, request);
}

/* Trimming stops at GETTID, so that must never pass what the warehouse holds. */
static void assert_nothing_needed_can_be_trimmed(const Trial *trial)
{
    for (size_t i = 0; i < DATASOURCES; i++) {
        const Side *side = &trial->sides[i];
        const Subscription *subscription = destination_subscription(trial->destination, datasources[i]);
        assert_int_equal(subscription != NULL, side->newest != NULL);
        if (subscription != NULL)
            assert_int_equal(pointer_luws_between(side->held, subscription->gettid), 0);
    }
}

static void run_trial(Trial *trial, uint32_t seed)
{
    g_autoptr(GRand) random = trial->random = g_rand_new_with_seed(seed);
    g_autoptr(Destination) destination = trial->destination = destination_new("warehouse");
    g_autoptr(GPtrArray) requests = trial->requests =
        g_ptr_array_new_with_free_func((GDestroyNotify)request_free);
    for (size_t i = 0; i < DATASOURCES; i++)
        trial->sides[i] = (Side){.cut = pointer_new(datasources[i], "")};
    void (*const actions[])(Trial *) = {publish, publish, init_or_repair, delta, delta, settle, settle};
    for (int step = 0; step < STEPS; step++) {
        actions[pick(trial, G_N_ELEMENTS(actions))](trial);
        assert_nothing_needed_can_be_trimmed(trial);
    }
    for (size_t i = 0; i < DATASOURCES; i++) {
        pointer_free(trial->sides[i].cut);
        pointer_free(trial->sides[i].held);
    }
}

static void no_history_loses_or_doubles_an_luw(G_GNUC_UNUSED void **state)
{
    Trial trial = {0};
    for (uint32_t seed = 1; seed <= SEEDS; seed++)
        run_trial(&trial, seed);
    assert_true(trial.deltas > SEEDS && trial.repeats > SEEDS && trial.further_states > SEEDS &&
                trial.refusals > SEEDS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_history_loses_or_doubles_an_luw),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
