#include "source/row_poster.h"

#include "codec/row.h"
#include "codec/text.h"

static Slice json_of(RowPoster *poster, Slice name, const Slice *values)
{
    Buffer *json = &poster->json;
    bool whole = poster->application->input == INPUT_DOCUMENTS;
    json->size = 0;
    if (!whole) {
        buffer_append_text(json, "{\"document\":\"");
        text_put_escaped(name, json);
        buffer_printf(json, "\",\"changes\":{\"%s\":[{\"after\":", poster->datasource->name);
    }
    buffer_append_byte(json, '{');
    row_put_json_members(poster->datasource->structure, values, json);
    buffer_append_text(json, whole ? "}" : "}}]}}");
    return buffer_slice(json);
}

static bool post_row(StateSink *sink, Slice name, const Slice *values, Error **error)
{
    RowPoster *poster = (RowPoster *)sink;
    Slice value = {0};
    bool fits = values == NULL ||
                (posting_form_encode(poster->form, name, json_of(poster, name, values), &value, error) &&
                 (poster->sender == NULL || sender_check_size(poster->sender, name, value, error)));
    if (!fits)
        return error_prefix(error, "the row '%.*s'", SLICE_ARGS(name));
    return poster->sender ? sender_put(poster->sender, name, value, error)
                          : outbox_add(poster->outbox, 0, name, value, error);
}

bool row_poster_init(RowPoster *poster, const Application *application, const Datasource *datasource,
                     Error **error)
{
    *poster = (RowPoster){
        {post_row}, application, datasource, .reader = posting_reader_new(application, ENCODING_JSON)};
    poster->form = posting_form_new(application, poster->reader, error);
    return poster->form != NULL;
}

void row_poster_clear(RowPoster *poster)
{
    posting_form_free(poster->form);
    g_clear_pointer(&poster->reader, posting_reader_free);
    buffer_release(&poster->json);
}
