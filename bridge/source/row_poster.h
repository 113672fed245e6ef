/* Makes one posting of each row: a whole document or its tombstone, or for `changes` a new row. */
#pragma once

#include "source/outbox.h"
#include "source/posting_form.h"
#include "source/state_sink.h"

typedef struct {
    StateSink sink;
    const Application *application;
    const Datasource *datasource;
    /* The caller sets one of these. */
    Outbox *outbox;
    Sender *sender;

    PostingReader *reader;
    PostingForm *form;
    Buffer json;
} RowPoster;

/* Into a poster of all zeroes, which the caller clears whatever the result. */
bool row_poster_init(RowPoster *poster, const Application *application, const Datasource *datasource,
                     Error **error);
void row_poster_clear(RowPoster *poster);
