#include "source/posting_file.h"

#include <inttypes.h>

#include "base/limits.h"
#include "base/log.h"
#include "base/progress.h"
#include "posting/encode.h"
#include "source/lines.h"
#include "source/posting_form.h"

#define FORM_HINT                                                                                            \
    "nothing was posted; the file must be UTF-8, with one JSON object that names its document on each "      \
    "line; a file of rows needs --contains"

typedef struct {
    const Application *application;
    LineReader lines;
    PostingReader *reader;
    PostingForm *form;
    Outbox *outbox;
    Buffer key;
    int64_t misfits; /* postings that the bridge will reject */
    int64_t first_misfit_line;
    Error *first_misfit;
} Pass;

static void pass_release(Pass *pass)
{
    input_free(pass->lines.input);
    posting_form_free(pass->form);
    g_clear_pointer(&pass->reader, posting_reader_free);
    outbox_free(pass->outbox);
    buffer_release(&pass->key);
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

static bool add_line(Pass *pass, Slice line, Error **error)
{
    Slice document;
    if (!posting_document(pass->reader, line, &document, error)) {
        error_hint(error, FORM_HINT);
        return line_reader_locate(&pass->lines, error);
    }
    pass->key.size = 0;
    buffer_append(&pass->key, document);
    Slice value;
    if (!posting_form_encode(pass->form, buffer_slice(&pass->key), line, &value, error)) {
        error_hint(error, "nothing was posted; 'deltaq schema posting %s' prints what fits",
                   pass->application->name);
        return line_reader_locate(&pass->lines, error);
    }
    if (pass->application->encoding == ENCODING_JSON || pass->application->input != INPUT_DOCUMENTS)
        note_misfit(pass, line);
    return outbox_add(pass->outbox, pass->lines.number, buffer_slice(&pass->key), value, error);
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
    error_raise(error, ERROR_USAGE, "written_by_debezium",
                "{application} takes only what Debezium writes to its tables' topics",
                fact_text("application", application->name));
    return error_hint(error, "to try a file of a table's rows, name the datasource");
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
    if ((pass.form = posting_form_new(application, pass.reader, error)) == NULL)
        return NULL;
    pass.outbox = outbox_new(input_name(pass.lines.input), error);
    if (pass.outbox == NULL || !add_lines(&pass, error))
        return NULL;
    warn(&pass);
    return g_steal_pointer(&pass.outbox);
}

bool posting_file_post(const Config *config, Kafka *kafka, const Application *application, Outbox *postings,
                       Error **error)
{
    /* Random, so that two calls at once do not fence each other. */
    g_autofree char *random = g_uuid_string_random();
    SenderOptions options = {.role = random, .bytes = outbox_bytes(postings)};
    g_autoptr(Sender) sender = sender_open(config, kafka, application, &options, error);
    if (sender == NULL)
        return false;
    if (!outbox_send(postings, sender, error) || !sender_flush(sender, error))
        return error_prefix(error, "nothing was posted");
    return sender_commit(sender, error) ||
           error_hint(error,
                      "all of the postings or none may have arrived; look at the topic '%s' before you "
                      "post them again, or they may count twice",
                      application->topic);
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

static bool check_posting(const Application *application, Slice json, Error **error)
{
    g_autoptr(PostingReader) reader = posting_reader_new(application, ENCODING_JSON);
    Message message = {.key = slice_of_text("its own"), .value = json};
    Posting posting;
    if (!posting_read(reader, &message, &posting, error))
        return false;
    return !application_confirms(application) || posting.id.size > 0 ||
           error_raise(error, ERROR_FAILED, "value_missing", "id: is missing, and confirmations need it");
}

bool posting_file_read_one(const Application *application, const char *path, Buffer *value, Error **error)
{
    g_autoptr(Input) input = input_open(path, NULL, error);
    g_auto(Buffer) json = {0};
    buffer_reserve(&json, 0);
    if (input == NULL || !join_lines(&(LineReader){input, POSTING_BYTES_MAX, 0}, &json, error))
        return false;
    /* Only the lane knows which table a Debezium event is to be of. */
    if (application->input != INPUT_DEBEZIUM && !check_posting(application, buffer_slice(&json), error))
        return error_prefix(error, "%s", input_name(input));
    buffer_append(value, buffer_slice(&json));
    return true;
}
