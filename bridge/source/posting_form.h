/* Turns JSON postings into what the application's topic carries. */
#pragma once

#include "posting/posting.h"

typedef struct PostingForm PostingForm;

/* `reader` is for ENCODING_JSON, and is borrowed. With a registry, it registers the posting schema as any
 * producer would. */
PostingForm *posting_form_new(const Application *application, PostingReader *reader, Error **error);
void posting_form_free(PostingForm *form);

/* Sets `value`, which is good until the next call. JSON goes as it is; Avro needs a posting that fits. */
bool posting_form_encode(PostingForm *form, Slice key, Slice json, Slice *value, Error **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PostingForm, posting_form_free)
