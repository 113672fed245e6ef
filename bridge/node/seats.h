/* A seat for each lane of the configuration, with a worker while the group gives the lane to this node. */
#pragma once

#include "journal/watch.h"
#include "kafka/group.h"
#include "store/store.h"

typedef struct Seats Seats;

/* It borrows all four. */
Seats *seats_new(const Agreement *agreement, CatalogWatch *watch, Kafka *kafka, Store *store);
/* Ends the lanes, and waits for that. */
void seats_vacate(Seats *seats);
/* Also waits for trimming and for a refresh of the setup, which may take long. */
void seats_free(Seats *seats);

/* Starts and dismisses workers, without waiting for any. */
void seats_follow(Seats *seats, const Membership *membership);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Seats, seats_free)
