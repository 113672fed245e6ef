/* Documents whose Kafka key is not their name. A tombstone has only its key, so it cannot delete those. */
#include "lane/batch.h"

/* A key in JSON has the name within it. One in Avro starts with a zero, and is given the benefit of the
 * doubt.
 */
static bool is_foreign(Slice key, Slice document)
{
    return key.size > 0 && key.data[0] != 0 &&
           memmem(key.data, key.size, document.data, document.size) == NULL;
}

bool foreign_keys_check(Tenure *tenure, const Statement *statement, Error **error)
{
    Slice document = state_document(statement->state.name);
    if (tenure->lane.application->document == NULL || document.data == NULL ||
        tenure->lane.config->record_format < RECORD_FORMAT_2)
        return true;
    bool deletes = cursor_left(&statement->groups) == 0;
    if (!deletes && !is_foreign(statement->key, document))
        return true;
    g_auto(Buffer) seen = {0};
    if (!records_get(tenure->records, slice_of_text(FOREIGN_KEYS_KEY), &seen, error))
        return false;
    if (seen.size == 0 && !deletes)
        records_replace(tenure->records, slice_of_text(FOREIGN_KEYS_KEY), slice_of_text("!"));
    if (seen.size == 0 || !deletes)
        return true;
    bool known;
    if (!deriver_knows(tenure->deriver, statement->state.name, &known, error))
        return false;
    return known ||
           error_raise(
               error, ERROR_REFUSED, "tombstone_names_nothing",
               "the tombstone's key names no document, and documents have come under keys that are not "
               "their `{member}`: discard it, and send one whose key is the document's `{member}`",
               fact_text("member", tenure->lane.application->document->text));
}
