/* Cuts a file into its JSON objects. The tokenizer checks each, so this only counts brackets. */
#include "base/limits.h"
#include "codec/text.h"
#include "draft/samples.h"
#include "source/input.h"

#define FORM_HINT "give UTF-8 text with JSON objects: one on each line, in an array, or a single one"

typedef struct {
    Slice text;
    size_t at;
    size_t line;
    bool in_array;
    bool skipped; /* more than blanks and marks */
} Cutter;

static uint8_t take(Cutter *cutter)
{
    cutter->line += cutter->text.data[cutter->at] == '\n';
    return cutter->text.data[cutter->at++];
}

/* False at the end. Consoles print a tombstone as null, and files that were joined have several marks. */
static bool find_start(Cutter *cutter)
{
    while (cutter->at < cutter->text.size) {
        Slice rest = slice_of(cutter->text.data + cutter->at, cutter->text.size - cutter->at);
        uint8_t byte = rest.data[0];
        if (text_without_bom(rest).size < rest.size) {
            cutter->at += rest.size - text_without_bom(rest).size;
        } else if (slice_has_prefix(rest, "null")) {
            cutter->at += strlen("null");
            cutter->skipped = true;
        } else if (byte == (cutter->in_array ? ']' : '[')) {
            cutter->in_array = take(cutter) == '[';
            cutter->skipped = true;
        } else if (g_ascii_isspace(byte) || byte == ',') {
            cutter->skipped |= take(cutter) == ',';
        } else {
            return true;
        }
    }
    return false;
}

static Slice cut_object(Cutter *cutter)
{
    size_t start = cutter->at;
    int depth = 0;
    bool quoted = false;
    do {
        uint8_t byte = take(cutter);
        if (quoted && byte == '\\' && cutter->at < cutter->text.size)
            take(cutter);
        else if (byte == '"')
            quoted = !quoted;
        else if (!quoted)
            depth += (byte == '{') - (byte == '}');
    } while (depth > 0 && cutter->at < cutter->text.size);
    return slice_of(cutter->text.data + start, cutter->at - start);
}

static bool add_objects(Samples *samples, const char *name, Slice text, Error **error)
{
    Cutter cutter = {.text = text, .line = 1};
    for (size_t last_line = 0; !samples_full(samples) && find_start(&cutter); last_line = cutter.line) {
        size_t line = cutter.line;
        Slice object = cut_object(&cutter);
        bool cut_short = cutter.at == text.size && text.size >= SAMPLE_BYTES_MAX;
        if (cut_short && object.size <= POSTING_BYTES_MAX)
            break;
        samples->postable &= line == cutter.line && line > last_line;
        g_autofree char *place = g_strdup_printf("%s:%zu", name, line);
        if (!samples_add(samples, place, &(Message){.value = object}, error))
            return false;
        if (samples->first_fault != NULL) {
            error_raise(error, ERROR_FAILED, "sample_unreadable", "{place}: {reason}",
                        fact_text("place", place), fact_text("reason", samples->first_fault->message));
            return error_hint(error, FORM_HINT);
        }
    }
    samples->postable &= !cutter.skipped;
    return true;
}

bool samples_read_file(Samples *samples, const char *path, Error **error)
{
    g_autoptr(Input) input = input_open(path, NULL, error);
    if (input == NULL)
        return false;
    Slice text;
    if (!input_peek(input, SAMPLE_BYTES_MAX, &text, error) || !samples_refuse_avro(text, error))
        return error_prefix(error, "%s", input_name(input));
    samples->postable = !g_str_equal(path, "-") && g_file_test(path, G_FILE_TEST_IS_REGULAR);
    if (!add_objects(samples, input_name(input), text, error))
        return false;
    if (samples->list->len > 0)
        return true;
    error_raise(error, ERROR_FAILED, "no_samples", "{path} holds no samples",
                fact_text("path", input_name(input)));
    return error_hint(error, FORM_HINT);
}
