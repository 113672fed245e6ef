/* Rows from JSON Lines. */
#include "base/limits.h"
#include "codec/text.h"
#include "source/lines.h"
#include "source/row_formats.h"

static bool put_object(RowBuilder *builder, const Token *object, Error **error)
{
    for (const Token *name = object + 1; name < token_next(object); name = token_next(name + 1)) {
        int field = row_builder_find(builder, token_text(name));
        if (field < 0)
            row_builder_ignore(builder, token_text(name));
        else if (!row_builder_add_token(builder, field, name + 1, error))
            return false;
    }
    return row_builder_put(builder, error);
}

bool json_rows_read(Input *input, RowBuilder *builder, Error **error)
{
    LineReader lines = {.input = input, .line_bytes_max = ROW_LINE_BYTES_MAX};
    g_autoptr(Tokenizer) tokenizer = tokenizer_new();
    Slice line;
    while (line_reader_next(&lines, &line, error)) {
        if (line.data == NULL)
            return true;
        const Token *object = token_parse(tokenizer, line, error);
        if (object == NULL) {
            bool utf8 = text_valid(line) && memchr(line.data, '\0', line.size) == NULL;
            error_hint(error, "%s", utf8 ? "each line must be one whole JSON object" : INPUT_ENCODING_HINT);
            break;
        }
        row_builder_begin(builder, lines.number);
        if (!put_object(builder, object, error))
            return false;
    }
    return line_reader_locate(&lines, error);
}
