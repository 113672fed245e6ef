#include "luw/package.h"

#include <inttypes.h>

#include "base/instant.h"
#include "base/limits.h"

/* -1 unless it is all digits. */
static int64_t number_of(Slice text)
{
    enum {
        DIGITS_MAX = 18
    };
    if (text.size == 0 || text.size > DIGITS_MAX)
        return -1;
    int64_t number = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (!g_ascii_isdigit(text.data[i]))
            return -1;
        number = number * 10 + (text.data[i] - '0');
    }
    return number;
}

static Slice header_value(const Message *message, const char *name)
{
    for (size_t i = 0; i < message->header_count; i++) {
        if (g_str_equal(message->headers[i].name, name))
            return message->headers[i].value;
    }
    return (Slice){0};
}

static int64_t header_number(const Message *message, const char *name)
{
    return number_of(header_value(message, name));
}

bool package_of_message(const Message *message, Package *package, Error **error)
{
    *package = (Package){
        .offset = message->offset,
        .published_at_us = CLAMP(message->timestamp_ms, -1, INT64_MAX / MILLISECOND_US) * MILLISECOND_US,
        .bytes = message->value.size,
        .luw = header_number(message, HEADER_LUW),
        .number = header_number(message, HEADER_PACKAGE),
        .run = header_number(message, HEADER_RUN),
        .luw_documents = header_number(message, HEADER_DOCUMENTS),
        .luw_rows = header_number(message, HEADER_ROWS),
        .sizes = header_value(message, HEADER_SIZES),
    };
    bool parsed = package->luw < 1 || package->number < 1
                      ? error_raise(error, ERROR_INCONSISTENT, "package_without_headers",
                                    "it lacks the headers of a package")
                      : container_parse(message->value, &package->container, error);
    return parsed || error_prefix(error, "the message at offset %" PRId64 " of %s partition %d",
                                  message->offset, message->topic, message->partition);
}

bool package_parse(const Fetched *fetched, Package *package, Error **error)
{
    g_autoptr(GArray) headers = g_array_new(false, false, sizeof(MessageHeader));
    kafka_fetched_headers(fetched, headers);
    Message message = fetched->message;
    message.headers = (const void *)headers->data;
    message.header_count = headers->len;
    return package_of_message(&message, package, error);
}

bool package_is_foreign(const Fetched *fetched)
{
    g_autoptr(GArray) headers = g_array_new(false, false, sizeof(MessageHeader));
    kafka_fetched_headers(fetched, headers);
    for (guint i = 0; i < headers->len; i++) {
        if (g_str_has_prefix(g_array_index(headers, MessageHeader, i).name, HEADER_PREFIX))
            return false;
    }
    return true;
}

bool tid_parse(const char *text, Tid *tid, Error **error)
{
    const char *colon = strchr(text, ':');
    int64_t lane = colon ? number_of(slice_of(text, (size_t)(colon - text))) : -1;
    int64_t offset = colon ? number_of(slice_of_text(colon + 1)) : -1;
    if (lane < 0 || lane >= LANES_MAX || offset < 0) {
        error_raise(error, ERROR_USAGE, "invalid_tid", "\"{value}\" is not a TID", fact_text("value", text));
        return error_hint(error, "a TID is LANE:OFFSET, such as 0:40; `deltaq show DATASOURCE` lists them");
    }
    *tid = (Tid){(int32_t)lane, offset};
    return true;
}
