/* Reading and copying the JSON that the monitor's parts hand each other. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

/* Declares `item` for each element of the array that is this member of the object. */
#define FOR_EACH(item, object, member)                                                                       \
    for (size_t item##_at = 0; item##_at < json_array_size(json_object_get(object, member)); item##_at++)    \
        for (json_t * (item) = json_array_get(json_object_get(object, member), item##_at); (item);           \
             (item) = NULL)

/* What is missing, or has another type, is "" or 0. */
const char *member_text(const json_t *object, const char *member);
int64_t member_number(const json_t *object, const char *member);
bool member_is(const json_t *object, const char *member, const char *text);
/* False if the member is no instant. */
bool member_instant(const json_t *object, const char *member, int64_t *instant_us);

/* A new object with only these members. The monitor names all that it shows of a request or an event, so that
 * a new member, which may quote rows, stays out. */
json_t *members_pick(const json_t *object, ...) G_GNUC_NULL_TERMINATED;
