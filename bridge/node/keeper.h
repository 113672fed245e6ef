/* The thread that does an application's housekeeping, on the node that has its lane 0. */
#pragma once

#include "config/config.h"
#include "kafka/kafka.h"

typedef struct Keeper Keeper;

/* It borrows all three. */
Keeper *keeper_start(const Config *config, const Application *application, Kafka *kafka);
void keeper_set_on_duty(Keeper *keeper, bool on_duty);
/* Waits for the present round. */
void keeper_free(Keeper *keeper);
