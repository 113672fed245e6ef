#include "source/posting_form.h"

#include "posting/document_encoder.h"
#include "posting/encode.h"

struct PostingForm {
    PostingReader *reader;
    DocumentEncoder *documents; /* NULL unless it writes whole documents in Avro */
    Buffer avro;
    size_t framing_bytes; /* with which `avro` starts; 0 for JSON */
};

PostingForm *posting_form_new(const Application *application, PostingReader *reader, Error **error)
{
    g_autoptr(PostingForm) form = g_new0(PostingForm, 1);
    form->reader = reader;
    if (application->encoding == ENCODING_JSON)
        return g_steal_pointer(&form);
    g_autofree char *schema = posting_schema_text(application);
    Registry *registry = application->encoding == ENCODING_AVRO_CONFLUENT ? application->registry : NULL;
    if (!registry_put_framing(registry, application->topic, "value", schema, &form->avro, error)) {
        error_prefix(error, "nothing was posted");
        return NULL;
    }
    form->framing_bytes = form->avro.size;
    if (application->input == INPUT_DOCUMENTS)
        form->documents = document_encoder_new(application);
    return g_steal_pointer(&form);
}

void posting_form_free(PostingForm *form)
{
    if (form == NULL)
        return;
    g_clear_pointer(&form->documents, document_encoder_free);
    buffer_release(&form->avro);
    g_free(form);
}

static bool put_avro(PostingForm *form, const Message *message, Error **error)
{
    if (form->documents == NULL)
        return posting_encode_avro(form->reader, message->value, &form->avro, error);
    Posting posting;
    return posting_read(form->reader, message, &posting, error) &&
           document_encode(form->documents, message, &posting, &form->avro, error);
}

bool posting_form_encode(PostingForm *form, Slice key, Slice json, Slice *value, Error **error)
{
    *value = json;
    if (form->framing_bytes == 0)
        return true;
    form->avro.size = form->framing_bytes;
    if (!put_avro(form, &(Message){.key = key, .value = json}, error))
        return false;
    *value = buffer_slice(&form->avro);
    return true;
}
