#include "registry/http.h"

#include <curl/curl.h>

#include "base/instant.h"
#include "base/limits.h"
#include "base/secret.h"
#include "codec/schema.h"

#define MEDIA_TYPE "application/vnd.schemaregistry.v1+json"
/* A schema's text grows when it is quoted. */
#define ANSWER_BYTES_MAX (2 * SCHEMA_SOURCE_BYTES_MAX)
/* The libcurl of conda-forge would look in its own prefix, and miss the authorities that a site has added. */
#define SYSTEM_AUTHORITIES "/etc/ssl/certs"

struct Http {
    char *url;
    bool logs_in;
    GMutex lock;
    CURL *model; /* each call works on a copy, so that none waits for another */
    struct curl_slist *headers;
};

/* Takes the user and password out of the URL, so that no message can show them. */
static bool split_url(const char *given, char **url, char **user, char **password, Error **error)
{
    g_autoptr(GUri) uri = g_uri_parse(given, G_URI_FLAGS_HAS_PASSWORD | G_URI_FLAGS_ENCODED_PATH, NULL);
    const char *scheme = uri ? g_uri_get_scheme(uri) : "";
    if ((!g_str_equal(scheme, "http") && !g_str_equal(scheme, "https")) || g_uri_get_host(uri) == NULL ||
        *g_uri_get_host(uri) == '\0' || g_uri_get_query(uri) != NULL || g_uri_get_fragment(uri) != NULL ||
        strpbrk(g_uri_get_path(uri), "@ ,") != NULL || strpbrk(g_uri_get_host(uri), "@ ,") != NULL) {
        error_raise(error, ERROR_USAGE, "invalid_url",
                    "it is not one URL like https://HOST:PORT or http://USER:PASSWORD@HOST/PATH");
        return error_hint(error,
                          "a password with / ? # @ or %% must be percent-encoded, or go under `password`");
    }
    *url = g_uri_to_string_partial(uri, G_URI_HIDE_USERINFO);
    for (char *end = *url + strlen(*url) - 1; *end == '/'; end--)
        *end = '\0';
    *user = g_strdup(g_uri_get_user(uri));
    *password = g_strdup(g_uri_get_password(uri));
    return true;
}

static size_t receive(const char *data, G_GNUC_UNUSED size_t one, size_t size, void *body)
{
    buffer_append(body, slice_of(data, size));
    return ((Buffer *)body)->size <= ANSWER_BYTES_MAX ? size : 0;
}

/* libcurl calls it about once a second, even while nothing moves. */
static int give_up(void *interrupted, G_GNUC_UNUSED curl_off_t to_receive, G_GNUC_UNUSED curl_off_t received,
                   G_GNUC_UNUSED curl_off_t to_send, G_GNUC_UNUSED curl_off_t sent)
{
    return *(const atomic_bool *)interrupted;
}

// NOLINTBEGIN(readability-function-size): libcurl's checks of types expand to hundreds of statements

static void set_tls(CURL *curl, const RegistrySettings *settings)
{
    curl_easy_setopt(curl, CURLOPT_CAINFO, settings->ca);
    curl_easy_setopt(curl, CURLOPT_CAPATH, settings->ca ? NULL : SYSTEM_AUTHORITIES);
    curl_easy_setopt(curl, CURLOPT_SSLCERT, settings->certificate);
    curl_easy_setopt(curl, CURLOPT_SSLKEY, settings->key);
    /* With none, OpenSSL would ask at the terminal. */
    curl_easy_setopt(curl, CURLOPT_KEYPASSWD, settings->key_password ? settings->key_password : "");
}

Http *http_new(const RegistrySettings *settings, const atomic_bool *interrupted, Error **error)
{
    char *url = NULL;
    g_autofree char *user = NULL, *password = NULL;
    if (!split_url(settings->url, &url, &user, &password, error))
        return NULL;
    CURL *curl = curl_easy_init();
    g_assert(curl != NULL);
    Http *http = g_new(Http, 1);
    *http = (Http){.url = url, .logs_in = settings->user || settings->password || user, .model = curl};
    g_mutex_init(&http->lock);
    http->headers = curl_slist_append(NULL, "Accept: " MEDIA_TYPE ", application/json");
    http->headers = curl_slist_append(http->headers, "Content-Type: " MEDIA_TYPE);
    int64_t timeout_us = settings->timeout_us ? settings->timeout_us : REGISTRY_TIMEOUT_SECONDS * SECOND_US;
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, http->headers);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "deltaq");
    curl_easy_setopt(curl, CURLOPT_USERNAME, settings->user ? settings->user : user);
    curl_easy_setopt(curl, CURLOPT_PASSWORD, settings->password ? settings->password : password);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)(timeout_us / MILLISECOND_US));
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, give_up);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, interrupted);
    set_tls(curl, settings);
    return http;
}

void http_free(Http *http)
{
    curl_easy_cleanup(http->model);
    curl_slist_free_all(http->headers);
    g_mutex_clear(&http->lock);
    g_free(http->url);
    g_free(http);
}

const char *http_url(const Http *http)
{
    return http->url;
}

bool http_logs_in(const Http *http)
{
    return http->logs_in;
}

/* libcurl's longer texts count milliseconds, so each attempt would seem to fail in a new way. */
static bool fail_call(const Http *http, CURLcode code, const char *detail, Error **error)
{
    bool timed = code == CURLE_COULDNT_CONNECT || code == CURLE_OPERATION_TIMEDOUT;
    if (code == CURLE_ABORTED_BY_CALLBACK)
        return error_raise(error, ERROR_UNAVAILABLE, "interrupted",
                           "interrupted while waiting for the schema registry");
    g_autofree char *quoted = secret_quote(detail);
    error_raise(error, ERROR_UNAVAILABLE, "registry_away",
                "cannot reach the schema registry at {url}: {reason}", fact_text("url", http->url),
                fact_text("reason", timed || *detail == '\0' ? curl_easy_strerror(code) : quoted));
    if (code == CURLE_PEER_FAILED_VERIFICATION)
        return error_hint(error,
                          "name the authority that signed its certificate under `schema_registry`, as `ca`");
    return error_hint(error, "check that it runs, and that `schema_registry` is right");
}

bool http_call(Http *http, const char *path, const json_t *body, Answer *answer, Error **error)
{
    g_mutex_lock(&http->lock);
    CURL *curl = curl_easy_duphandle(http->model);
    g_mutex_unlock(&http->lock);
    g_assert(curl != NULL);
    g_autofree char *url = g_strconcat(http->url, path, NULL);
    g_autofree char *sent = body ? schema_dump(body) : NULL;
    g_auto(Buffer) received = {0};
    char detail[CURL_ERROR_SIZE] = "";
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &received);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, detail);
    if (sent != NULL)
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, sent);
    CURLcode code = curl_easy_perform(curl);
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &answer->status);
    curl_easy_cleanup(curl);
    answer->too_large = received.size > ANSWER_BYTES_MAX;
    if (code != CURLE_OK)
        return answer->too_large || fail_call(http, code, detail, error);
    answer->json = json_loadb((const char *)received.data, received.size, 0, NULL);
    return true;
}

// NOLINTEND(readability-function-size)

void answer_clear(Answer *answer)
{
    json_decref(answer->json);
}
