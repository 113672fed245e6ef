#include "journal/kinds.h"

#include "codec/fingerprint.h"
#include "journal/checkpoint.h"
#include "journal/held.h"
#include "journal/image.h"
#include "journal/transaction.h"

/* The most frequent come first. */
static const struct {
    const char *prefix;
    RecordType *type; /* NULL for plain bytes, and for the checkpoint, which every reader decodes first */
} kinds[] = {
    {DOCUMENT_KEY, &image_type},
    {ROW_KEY, &image_type},
    {CHECKPOINT_KEY, NULL},
    {HELD_KEY, &held_type},
    {DELETION_KEY, &deletion_type},
    {TRANSACTION_KEY, &transaction_type},
    {CONFIRMATION_KEY, &confirmation_type},
    {MOVING_KEY, &image_type},
    {PIECE_KEY, NULL},
    {CLAIM_KEY, NULL},
    {FOREIGN_KEYS_KEY, NULL},
    {CLAIMING_KEY, NULL},
    {LAYOUT_KEY, NULL},
};

/* A value that is no record at all is damage, which shows where it is decoded. */
static bool is_newer(RecordType *type, Slice value)
{
    uint64_t fingerprint;
    Slice body;
    return type != NULL && !record_is(type, value) && single_object_split(value, &fingerprint, &body);
}

bool journal_check_record(Slice key, Slice value, Error **error)
{
    if (key.size == 0 || value.data == NULL)
        return true;
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (!slice_has_prefix(key, kinds[i].prefix))
            continue;
        if (!is_newer(kinds[i].type, value))
            return true;
        error_raise(error, ERROR_REFUSED, CODE_RECORD_NEWER,
                    "the {record} record has a format that this deltaq does not know",
                    fact_text("record", kinds[i].type->name));
        return error_hint(error, "run the newer deltaq that wrote it");
    }
    /* What follows the kind may be a document's name, which the monitor must not show. */
    const uint8_t *slash = memchr(key.data, '/', key.size);
    Slice kind = slice_of(key.data, slash ? (size_t)(slash - key.data) : key.size);
    error_raise(error, ERROR_REFUSED, CODE_RECORD_NEWER,
                "a lane's journal has a record of the kind '{record}', which this deltaq does not know",
                fact_slice("record", kind));
    return error_hint(error, "run the newer deltaq that wrote it");
}
