#include "lane/held_identity.h"

#include "codec/text.h"
#include "lane/staged.h"
#include "posting/encode.h"

State held_get_state(const HeldPosting *posting)
{
    Cursor body = cursor_of(posting->body);
    return staged_get_state(&body);
}

bool held_recognize(PostingReader *reader, const HeldPosting *posting, State *state)
{
    if (posting->state != HOLD_REJECTED) {
        *state = posting->stated ? held_get_state(posting) : (State){0};
        return state_document(state->name).data != NULL;
    }
    Message message = {0};
    g_autoptr(GArray) headers =
        staged_get_headers(staged_get_message(posting->body, &message.key, &message.value));
    message.headers = (const MessageHeader *)headers->data;
    message.header_count = headers->len;
    return posting_recognize(reader, &message, state);
}

/* Without `document`, a key need not be in the rows. The held posting shows whether it is. */
static bool rows_spell(const Application *application, const HeldPosting *posting, Slice document)
{
    Slice key, value, spelled;
    if (posting->state != HOLD_REJECTED)
        return false;
    staged_get_message(posting->body, &key, &value);
    g_autoptr(PostingReader) reader = posting_reader_new(application, application->encoding);
    return value.data != NULL && posting_document(reader, value, &spelled, NULL) &&
           slice_equal(spelled, document);
}

bool held_check_replacement(const Application *application, const HeldPosting *posting, Slice replacement,
                            Error **error)
{
    g_autoptr(PostingReader) of_held = posting_reader_new(application, application->encoding);
    g_autoptr(PostingReader) of_file = posting_reader_new(application, ENCODING_JSON);
    State held;
    Slice mended;
    if (!held_recognize(of_held, posting, &held) || !posting_document(of_file, replacement, &mended, NULL) ||
        slice_equal(state_document(held.name), mended) || slice_equal(posting->key, mended) ||
        (application->document == NULL && !rows_spell(application, posting, state_document(held.name))))
        return true;
    g_autofree char *was = text_excerpt(state_document(held.name));
    g_autofree char *is = text_excerpt(mended);
    error_raise(error, ERROR_REFUSED, "replacement_of_other_document",
                "the held posting is of the document '{document}', and the replacement of '{replacement}'",
                fact_text("document", was), fact_text("replacement", is));
    return error_hint(error, "choose that document's posting; or discard this one, and post the file");
}
