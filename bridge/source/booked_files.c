#include "source/booked_files.h"

#include <inttypes.h>

#include "base/limits.h"
#include "codec/row.h"

extern const char file_avsc[];

static void file_wire(Wire *wire, void *record)
{
    BookedFile *file = record;
    wire_text(wire, &file->name);
    wire_long(wire, &file->rows);
    wire_long(wire, &file->at_us);
}

RecordType booked_file_type = {.name = "file", .schemas = {[RECORD_FORMAT_1] = file_avsc}, .wire = file_wire};

/* Values count as text, and defaults not at all, so that a compatible change of structure keeps the digest.
 */
static void add_value(const Structure *structure, size_t index, Slice value, Buffer *row)
{
    const Field *field = &structure_fields(structure)[index];
    if (field->default_value.data != NULL && slice_equal(value, field->default_value))
        return;
    buffer_append(row, field->name);
    buffer_append_byte(row, ':');
    row_value_put_json(structure, index, value, row);
    if (field->type.meaning == MEANING_DECIMAL && field->type.decimal.scale > 0 &&
        !row_value_null(structure, index, value)) {
        for (row->size--; row->data[row->size - 1] == '0';)
            row->size--;
        row->size -= row->data[row->size - 1] == '.';
        buffer_append_byte(row, '"');
    }
    buffer_append_byte(row, ',');
}

void file_digest_add(FileDigest *digest, const Structure *structure, const Slice *values, Buffer *scratch)
{
    scratch->size = 0;
    for (size_t i = 0; i < structure_field_count(structure); i++)
        add_value(structure, i, values[i], scratch);
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(checksum, buffer_reserve(scratch, 0) - scratch->size, (gssize)scratch->size);
    FileDigest row;
    g_checksum_get_digest(checksum, (uint8_t *)row.words, &(gsize){sizeof row.words});
    for (size_t i = 0; i < FILE_DIGEST_WORDS; i++)
        digest->words[i] += GUINT64_FROM_BE(row.words[i]);
}

char *file_digest_text(const FileDigest *digest)
{
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < FILE_DIGEST_WORDS; i++)
        g_string_append_printf(text, "%016" PRIx64, digest->words[i]);
    return g_string_free(text, FALSE);
}

static char *key_of(const Datasource *datasource, const char *digest)
{
    return g_strconcat("file/", datasource->name, "/", digest, NULL);
}

bool booked_file_find(const Ledger *catalog, const Datasource *datasource, const char *digest,
                      BookedFile *file, Error **error)
{
    g_autofree char *key = key_of(datasource, digest);
    Slice bytes = ledger_get(catalog, key);
    *file = (BookedFile){0};
    return bytes.data == NULL || record_decode(&booked_file_type, bytes, file, error);
}

bool booked_file_note(Sender *sender, const Ledger *catalog, const Datasource *datasource, const char *digest,
                      const BookedFile *file, Error **error)
{
    g_autofree char *prefix = key_of(datasource, ""), *key = key_of(datasource, digest);
    g_autoptr(GPtrArray) digests = ledger_names(catalog, prefix);
    for (guint i = 0; i < digests->len; i++) {
        BookedFile earlier;
        bool read = booked_file_find(catalog, datasource, digests->pdata[i], &earlier, error);
        g_free(earlier.name);
        g_autofree char *old_key = key_of(datasource, digests->pdata[i]);
        if (!read || (file->at_us - earlier.at_us > FILE_MEMORY_US &&
                      !sender_note(sender, old_key, &booked_file_type, NULL, error)))
            return false;
    }
    return sender_note(sender, key, &booked_file_type, file, error);
}
