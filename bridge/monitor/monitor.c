#include "monitor/monitor.h"

#include <stdatomic.h>
#include <unistd.h>

#include "base/log.h"
#include "base/secret.h"
#include "journal/event.h"
#include "monitor/inspection.h"
#include "monitor/metrics.h"
#include "monitor/overview.h"
#include "monitor/problems.h"
#include "monitor/server.h"

/* Well within Prometheus's default timeout. After this, the answer has what was read before. */
#define PATIENCE_US (3 * SECOND_US)
#define OVERVIEW_FRESH_US SECOND_US
/* Somebody who looks at the page wants to see a mend take effect, while scrapes go on for ever. */
#define INSPECTION_FRESH_ON_PAGE_US (15 * SECOND_US)
#define INSPECTION_FRESH_IN_METRICS_US (5 * MINUTE_US)

extern const char page_html[], page_css[], page_js[], page_svg[];

struct Monitor {
    const Config *config;
    Gatherer *overview;
    Gatherer *inspection;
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

/* The failure may be in a broker's words. */
static json_t *take_reading(Gatherer *gatherer, int64_t deadline_us)
{
    json_t *reading = gatherer_take(gatherer, deadline_us);
    g_autofree char *failure = secret_hide(event_text(reading, "failure"));
    if (failure != NULL)
        json_object_set_new(reading, "failure", json_string(failure));
    return reading;
}

/* All that the page and the metrics are made from. */
static json_t *status_of(Monitor *monitor, int64_t inspection_fresh_us)
{
    int64_t deadline_us = g_get_monotonic_time() + PATIENCE_US;
    gatherer_ask(monitor->overview, OVERVIEW_FRESH_US);
    gatherer_ask(monitor->inspection, inspection_fresh_us);
    json_t *overview = take_reading(monitor->overview, deadline_us);
    json_t *inspection = take_reading(monitor->inspection, deadline_us);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&monitor->lock);
    return json_pack("{ss ss so sb ss? so so so}", "bridge", monitor->config->name, "version", DELTAQ_VERSION,
                     "node", json_sprintf("%s:%d", g_get_host_name(), getpid()), "ready",
                     (bool)monitor->ready, "disagreement", monitor->disagreement, "now",
                     instant_json(g_get_real_time()), "overview", overview, "inspection", inspection);
}

static HttpStatus write_status(void *context, GString *body)
{
    json_auto_t *status = status_of(context, INSPECTION_FRESH_ON_PAGE_US);
    json_object_set_new(status, "problems", problems_of(status, g_get_real_time()));
    g_autofree char *text = json_dumps(status, JSON_COMPACT);
    g_string_append(body, text);
    return HTTP_OK;
}

static HttpStatus write_metrics(void *context, GString *body)
{
    json_auto_t *status = status_of(context, INSPECTION_FRESH_IN_METRICS_US);
    metrics_write(status, body);
    return HTTP_OK;
}

static const Route routes[] = {
    {"/", "text/html; charset=utf-8", .text = page_html},
    {"/page.css", "text/css; charset=utf-8", .text = page_css},
    {"/page.js", "text/javascript; charset=utf-8", .text = page_js},
    {"/page.svg", "image/svg+xml", .text = page_svg},
    {"/status.json", "application/json", .write = write_status},
    {"/metrics", "text/plain; version=0.0.4; charset=utf-8", .write = write_metrics},
    {"/healthz", .open = true, .text = "alive\n"},
    {"/readyz", .open = true, .write = write_readiness},
    {0},
};

Monitor *monitor_start(const Config *config, Error **error)
{
    g_autoptr(Monitor) monitor = g_new0(Monitor, 1);
    g_mutex_init(&monitor->lock);
    monitor->config = config;
    monitor->overview = gatherer_start(config, overview_subject);
    monitor->inspection = gatherer_start(config, inspection_subject);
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
    gatherer_interrupt(monitor->overview);
    gatherer_interrupt(monitor->inspection);
    g_clear_pointer(&monitor->server, server_free);
    gatherer_free(monitor->overview);
    gatherer_free(monitor->inspection);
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
    g_autofree char *hidden = secret_hide(text);
    g_mutex_lock(&monitor->lock);
    g_free(monitor->disagreement);
    monitor->disagreement = hidden ? g_utf8_make_valid(hidden, -1) : NULL;
    g_mutex_unlock(&monitor->lock);
}
