#include "readers.h"

#include <sys/mman.h>
#include <unistd.h>

#include "codec/fingerprint.h"
#include "site.h"

bool read_row_file(Slice content, const RowFileOptions *options, Error **error)
{
    int file = memfd_create("rows", MFD_CLOEXEC);
    g_assert_true(file >= 0 && write(file, content.data, content.size) == (ssize_t)content.size);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", file);
    CheckingSink checking = checking_sink(site_datasource()->structure);
    bool read = row_file_read(site_datasource(), path, options, &checking.sink, error);
    close(file);
    return read;
}

/* A registry in memory, which has only the input's schema. */
static const char *registered;

static char **fetch(G_GNUC_UNUSED Registry *registry, G_GNUC_UNUSED const SchemaId *id, Error **error)
{
    if (registered[0] != '\0')
        return g_strsplit(registered, "\1", 4);
    error_raise(error, ERROR_FAILED, "unknown_schema", "there is no such schema");
    return NULL;
}

/* Readers last, as they do in a lane: making one costs more than most inputs. */
static PostingReader *reader_for(uint8_t letter, Encoding encoding)
{
    static Registry registry = {.fetch = fetch};
    static Application applications['z' + 1];
    static PostingReader *readers['z' + 1][ENCODING_AVRO_CONFLUENT + 1];
    if (readers[letter][encoding] == NULL) {
        applications[letter] = *site_application_by_letter(letter);
        applications[letter].registry = &registry;
        readers[letter][encoding] = posting_reader_new(&applications[letter], encoding);
    }
    return readers[letter][encoding];
}

bool read_avro_posting(uint8_t letter, Slice schema, Slice value, Posting *posting, Error **error)
{
    g_autofree char *text = text_from(schema);
    registered = text;
    uint8_t guid[17] = {1};
    memcpy(guid + 9, &(uint64_t){fingerprint_of_bytes(schema)}, sizeof(uint64_t));
    Message message = {site_application_by_letter(letter)->topics->pdata[0],
                       .timestamp_ms = 5,
                       .key = slice_of_text("{\"id\":7}"),
                       .value = value,
                       .headers = &(MessageHeader){VALUE_SCHEMA_HEADER, slice_of(guid, sizeof guid)},
                       .header_count = 1};
    PostingReader *reader = reader_for(letter, schema.size > 0 ? ENCODING_AVRO_CONFLUENT : ENCODING_AVRO);
    bool read = posting_read(reader, &message, posting, error);
    if (!read)
        posting_recognize(reader, &message, &(State){0});
    registered = "";
    return read;
}
