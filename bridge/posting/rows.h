/* Turns one posting's changes into signed rows, whatever encoding they came in. */
#pragma once

#include "posting/change.h"
#include "posting/posting.h"

typedef struct Rows Rows;

Rows *rows_new(const Application *application);
void rows_free(Rows *rows);

/* Forgets the last posting. `posting` has its document and time. */
void rows_begin(Rows *rows, const Posting *posting, const Message *message);
/* A ChangeSink, whose context is the Rows. */
bool rows_add(void *context, const Change *change, Error **error);
/* Checks the rules between changes, and sets the posting's groups. */
bool rows_finish(Rows *rows, Posting *posting, Error **error);
