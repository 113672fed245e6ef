#include "monitor/monitor.h"

#include <stdatomic.h>

#include "base/log.h"
#include "monitor/server.h"

struct Monitor {
    Server *server;
    atomic_bool ready;
    GMutex lock;
    char *disagreement;
};

static HttpStatus write_readiness(void *context, GString *body)
{
    bool ready = ((Monitor *)context)->ready;
    g_string_append(body, ready ? "ready\n" : "not ready: this node is not in the group of nodes\n");
    return ready ? HTTP_OK : HTTP_UNAVAILABLE;
}

static const Route routes[] = {
    {"/healthz", .open = true, .text = "alive\n"},
    {"/readyz", .open = true, .write = write_readiness},
    {0},
};

Monitor *monitor_start(const Config *config, Error **error)
{
    g_autoptr(Monitor) monitor = g_new0(Monitor, 1);
    g_mutex_init(&monitor->lock);
    g_autoptr(Error) failure = NULL;
    if (config->http_host != NULL)
        monitor->server = server_start(config, routes, monitor, &failure);
    if (failure != NULL && failure->kind != ERROR_UNAVAILABLE) {
        error_pass(error, &failure);
        return NULL;
    }
    /* Nodes on one machine may share a configuration, and any one of them shows the whole bridge. */
    if (failure != NULL)
        log_warning("%s; this node goes on without one", failure->message);
    return g_steal_pointer(&monitor);
}

void monitor_free(Monitor *monitor)
{
    g_clear_pointer(&monitor->server, server_free);
    g_mutex_clear(&monitor->lock);
    g_free(monitor->disagreement);
    g_free(monitor);
}

void monitor_set_ready(Monitor *monitor, bool ready)
{
    monitor->ready = ready;
}

void monitor_set_disagreement(Monitor *monitor, const char *text)
{
    g_mutex_lock(&monitor->lock);
    g_free(monitor->disagreement);
    monitor->disagreement = text ? g_utf8_make_valid(text, -1) : NULL;
    g_mutex_unlock(&monitor->lock);
}
