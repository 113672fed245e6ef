#include "draft/samples.h"

#include "base/limits.h"
#include "posting/posting.h"

#define AS_JSON "save some records as plain JSON Lines, and give that file to `deltaq new`"

static void sample_release(void *item)
{
    json_decref(((Sample *)item)->schema);
}

Samples *samples_new(guint wanted, guint sources, Registry *registry)
{
    Application *application = application_new("samples");
    application->registry = registry;
    application->encoding = registry ? ENCODING_AVRO_CONFLUENT : ENCODING_JSON;
    Samples *samples = g_new(Samples, 1);
    *samples = (Samples){.list = g_array_new(FALSE, FALSE, sizeof(Sample)),
                         .wanted = wanted,
                         .sources = sources,
                         .application = application,
                         .keys = decoder_new(application, application->encoding, PART_KEY),
                         .values = decoder_new(application, application->encoding, PART_VALUE),
                         .owned = g_ptr_array_new_with_free_func(g_free)};
    g_array_set_clear_func(samples->list, sample_release);
    return samples;
}

void samples_free(Samples *samples)
{
    g_array_unref(samples->list);
    decoder_free(samples->keys);
    decoder_free(samples->values);
    application_free(samples->application);
    error_free(samples->first_fault);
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

static Message keep_message(Samples *samples, const Message *message)
{
    Message copy = *message;
    MessageHeader *headers = allocate(samples, message->header_count * sizeof *headers);
    for (size_t i = 0; i < message->header_count; i++) {
        headers[i].name = (const char *)keep(samples, slice_of_text(message->headers[i].name)).data;
        headers[i].value = keep(samples, message->headers[i].value);
    }
    copy.headers = headers;
    copy.key = keep(samples, message->key);
    copy.value = keep(samples, message->value);
    return copy;
}

/* Each text of the copy ends with a NUL. */
static const Token *keep_tokens(Samples *samples, const Token *first)
{
    size_t count = (size_t)(token_next(first) - first), bytes = 0;
    for (const Token *token = first; token < first + count; token++)
        bytes += token->kind < TOKEN_ARRAY ? token->size + 1 : 0;
    Token *tokens = memcpy(allocate(samples, count * sizeof(Token)), first, count * sizeof(Token));
    uint8_t *text = allocate(samples, bytes);
    for (Token *token = tokens; token < tokens + count; token++) {
        if (token->kind < TOKEN_ARRAY) {
            token->text = token->size > 0 ? memcpy(text, token->text, token->size) : text;
            text += token->size + 1;
        }
    }
    /* Avro is so much shorter than its tokens that its own size would bound nothing. */
    samples->source.bytes += (int64_t)bytes;
    return tokens;
}

static bool is_unavailable(Error **fault, Error **error)
{
    if (*fault == NULL || (*fault)->kind != ERROR_UNAVAILABLE)
        return false;
    error_raise(error, ERROR_UNAVAILABLE, "registry_away", "{reason}",
                fact_text("reason", (*fault)->message));
    error_hint(error, "check --registry");
    return true;
}

static bool read_key(Samples *samples, Sample *sample, Error **error)
{
    Slice bytes = sample->message.key;
    if (bytes.size == 0)
        return true;
    g_autoptr(Error) fault = NULL;
    const Token *key = decoder_read_key(samples->keys, &sample->message, &fault);
    /* The message's copy ends with a NUL already. */
    Token *raw = allocate(samples, sizeof *raw);
    *raw = (Token){bytes.data, (uint32_t)bytes.size, .kind = TOKEN_STRING};
    sample->key = key ? keep_tokens(samples, key) : raw;
    samples->source.bytes += (int64_t)bytes.size;
    return !is_unavailable(&fault, error);
}

static bool read_value(Samples *samples, Sample *sample, Error **error)
{
    g_autoptr(Error) fault = NULL;
    const Message *message = &sample->message;
    const Token *value =
        posting_check_size(message->value, &fault) ? decoder_read(samples->values, message, &fault) : NULL;
    if (value != NULL && (value->kind == TOKEN_OBJECT || token_unexpected(value, "a record", &fault))) {
        sample->object = keep_tokens(samples, value);
        sample->schema = json_incref((json_t *)decoder_schema(samples->values));
        return true;
    }
    if (is_unavailable(&fault, error))
        return false;
    samples->source.bytes += (int64_t)message->value.size;
    if (samples->first_fault == NULL)
        samples->first_fault = g_steal_pointer(&fault);
    return true;
}

bool samples_add(Samples *samples, const char *place, const Message *message, Error **error)
{
    Sample sample = {.place = g_utf8_make_valid(place, -1),
                     .message = keep_message(samples, message),
                     .needs_key = samples->source.needs_keys};
    g_ptr_array_add(samples->owned, sample.place);
    if (!read_key(samples, &sample, error) || !read_value(samples, &sample, error))
        return false;
    g_array_append_val(samples->list, sample);
    samples->source.count++;
    return true;
}

bool samples_refuse_avro(Slice start, Error **error)
{
    static const struct {
        const char *magic;
        size_t size;
        const char *name;
        const char *advice;
    } framings[] = {
        {"Obj\1", 4, "an Avro container file", AS_JSON},
        {"\xc3\1", 2, "Avro in its single-object encoding",
         AS_JSON "; then set `encoding: avro` and `schemas`"},
        {"\0\0", 2, "Avro from a schema registry",
         "sample its topic, and name the registry with --registry URL"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(framings); i++) {
        if (start.size > framings[i].size && memcmp(start.data, framings[i].magic, framings[i].size) == 0) {
            error_raise(error, ERROR_FAILED, "sample_not_json", "this is no JSON, but looks like {found}",
                        fact_text("found", framings[i].name));
            return error_hint(error, "%s", framings[i].advice);
        }
    }
    return true;
}
