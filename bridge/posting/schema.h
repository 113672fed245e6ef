/* The Avro schema of an application's postings; posting_schema_text gives all of it. */
#pragma once

#include "posting/change.h"

/* The fields before `changes`. */
typedef enum {
    HEAD_DOCUMENT,
    HEAD_POSTED_AT,
    HEAD_ID,
    HEAD_FIELDS,
} HeadField;

Structure *posting_head_structure(void);
/* Of the posting schema of these datasources. */
uint64_t posting_fingerprint(const GPtrArray *datasources);
/* Their names as fields of `changes`, which must be Avro names. */
GPtrArray *posting_member_names(const GPtrArray *datasources);
