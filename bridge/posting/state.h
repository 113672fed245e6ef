/* What a posting says where images are derived: that something now has these rows. The lane keeps an image
 * of each such thing, a whole document or a table's row, and publishes the difference. */
#pragma once

#include "codec/wire.h"
#include "model/datasource.h"

/* An image's name starts with one of these, and is its key in the lane's journal. */
#define DOCUMENT_KEY "document/"
#define ROW_KEY "row/"
/* A change of key is a deletion and a creation. The first leaves the row's image under this, where it gives
 * no rows, for the second to take large values from. It stays as long as a deletion is remembered, since both
 * may come again. */
#define MOVING_KEY "moving/"

typedef enum {
    STATE_ROWS, /* the posting's groups are the rows, of the extract structures. With none, it is deleted */
    STATE_TRUNCATE, /* all images whose names start with this one are deleted */
    STATE_MOVE,     /* the former image takes this name, unless there is such an image already */
    STATE_NOTHING,  /* its time is 0 */
} StateKind;

/* A slice that does not apply is empty. */
typedef struct {
    int32_t kind; /* a StateKind */
    Slice name;
    Slice former; /* the image's name until now, if its key has changed */
    int64_t posted_at_us;
    Slice version;     /* a decimal's bytes */
    Slice unavailable; /* the fields that keep their stored values: each one's name, and a NUL */

    /* Of an event in a source transaction, whose id is the posting's. */
    int64_t print; /* the same if the event is sent again */
    int64_t order; /* its number within the transaction, or 0 */
} State;

/* The end of a source transaction. */
typedef struct {
    Slice id;       /* absent if the message says nothing of use */
    int64_t events; /* those of the application's tables */
    int64_t at_us;
} TransactionEnd;

void state_wire(Wire *wire, State *state);

/* False unless both have a version. */
bool state_is_older(const State *state, Slice version);

/* These replace what `name` holds. They fail if the name is too long. */
bool state_name_document(Slice document, Buffer *name, Error **error);
/* `values` need only be the key's. */
bool state_name_row(const Datasource *datasource, const Slice *values, Buffer *name, Error **error);
/* What the names of all its rows start with. */
void state_name_table(const Datasource *datasource, Buffer *name);
/* That start of a row's name; absent for a document's. */
Slice state_table(Slice name);

static inline bool state_is_of_one_image(const State *state)
{
    return state->kind == STATE_ROWS || state->kind == STATE_MOVE;
}

static inline bool state_name_is_moving(Slice name)
{
    return slice_has_prefix(name, MOVING_KEY);
}

/* The document or row that a state of one image is about. */
static inline Slice state_subject(const State *state)
{
    return state_name_is_moving(state->name) ? state->former : state->name;
}

/* The document that a name is of; absent for a row's. */
Slice state_document(Slice name);
