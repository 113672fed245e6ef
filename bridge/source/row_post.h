/* Posts a file of rows, in one transaction. Killed or repeated, it books the file once. */
#pragma once

#include "journal/bridge.h"
#include "source/comparison.h"
#include "source/row_file.h"

typedef enum {
    CONTAINS_FULL,
    CONTAINS_STATES,
    CONTAINS_DIFFERENCES,
} FileContents;

typedef struct {
    const Application *application;
    const Datasource *datasource;
    FileContents contents;
    const char *path;
    RowFileOptions file;
    bool force; /* a full file may delete most rows; a file of differences is booked again */
} RowPost;

typedef struct {
    int64_t rows;
    int64_t postings;
    Differences differences; /* of a full file */
    int64_t booked_at_us;    /* if these differences were posted before, and so not now; else 0 */
} RowPostResult;

bool row_post(const Bridge *bridge, const RowPost *post, RowPostResult *result, Error **error);
