#include "registry/client.h"

#include "base/limits.h"
#include "base/secret.h"
#include "codec/schema.h"
#include "codec/text.h"
#include "registry/http.h"

enum {
    HTTP_OK = 200,
    HTTP_BAD_REQUEST = 400,
    HTTP_UNAUTHORIZED = 401,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_CONFLICT = 409,
    HTTP_UNPROCESSABLE = 422,
    /* Of the registry's own words, as many are passed on. */
    MESSAGE_CHARS_MAX = 1000,
};

typedef struct {
    Registry registry;
    Http *http;
} Client;

/* Numbers only, since an answer's words may repeat the login in any form. The caller frees it. */
static char *status_of(const Answer *answer)
{
    json_int_t code = json_integer_value(json_object_get(answer->json, "error_code"));
    /* The API's own codes are the status and two more digits. */
    if (code / 100 != answer->status)
        return g_strdup_printf("HTTP %ld", answer->status);
    return g_strdup_printf("HTTP %ld, error code %" JSON_INTEGER_FORMAT, answer->status, code);
}

/* Why a schema is refused: in the registry's words, on one line, if it has no login to repeat. The caller
 * frees it. */
static char *refusal_of(const Client *client, const Answer *answer)
{
    const char *message = schema_member(answer->json, "message");
    if (message == NULL || http_logs_in(client->http))
        return status_of(answer);
    g_autofree char *quoted = secret_quote(message);
    g_autofree char *valid = g_utf8_make_valid(quoted, -1);
    g_autofree char *start = g_utf8_substring(valid, 0, MIN(g_utf8_strlen(valid, -1), MESSAGE_CHARS_MAX));
    for (char *at = start; *at != '\0'; at++) {
        if (g_ascii_iscntrl(*at))
            *at = ' ';
    }
    return g_strdup_printf("HTTP %ld: %s", answer->status, start);
}

/* For an answer that says nothing about the schema. */
static bool fail_answer(const Client *client, const Answer *answer, Error **error)
{
    const char *url = http_url(client->http);
    if (answer->status == HTTP_UNAUTHORIZED || answer->status == HTTP_FORBIDDEN) {
        error_raise(error, ERROR_UNAVAILABLE, "registry_denied",
                    "the schema registry at {url} refuses access: HTTP {status}", fact_text("url", url),
                    fact_number("status", answer->status));
        return error_hint(error, "check the user and password under `schema_registry`, and their rights");
    }
    g_autofree char *status = status_of(answer);
    error_raise(error, ERROR_UNAVAILABLE, "registry_away",
                "the schema registry at {url} gives no usable answer: {answer}", fact_text("url", url),
                fact_text("answer", status));
    if (answer->status <= HTTP_NOT_FOUND)
        return error_hint(error,
                          "check the URL under `schema_registry`: its path must lead to Confluent's API");
    return error_hint(error, "the registry's own log may give the cause");
}

/* The API's codes for what it lacks run from 40401. A bare 404 comes from a wrong path or a proxy. */
static bool says_not_found(const Answer *answer)
{
    return answer->status == HTTP_NOT_FOUND &&
           json_integer_value(json_object_get(answer->json, "error_code")) / 100 == HTTP_NOT_FOUND;
}

/* A version that is softly deleted still serves the messages that were written with it. */
static bool look_up(const Client *client, const char *path, Answer *answer, Error **error)
{
    if (!http_call(client->http, path, NULL, answer, error))
        return false;
    if (!says_not_found(answer) || !g_str_has_prefix(path, "/subjects/"))
        return true;
    g_autofree char *deleted = g_strconcat(path, "?deleted=true", NULL);
    g_clear_pointer(&answer->json, json_decref);
    return http_call(client->http, deleted, NULL, answer, error);
}

static const char *type_name(const char *type)
{
    return g_str_equal(type, "PROTOBUF") || g_str_equal(type, "JSON") ? type : "of some extension";
}

/* A schema with all that it refers to. */
typedef struct {
    const Client *client;
    GHashTable *asked; /* the paths */
    GStrvBuilder *texts;
    size_t bytes;
} Gathering;

// NOLINTBEGIN(misc-no-recursion): SCHEMA_REFERENCES_MAX bounds it

static bool gather(Gathering *gathering, const char *path, const char *name, Error **error);

static bool gather_reference(Gathering *gathering, const json_t *reference, Error **error)
{
    const char *subject = schema_member(reference, "subject");
    json_int_t version = json_integer_value(json_object_get(reference, "version"));
    g_autofree char *escaped = g_uri_escape_string(subject ? subject : "", NULL, false);
    g_autofree char *path = g_strdup_printf("/subjects/%s/versions/%" JSON_INTEGER_FORMAT, escaped, version);
    if (!g_hash_table_add(gathering->asked, g_strdup(path)))
        return true;
    if (g_hash_table_size(gathering->asked) > SCHEMA_REFERENCES_MAX)
        return error_raise(error, ERROR_FAILED, "unreadable_schema",
                           "the schema refers to more than {limit} others",
                           fact_number("limit", SCHEMA_REFERENCES_MAX));
    g_autofree char *excerpt = text_excerpt(slice_of_text(subject ? subject : ""));
    g_autofree char *name =
        g_strdup_printf("version %" JSON_INTEGER_FORMAT " of the subject %s", version, excerpt);
    return gather(gathering, path, name, error);
}

