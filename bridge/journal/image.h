/* The last rows of a document, as its lane's journal keeps them. schemas/records/image.avsc explains the
 * fields. */
#pragma once

#include "journal/layout.h"

/* Then comes the image's name. */
#define DELETION_KEY "deleted/"

/* A lane's claim on a document. Then comes the image's name, or the Kafka key; the value is one byte. */
#define CLAIM_KEY "claim/"
/* The lane claims its documents. The value is a long: the holds of changes up to that number need no claim.
 */
#define CLAIMING_KEY "claiming"
/* The lane has had a document whose Kafka key does not name it. The value is one byte. */
#define FOREIGN_KEYS_KEY "foreign_keys"

#define KEY_IS_DOCUMENT (-1)
#define KEY_UNKNOWN (-2)

/* How a document's postings came, by which `lanes set` finds its lane, and the lane tells a late one. */
typedef struct {
    int64_t partition;    /* -1 if it is only from a setup */
    int64_t key_hash;     /* murmur2 of its Kafka key, or one of the above */
    int64_t timestamp_ms; /* not above 0 if it is unknown */
} Route;

/* The slices borrow from the record's bytes. */
typedef struct {
    int64_t layout;
    Slice version;
    Route route;
    Slice groups; /* as image_put_group writes them */
} Image;

/* schemas/records/deletion.avsc */
typedef struct {
    int64_t at_us;
    Slice version;
    Route route;
} Deletion;

extern RecordType image_type;
extern RecordType deletion_type;

void image_put_group(Buffer *groups, const RowGroup *group, int64_t epoch);
/* False at the end, which may be a broken cursor's. `epoch` may be NULL. */
bool image_next_group(Cursor *groups, RowGroup *group, int64_t *epoch);

/* For each of the application's datasources. The caller frees them. */
int64_t *image_epochs(const Application *application, const Versions *versions);
/* Appends the groups as they are under the application's layout, less those that are void. */
bool image_convert(const Image *image, Layouts *layouts, const int64_t *epochs, Buffer *groups,
                   Error **error);
