/* Requests and destinations as JSON. */
#pragma once

#include <jansson.h>

#include "config/config.h"
#include "request/destination.h"

/* An array of the strings. */
json_t *summary_of_texts(const GPtrArray *texts);
/* The TID of the LUW before the edge, or null. */
json_t *summary_of_edge(int32_t lane, Edge edge);
json_t *summary_of_request(const Config *config, const Request *request);
/* `cut` may be NULL. */
json_t *summary_of_subscription(const Destination *destination, const Subscription *subscription,
                                const Pointer *cut);
