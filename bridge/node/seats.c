#include "node/seats.h"

#include "base/log.h"
#include "journal/topic_plan.h"
#include "node/keeper.h"
#include "node/worker.h"

typedef struct {
    LaneOptions lane;
    char *topic; /* whose partition stands for the lane in the group */
    Worker *worker;
    Keeper *keeper; /* of lane 0 only */
} Seat;

struct Seats {
    GArray *all;
};

static void seat_clear(void *item)
{
    Seat *seat = item;
    g_clear_pointer(&seat->worker, worker_free);
    g_clear_pointer(&seat->keeper, keeper_free);
    g_free(seat->topic);
}

Seats *seats_new(const Agreement *agreement, CatalogWatch *watch, Kafka *kafka, Store *store)
{
    const Config *config = agreement->config;
    GArray *all = g_array_new(false, false, sizeof(Seat));
    g_array_set_clear_func(all, seat_clear);
    for (guint i = 0; i < config->applications->len; i++) {
        const Application *application = config->applications->pdata[i];
        for (int32_t number = 0; number < application->lanes; number++) {
            Seat seat = {
                .lane = {config, application, number, kafka, store, .versions = agreement->versions->pdata[i],
                         .watch = watch},
                .topic = topic_commands(config, application),
                .keeper = number == 0 ? keeper_start(config, application, kafka) : NULL,
            };
            g_array_append_val(all, seat);
        }
    }
    for (guint i = 0; i < all->len; i++)
        g_array_index(all, Seat, i).lane.memory_bytes = config->memory_bytes / 4 / all->len;
    Seats *seats = g_new(Seats, 1);
    seats->all = all;
    return seats;
}

void seats_vacate(Seats *seats)
{
    /* All are told first, so that they end side by side. */
    for (guint i = 0; i < seats->all->len; i++) {
        Worker *worker = g_array_index(seats->all, Seat, i).worker;
        if (worker != NULL)
            worker_dismiss(worker);
    }
    for (guint i = 0; i < seats->all->len; i++)
        g_clear_pointer(&g_array_index(seats->all, Seat, i).worker, worker_free);
}

void seats_free(Seats *seats)
{
    g_array_unref(seats->all);
    g_free(seats);
}

/* A lane that is revoked works on until the rebalance is over: it usually comes back, and fencing keeps it
 * safe. */
static void seat_follow(Seat *seat, const Membership *membership)
{
    bool assigned = membership_has(membership, seat->topic, seat->lane.number);
    if (seat->keeper != NULL)
        keeper_set_on_duty(seat->keeper, assigned);
    if (seat->worker != NULL && worker_finished(seat->worker)) {
        g_clear_pointer(&seat->worker, worker_free);
        log_info("%s lane %d has moved to another node", seat->lane.application->name, seat->lane.number);
    }
    if (seat->worker == NULL) {
        seat->worker = assigned ? worker_start(seat->lane) : NULL;
        return;
    }
    worker_set_assigned(seat->worker, assigned);
    if (!assigned && membership_settled(membership))
        worker_dismiss(seat->worker);
}

void seats_follow(Seats *seats, const Membership *membership)
{
    for (guint i = 0; i < seats->all->len; i++)
        seat_follow(&g_array_index(seats->all, Seat, i), membership);
}
