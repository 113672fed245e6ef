#include "monitor/server.h"

#include <errno.h>
#include <microhttpd.h>
#include <netdb.h>
#include <unistd.h>

#include "base/limits.h"
#include "base/log.h"
#include "monitor/access.h"

#define PLAIN_TEXT "text/plain; charset=utf-8"

typedef struct addrinfo Address;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Address, freeaddrinfo)

struct Server {
    const Config *config;
    const Route *routes;
    void *context;
    struct MHD_Daemon *daemon;
};

static enum MHD_Result send_text(struct MHD_Connection *connection, unsigned status, const char *type,
                                 const char *text)
{
    struct MHD_Response *response =
        MHD_create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_MUST_COPY);
    if (response == NULL)
        return MHD_NO;
    MHD_add_response_header(response, "Content-Type", type);
    MHD_add_response_header(response, "Cache-Control", "no-store");
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    MHD_add_response_header(
        response, "Content-Security-Policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'");
    if (status == MHD_HTTP_UNAUTHORIZED)
        MHD_add_response_header(response, "WWW-Authenticate", "Basic realm=\"deltaq\", charset=\"UTF-8\"");
    if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
        MHD_add_response_header(response, "Allow", "GET, HEAD");
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

static const char *header(struct MHD_Connection *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

/* NOLINTBEGIN(readability-non-const-parameter): the library gives the signature */
static enum MHD_Result answer(void *opaque, struct MHD_Connection *connection, const char *path,
                              const char *method, G_GNUC_UNUSED const char *version,
                              G_GNUC_UNUSED const char *upload, G_GNUC_UNUSED size_t *upload_bytes,
                              G_GNUC_UNUSED void **state)
/* NOLINTEND(readability-non-const-parameter) */
{
    const Server *server = opaque;
    const Config *config = server->config;
    const Route *route = server->routes;
    while (route->path != NULL && !g_str_equal(route->path, path))
        route++;
    if (!g_str_equal(method, "GET") && !g_str_equal(method, "HEAD"))
        return send_text(connection, MHD_HTTP_METHOD_NOT_ALLOWED, PLAIN_TEXT, "the monitor only reads\n");
    if (route->path == NULL)
        return send_text(connection, MHD_HTTP_NOT_FOUND, PLAIN_TEXT,
                         "there are /, /metrics, /healthz and /readyz\n");
    if (!route->open && config->http_token != NULL &&
        !access_has_token(header(connection, "Authorization"), config->http_token))
        return send_text(connection, MHD_HTTP_UNAUTHORIZED, PLAIN_TEXT,
                         "give `http_token` as a bearer token, or as the password of any user\n");
    if (!route->open && config->http_token == NULL &&
        !access_names_loopback(header(connection, "Host"), config->http_host))
        return send_text(connection, MHD_HTTP_FORBIDDEN, PLAIN_TEXT,
                         "without `http_token`, the monitor answers only to a name of loopback\n");
    g_autoptr(GString) body = g_string_new(route->text);
    HttpStatus status = route->write ? route->write(server->context, body) : HTTP_OK;
    return send_text(connection, status, route->type ? route->type : PLAIN_TEXT, body->str);
}

/* The socket is our own, because the library does not tell why it cannot listen. */
static int listen_at(const Address *address, Error **error)
{
    int listener = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener >= 0 && setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
        bind(listener, address->ai_addr, address->ai_addrlen) == 0 && listen(listener, SOMAXCONN) == 0)
        return listener;
    error_raise(error, errno == EADDRINUSE ? ERROR_UNAVAILABLE : ERROR_USAGE, "cannot_listen", "{reason}",
                fact_text("reason", g_strerror(errno)));
    error_hint(error, "set `http` to an address of this machine, or to off");
    if (listener >= 0)
        close(listener);
    return -1;
}

static int open_listener(const Config *config, Error **error)
{
    g_autofree char *port = g_strdup_printf("%d", config->http_port);
    g_autoptr(Address) address = NULL;
    int failure = getaddrinfo(config->http_host, port, &(Address){.ai_socktype = SOCK_STREAM}, &address);
    if (failure != 0) {
        error_raise(error, ERROR_USAGE, "unknown_host", "{reason}",
                    fact_text("reason", gai_strerror(failure)));
        error_hint(error, "set `http` to an address of this machine, or to off");
        return -1;
    }
    if (config->http_token == NULL && !access_is_loopback(address->ai_addr)) {
        error_raise(error, ERROR_USAGE, "http_token_needed", "an address beyond loopback needs a token");
        error_hint(error, "add `http_token: ${VARIABLE}`, or set `http` to 127.0.0.1:%s", port);
        return -1;
    }
    return listen_at(address, error);
}

Server *server_start(const Config *config, const Route *routes, void *context, Error **error)
{
    g_autofree char *address = g_strdup_printf(strchr(config->http_host, ':') ? "[%s]:%d" : "%s:%d",
                                               config->http_host, config->http_port);
    g_autofree Server *server = g_new(Server, 1);
    *server = (Server){config, routes, context, NULL};
    int listener = open_listener(config, error);
    if (listener >= 0) {
        server->daemon = MHD_start_daemon(
            MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC, 0, NULL, NULL, answer,
            server, MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_CONNECTION_LIMIT, MONITOR_CONNECTIONS_MAX,
            MHD_OPTION_CONNECTION_TIMEOUT, MONITOR_SILENCE_SECONDS_MAX, MHD_OPTION_END);
        if (server->daemon == NULL)
            error_raise(error, ERROR_FAILED, "monitor_not_started", "its server does not start");
    }
    if (server->daemon == NULL) {
        error_prefix(error, "the monitor cannot listen on %s", address);
        return NULL;
    }
    log_info("the monitor is at http://%s/", address);
    return g_steal_pointer(&server);
}

void server_free(Server *server)
{
    MHD_stop_daemon(server->daemon);
    g_free(server);
}
