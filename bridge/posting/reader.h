/* The inside of a PostingReader. */
#pragma once

#include "posting/avro_input.h"
#include "posting/json_input.h"
#include "posting/rows.h"

struct PostingReader {
    const Application *application;
    uint64_t fingerprint;
    JsonInput *json; /* one of these two is NULL */
    AvroInput *avro;
    Rows *rows;
};

bool posting_check_size(Slice posting, Error **error);
