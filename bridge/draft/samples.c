#include "draft/samples.h"

#include "base/limits.h"
#include "posting/posting.h"

Samples *samples_new(guint wanted, guint sources)
{
    Samples *samples = g_new(Samples, 1);
    *samples = (Samples){.list = g_array_new(FALSE, FALSE, sizeof(Sample)),
                         .wanted = wanted,
                         .sources = sources,
                         .tokenizer = tokenizer_new(),
                         .owned = g_ptr_array_new_with_free_func(g_free)};
    return samples;
}

void samples_free(Samples *samples)
{
    g_array_unref(samples->list);
    tokenizer_free(samples->tokenizer);
    g_ptr_array_unref(samples->owned);
    g_free(samples);
}

bool samples_full(const Samples *samples)
{
    return samples->source.count >= samples->wanted ||
           samples->source.bytes >= SAMPLE_BYTES_MAX / samples->sources;
}

static void *allocate(Samples *samples, size_t bytes)
{
    g_ptr_array_add(samples->owned, g_malloc0(bytes + 1));
    return samples->owned->pdata[samples->owned->len - 1];
}

static Slice keep(Samples *samples, Slice bytes)
{
    return bytes.data ? slice_of(memcpy(allocate(samples, bytes.size), bytes.data, bytes.size), bytes.size)
                      : bytes;
}

/* The tokens outlive the tokenizer's next use, and each text ends with a NUL. */
static const Token *parse(Samples *samples, Slice json, Error **error)
{
    const Token *object =
        posting_check_size(json, error) ? token_parse(samples->tokenizer, json, error) : NULL;
    if (object == NULL)
        return NULL;
    size_t count = (size_t)(token_next(object) - object);
    Token *tokens = memcpy(allocate(samples, count * sizeof(Token)), object, count * sizeof(Token));
    /* In the JSON, a quote, comma or bracket follows each text, and so makes room for its NUL. */
    uint8_t *text = allocate(samples, json.size);
    for (Token *token = tokens; token < tokens + count; token++) {
        if (token->kind < TOKEN_ARRAY) {
            token->text = memcpy(text, token->text, token->size);
            text += token->size + 1;
        }
    }
    return tokens;
}

bool samples_add(Samples *samples, const char *place, Slice key, Slice value, Error **error)
{
    Sample sample = {.place = g_utf8_make_valid(place, -1),
                     .topic = samples->source.topic,
                     .key = keep(samples, key),
                     .value = keep(samples, value),
                     .key_object = key.size > 0 ? parse(samples, key, NULL) : NULL,
                     .object = parse(samples, value, error)};
    g_ptr_array_add(samples->owned, sample.place);
    g_array_append_val(samples->list, sample);
    samples->source.count++;
    samples->source.bytes += (int64_t)(key.size + value.size);
    return sample.object != NULL;
}

bool samples_refuse_avro(Slice start, Error **error)
{
    static const struct {
        const char *magic;
        size_t size;
        const char *name;
        const char *advice;
    } framings[] = {
        {"Obj\1", 4, "an Avro container file", ""},
        {"\xc3\1", 2, "Avro in its single-object encoding", "; then set `encoding: avro`"},
        {"\0\0", 2, "Avro from a schema registry",
         "; then set `encoding: avro-confluent` and `schema_registry`"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(framings); i++) {
        if (start.size > framings[i].size && memcmp(start.data, framings[i].magic, framings[i].size) == 0) {
            error_set(error, ERROR_FAILED, "this looks like %s, and samples must be JSON", framings[i].name);
            return error_hint(error,
                              "save some records as plain JSON Lines, and give that file to `deltaq new`%s",
                              framings[i].advice);
        }
    }
    return true;
}
