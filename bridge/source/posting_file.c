#include "source/posting_file.h"

#include <inttypes.h>

#include "base/limits.h"
#include "base/log.h"
#include "base/progress.h"
#include "posting/document_encoder.h"
#include "posting/encode.h"
#include "source/lines.h"

#define FORM_HINT                                                                                            \
    "nothing was posted; the file must be UTF-8, with one JSON object that names its document on each line"

typedef struct {
    const Application *application;
    LineReader lines;
    PostingReader *reader;
    DocumentEncoder *documents; /* NULL unless it writes whole documents in Avro */
    Outbox *outbox;
    Buffer key;
    Buffer avro;
    size_t framing_bytes; /* with which `avro` starts; 0 for JSON */
    int64_t misfits;      /* postings that the bridge will reject */
    int64_t first_misfit_line;
    Error *first_misfit;
} Pass;

static void pass_release(Pass *pass)
{
    input_free(pass->lines.input);
    g_clear_pointer(&pass->reader, posting_reader_free);
    g_clear_pointer(&pass->documents, document_encoder_free);
    outbox_free(pass->outbox);
    buffer_release(&pass->key);
    buffer_release(&pass->avro);
    error_free(pass->first_misfit);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Pass, pass_release)

static void note_misfit(Pass *pass, Slice line)
{
    Message message = {.topic = pass->application->topic, .key = buffer_slice(&pass->key), .value = line};
    Posting posting;
    g_autoptr(Error) reason = NULL;
    if (posting_read(pass->reader, &message, &posting, &reason) || pass->misfits++ > 0)
        return;
    pass->first_misfit = g_steal_pointer(&reason);
    pass->first_misfit_line = pass->lines.number;
}

static bool encode(Pass *pass, Slice line, Error **error)
{
    if (pass->documents == NULL)
        return posting_encode_avro(pass->reader, line, &pass->avro, error);
    Message message = {.key = buffer_slice(&pass->key), .value = line};
    Posting posting;
    return posting_read(pass->reader, &message, &posting, error) &&
           document_encode(pass->documents, &message, &posting, &pass->avro, error);
}

static bool add_line(Pass *pass, Slice line, Error **error)
{
    Slice document;
    if (!posting_document(pass->reader, line, &document, error)) {
        error_hint(error, FORM_HINT);
        return line_reader_locate(&pass->lines, error);
    }
    pass->key.size = 0;
    pass->avro.size = pass->framing_bytes;
    buffer_append(&pass->key, document);
    bool convert = pass->application->encoding != ENCODING_JSON;
    if (convert && !encode(pass, line, error)) {
        error_hint(error, "nothing was posted; 'deltaq schema posting %s' prints what fits",
                   pass->application->name);
        return line_reader_locate(&pass->lines, error);
    }
    if (pass->documents == NULL)
        note_misfit(pass, line);
    return outbox_add(pass->outbox, pass->lines.number, buffer_slice(&pass->key),
                      convert ? buffer_slice(&pass->avro) : line, error);
}

static bool add_lines(Pass *pass, Error **error)
{
    g_auto(Progress) progress = progress_begin("postings checked", 0);
    Slice line;
    while (line_reader_next(&pass->lines, &line, error)) {
        if (line.data == NULL)
            return true;
        if (!add_line(pass, line, error))
            return false;
        progress_update(&progress, outbox_count(pass->outbox));
    }
    error_hint(error, FORM_HINT);
    return line_reader_locate(&pass->lines, error);
}

static void warn(Pass *pass)
{
    if (pass->misfits > 0)
        log_warning("the bridge will put %" PRId64 " of the %" PRId64
                    " postings on the rejected topic; the first is %s:%" PRId64 ": %s",
                    pass->misfits, outbox_count(pass->outbox), input_name(pass->lines.input),
                    pass->first_misfit_line, pass->first_misfit->message);
    /* The bridge reports unknown fields that it meets, but these never reach it. */
    const char *unknown = NULL;
    if (pass->application->encoding != ENCODING_JSON &&
        posting_reader_take_unknown(pass->reader, &unknown) > 0)
        log_warning("fields that the schema lacks are left out; the first is '%s'", unknown);
}

bool posting_file_check_input(const Application *application, Error **error)
{
    if (application->input != INPUT_DEBEZIUM)
        return true;
    error_set(error, ERROR_USAGE, "%s takes only what Debezium writes to its tables' topics",
              application->name);
    return error_hint(error, "to try a file of a table's rows, name the datasource");
}

/* With a registry, it registers the posting schema as any producer would. */
static bool put_framing(Pass *pass, Error **error)
{
    const Application *application = pass->application;
    if (application->encoding == ENCODING_JSON)
        return true;
    g_autofree char *schema = posting_schema_text(application);
    Registry *registry = application->encoding == ENCODING_AVRO_CONFLUENT ? application->registry : NULL;
    if (!registry_put_framing(registry, application->topic, "value", schema, &pass->avro, error))
        return error_prefix(error, "nothing was posted");
    pass->framing_bytes = pass->avro.size;
    return true;
}

Outbox *posting_file_read(const Application *application, const char *path, Error **error)
{
    if (!posting_file_check_input(application, error))
        return NULL;
    g_auto(Pass) pass = {
        .application = application,
        .lines = {.input = input_open(path, NULL, error), .line_bytes_max = POSTING_BYTES_MAX}};
    if (pass.lines.input == NULL)
        return NULL;
    pass.reader = posting_reader_new(application, ENCODING_JSON);
    if (application->input == INPUT_DOCUMENTS && application->encoding != ENCODING_JSON)
        pass.documents = document_encoder_new(application);
    pass.outbox = outbox_new(input_name(pass.lines.input), error);
    if (pass.outbox == NULL || !put_framing(&pass, error) || !add_lines(&pass, error))
        return NULL;
    warn(&pass);
    return g_steal_pointer(&pass.outbox);
}

static bool join_lines(LineReader *lines, Buffer *text, Error **error)
{
    for (Slice line; text->size <= POSTING_BYTES_MAX;) {
        if (!line_reader_next(lines, &line, error))
            return false;
        if (line.data == NULL)
            break;
        buffer_append_text(text, text->size > 0 ? "\n" : "");
        buffer_append(text, line);
    }
    return true;
}

bool posting_file_read_one(const Application *application, const char *path, Buffer *value, Error **error)
{
    g_autoptr(Input) input = input_open(path, NULL, error);
    g_auto(Buffer) json = {0};
    buffer_reserve(&json, 0);
    if (input == NULL || !join_lines(&(LineReader){input, POSTING_BYTES_MAX, 0}, &json, error))
        return false;
    g_autoptr(PostingReader) reader = posting_reader_new(application, ENCODING_JSON);
    Message message = {.key = slice_of_text("its own"), .value = buffer_slice(&json)};
    Posting posting;
    /* Only the lane knows which table a Debezium event is to be of. */
    if (application->input != INPUT_DEBEZIUM &&
        (!posting_read(reader, &message, &posting, error) ||
         (application_confirms(application) && posting.id.size == 0 &&
          !error_set(error, ERROR_FAILED, "id: is missing, and confirmations need it"))))
        return error_prefix(error, "%s", input_name(input));
    buffer_append(value, message.value);
    return true;
}
