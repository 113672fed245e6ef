/* What the readers of both encodings hand on. */
#pragma once

#include "base/limits.h"
#include "codec/field.h"
#include "model/application.h"

typedef enum {
    SIDE_BEFORE,
    SIDE_AFTER,
    SIDES,
} Side;

/* A posting without its changes. Each member may be absent. */
typedef struct {
    Slice document;
    Slice id;
    bool dated;
    int64_t posted_at_us;
} Head;

typedef struct {
    const Datasource *datasource;
    uint32_t slot;              /* the datasource's index in the application */
    uint32_t index;             /* among the datasource's changes in this posting */
    const Slice *images[SIDES]; /* the fields' shortest encodings, adjacent in memory; NULL if absent */
} Change;

/* Gets a posting's changes, which it may read only during the call. False ends the reading. */
typedef bool (*ChangeSink)(void *context, const Change *change, Error **error);

const char *side_name(Side side);

/* These put the path before an error's message, and return false. */
bool change_blame(const Change *change, Error **error);
/* For a message that starts with the name of a member: of `changes`, of a change, or of an image. */
bool changes_blame_member(Error **error);
bool change_blame_member(const Change *change, Error **error);
bool change_blame_field(const Change *change, Side side, Error **error);

static inline Slice image_bytes(const Slice *values, size_t count)
{
    return slice_of(values[0].data,
                    (size_t)(values[count - 1].data - values[0].data) + values[count - 1].size);
}

/* Room for the values of any of the application's images. The caller frees it. */
Slice *image_new(const Application *application);

/* Empties a buffer, and frees it if one large posting made it grow. */
static inline void scratch_clear(Buffer *buffer)
{
    if (G_UNLIKELY(buffer->capacity > SCRATCH_BYTES_MAX))
        buffer_release(buffer);
    buffer->size = 0;
}

/* It must have both images. */
static inline bool change_keeps_key(const Change *change)
{
    const FieldList *key = &change->datasource->key;
    for (size_t i = 0; i < key->count; i++)
        if (!slice_equal(change->images[SIDE_BEFORE][key->at[i]], change->images[SIDE_AFTER][key->at[i]]))
            return false;
    return true;
}