static bool gather(Gathering *gathering, const char *path, const char *name, Error **error)
{
    g_auto(Answer) answer = {0};
    if (!look_up(gathering->client, path, &answer, error))
        return false;
    /* A registry that is too old for GUIDs lacks the path, and has given no producer one. */
    if (says_not_found(&answer) || (answer.status == HTTP_NOT_FOUND && strstr(path, "/guids/") != NULL))
        return error_raise(error, ERROR_FAILED, "unknown_schema",
                           "the schema registry does not know {schema}", fact_text("schema", name));
    const char *text = schema_member(answer.json, "schema");
    if (answer.status != HTTP_OK || (text == NULL && !answer.too_large))
        return fail_answer(gathering->client, &answer, error);
    if (text == NULL || (gathering->bytes += strlen(text)) > SCHEMA_SOURCE_BYTES_MAX)
        return error_raise(error, ERROR_FAILED, "unreadable_schema", "{schema} is larger than {limit} bytes",
                           fact_text("schema", name), fact_number("limit", SCHEMA_SOURCE_BYTES_MAX));
    const char *type = schema_member(answer.json, "schemaType");
    if (type != NULL && !g_str_equal(type, "AVRO"))
        return error_raise(error, ERROR_FAILED, "unreadable_schema",
                           "{schema} is of the type {type}, not Avro", fact_text("schema", name),
                           fact_text("type", type_name(type)));
    const json_t *references = json_object_get(answer.json, "references");
    for (size_t i = 0; i < json_array_size(references); i++) {
        if (!gather_reference(gathering, json_array_get(references, i), error))
            return false;
    }
    g_strv_builder_add(gathering->texts, text);
    return true;
}

// NOLINTEND(misc-no-recursion)

static char **fetch(Registry *registry, const SchemaId *id, Error **error)
{
    g_autofree char *text = schema_id_text(id);
    /* The API cannot even be asked about these. */
    if (id->kind == SCHEMA_BY_NUMBER && id->low > INT32_MAX) {
        error_raise(error, ERROR_FAILED, "unknown_schema",
                    "the schema id {schema} is larger than any that a registry gives",
                    fact_text("schema", text));
        return NULL;
    }
    g_autofree char *path =
        g_strconcat("/schemas/", id->kind == SCHEMA_BY_GUID ? "guids/" : "ids/", text, NULL);
    g_autofree char *name = g_strconcat("the schema id ", text, NULL);
    g_autoptr(GHashTable) asked = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GStrvBuilder) texts = g_strv_builder_new();
    Gathering gathering = {(Client *)registry, asked, texts, 0};
    return gather(&gathering, path, name, error) ? g_strv_builder_end(texts) : NULL;
}

static bool refuse_schema(const Client *client, const char *subject, const Answer *answer, Error **error)
{
    g_autofree char *message = refusal_of(client, answer);
    if (answer->status != HTTP_CONFLICT)
        return error_raise(error, ERROR_FAILED, "schema_not_registered",
                           "the schema registry does not take the schema for {subject}: {answer}",
                           fact_text("subject", subject), fact_text("answer", message));
    error_raise(error, ERROR_REFUSED, "subject_incompatible",
                "the schema registry finds the schema incompatible with the subject {subject}: {answer}",
                fact_text("subject", subject), fact_text("answer", message));
    return error_hint(error,
                      "use another topic, or change that subject's compatibility level in the registry");
}

/* It looks first, so that a user who may only read can use what others have registered. */
static bool add(Registry *registry, const char *subject, const char *schema, SchemaId *id, Error **error)
{
    const Client *client = (Client *)registry;
    g_autofree char *escaped = g_uri_escape_string(subject, NULL, false);
    g_autofree char *lookup = g_strconcat("/subjects/", escaped, NULL);
    g_autofree char *versions = g_strconcat(lookup, "/versions", NULL);
    json_auto_t *body = json_pack("{ss}", "schema", schema);
    g_auto(Answer) known = {0}, added = {0};
    if (!http_call(client->http, lookup, body, &known, error) ||
        (known.status != HTTP_OK && !http_call(client->http, versions, body, &added, error)))
        return false;
    const Answer *answer = known.status == HTTP_OK ? &known : &added;
    if (answer->status == HTTP_CONFLICT || answer->status == HTTP_UNPROCESSABLE ||
        answer->status == HTTP_BAD_REQUEST)
        return refuse_schema(client, subject, answer, error);
    const json_t *number = json_object_get(answer->json, "id");
    *id = (SchemaId){SCHEMA_BY_NUMBER, (uint64_t)json_integer_value(number), 0};
    return (answer->status == HTTP_OK && json_is_integer(number) && id->low <= INT32_MAX) ||
           fail_answer(client, answer, error);
}

static void client_free(Registry *registry)
{
    http_free(((Client *)registry)->http);
    g_free(registry);
}

Registry *registry_client_new(const RegistrySettings *settings, Error **error)
{
    Client *client = g_new(Client, 1);
    *client = (Client){.registry = {.fetch = fetch, .add = add, .free = client_free}};
    client->http = http_new(settings, &client->registry.interrupted, error);
    if (client->http != NULL)
        return &client->registry;
    g_free(client);
    return NULL;
}

void registry_settings_clear(RegistrySettings *settings)
{
    g_free(settings->url);
    g_free(settings->user);
    g_free(settings->password);
    g_free(settings->ca);
    g_free(settings->certificate);
    g_free(settings->key);
    g_free(settings->key_password);
}
