#include "lane/intake.h"

#include "base/limits.h"
#include "base/log.h"
#include "codec/token.h"

struct Intake {
    const Application *application;
    PostingReader *reader;
    const char *label;
    Tokenizer *tokenizer;
    bool unknown_logged;
    bool key_read;
    bool key_logged;
};

Intake *intake_new(const Application *application, PostingReader *reader, const char *label)
{
    Intake *intake = g_new(Intake, 1);
    *intake = (Intake){application, reader, label, .tokenizer = tokenizer_new()};
    return intake;
}

void intake_free(Intake *intake)
{
    posting_reader_free(intake->reader);
    tokenizer_free(intake->tokenizer);
    g_free(intake);
}

PostingReader *intake_reader(Intake *intake)
{
    return intake->reader;
}

static int64_t count_unknown_fields(Intake *intake)
{
    const char *first = NULL;
    int64_t count = posting_reader_take_unknown(intake->reader, &first);
    if (count > 0 && !intake->unknown_logged) {
        log_warning("%s ignores the unknown field %s; each run's event counts such fields", intake->label,
                    first);
        intake->unknown_logged = true;
    }
    return count;
}

/* Reading a key in JSON or Avro takes time, so the first of them speaks for all. It uses the reader. */
static bool would_delete(Intake *intake, const Message *message, Slice document)
{
    if (slice_equal(message->key, document) || g_ascii_isalnum(message->key.data[0]))
        return slice_equal(message->key, document);
    if (intake->key_read)
        return true;
    Message tombstone = *message;
    tombstone.value = (Slice){0};
    Posting posting;
    g_autoptr(Error) reason = NULL;
    intake->key_read = true;
    return posting_read(intake->reader, &tombstone, &posting, &reason)
               ? slice_equal(posting.document, document)
               : reason->kind == ERROR_UNAVAILABLE;
}

static void note_foreign_key(Intake *intake, const Message *message, Slice document)
{
    if (intake->key_logged || intake->application->document == NULL || message->key.size == 0 ||
        message->value.data == NULL || would_delete(intake, message, document))
        return;
    log_warning(
        "%s: a message's key is not its `%s`, so a tombstone with that key will not delete the document",
        intake->label, intake->application->document->text);
    intake->key_logged = true;
}

static bool check_id(const char *member, Slice id, Error **reason)
{
    if (id.size == 0)
        return error_raise(reason, ERROR_FAILED, "value_missing",
                           "{field}: is missing, and confirmations need it", fact_text("field", member));
    return id.size <= POSTING_ID_BYTES_MAX ||
           error_raise(reason, ERROR_FAILED, "invalid_id", "{field}: has more than {limit} bytes",
                       fact_text("field", member), fact_number("limit", POSTING_ID_BYTES_MAX));
}

bool intake_posting(Intake *intake, const Message *message, bool needs_key, int64_t now_us, Buffer *chunk,
                    Error **reason)
{
    Posting posting;
    bool fits = posting_read(intake->reader, message, &posting, reason);
    int64_t unknown_fields = count_unknown_fields(intake);
    /* A tombstone has no place for an id. */
    bool confirms = application_confirms(intake->application) && message->value.data != NULL;
    if (!fits || (confirms && !check_id("id", posting.id, reason)) ||
        (needs_key && !posting_check_key(message, &posting, reason)))
        return false;
    /* The id is kept in any mode, since the mode may change before the posting is published. */
    bool has_id = posting.id.size > 0 && posting.id.size <= POSTING_ID_BYTES_MAX;
    Staged head = {posting.state ? STAGED_STATE : STAGED_ROWS,
                   message->offset,
                   message->timestamp_ms,
                   posting.posted_at_us,
                   has_id ? now_us : 0,
                   unknown_fields,
                   (int64_t)posting.group_count,
                   message->key,
                   .id = has_id ? posting.id : (Slice){0}};
    staged_put(chunk, &head, &posting);
    note_foreign_key(intake, message, posting.document);
    return true;
}

/* The text of a string or a number; absent if there is no such member. */
static Slice member_text(const Token *object, const char *name)
{
    const Token *value = token_member(object, name);
    return value != NULL && (value->kind == TOKEN_STRING || value->kind == TOKEN_NUMBER) ? token_text(value)
                                                                                         : (Slice){0};
}

static bool intake_confirmation(Intake *intake, const Message *message, Buffer *chunk, Error **reason)
{
    if (message->value.size > POSTING_BYTES_MAX)
        return error_raise(reason, ERROR_FAILED, "too_large", "the confirmation has {bytes} bytes",
                           fact_number("bytes", (int64_t)message->value.size));
    const Token *object = token_parse(intake->tokenizer, message->value, reason);
    Slice id = object ? member_text(object, "confirms") : (Slice){0};
    if (object == NULL || !check_id("confirms", id, reason))
        return false;
    Slice status = member_text(object, "status");
    bool failed = slice_equal(status, slice_of_text("failed"));
    if (!failed && !slice_equal(status, slice_of_text("ok")))
        return error_raise(reason, ERROR_FAILED, "invalid_signal", "{field}: must be \"ok\" or \"failed\"",
                           fact_text("field", "status"));
    Staged head = staged_of(message, failed ? STAGED_FAILED : STAGED_CONFIRMED);
    head.key = (Slice){0};
    head.id = id;
    staged_put(chunk, &head, NULL);
    return true;
}

bool intake_signal(Intake *intake, const Message *message, Buffer *chunk, Error **reason)
{
    if (intake->application->transaction_topic == NULL)
        return intake_confirmation(intake, message, chunk, reason);
    TransactionEnd end;
    if (!posting_read_transaction_end(intake->reader, message, &end, reason))
        return false;
    staged_put_end(chunk, message, &end);
    return true;
}
