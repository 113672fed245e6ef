/* A package: one message of an LUW. Its value is an Avro container file, and its headers place it. */
#pragma once

#include "codec/container.h"
#include "kafka/reader.h"

#define HEADER_PREFIX "deltaq."
#define HEADER_LUW "deltaq.luw"
#define HEADER_PACKAGE "deltaq.package"
#define HEADER_RUN "deltaq.run"
#define HEADER_DOCUMENTS "deltaq.documents"
#define HEADER_ROWS "deltaq.rows"
#define HEADER_SIZES "deltaq.sizes"

/* A header that is absent is -1. */
typedef struct {
    int64_t offset;
    int64_t published_at_us;
    size_t bytes;
    int64_t luw;
    int64_t number;
    int64_t run;
    int64_t luw_documents; /* on an LUW's last package only */
    int64_t luw_rows;      /* likewise */
    Slice sizes;           /* of a setup's rows, as Avro longs; absent in an LUW */
    Container container;
} Package;

/* Borrows from the message. One that is not a package is ERROR_INCONSISTENT; its headers are set even so. */
bool package_parse(const Fetched *fetched, Package *package, Error **error);
/* The same for a message that has its headers with it. */
bool package_of_message(const Message *message, Package *package, Error **error);

/* Whether it has none of deltaq's headers: then it is another producer's message, not a damaged package. */
bool package_is_foreign(const Fetched *fetched);

static inline bool package_is_last(const Package *package)
{
    return package->luw_rows >= 0;
}

/* An LUW's name: its lane, and the offset of its first package. */
typedef struct {
    int32_t lane;
    int64_t offset;
} Tid;

#define TID_FORMAT "%" G_GINT32_FORMAT ":%" G_GINT64_FORMAT
#define TID_ARGS(tid) (tid).lane, (tid).offset

/* "LANE:OFFSET". The error is ERROR_USAGE. */
bool tid_parse(const char *text, Tid *tid, Error **error);
