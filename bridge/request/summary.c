#include "request/summary.h"

#include "journal/event.h"
#include "luw/package.h"

json_t *summary_of_texts(const GPtrArray *texts)
{
    json_t *array = json_array();
    for (guint i = 0; i < texts->len; i++)
        json_array_append_new(array, json_string(texts->pdata[i]));
    return array;
}

json_t *summary_of_edge(int32_t lane, Edge edge)
{
    return edge.tid < 0 ? json_null() : json_sprintf(TID_FORMAT, lane, edge.tid);
}

static json_t *ranges_json(const Request *request)
{
    json_t *ranges = json_array();
    for (guint i = 0; i < request->to->len; i++) {
        const Pointer *to = request->to->pdata[i];
        for (int32_t lane = 0; lane < (int32_t)to->edges->len; lane++) {
            Edge first = pointer_edge(request->from->pdata[i], lane), last = pointer_edge(to, lane);
            if (last.luw > first.luw) {
                json_array_append_new(ranges,
                                      json_pack("{ss si sI sI so so}", "datasource", to->datasource, "lane",
                                                lane, "first_luw", (json_int_t)first.luw + 1, "last_luw",
                                                (json_int_t)last.luw, "gettid", summary_of_edge(lane, first),
                                                "gottid", summary_of_edge(lane, last)));
            }
        }
    }
    return ranges;
}

json_t *summary_of_request(const Config *config, const Request *request)
{
    g_autofree char *pointer = pointers_text(config->name, request->to);
    return json_pack("{ss ss ss ss ss sI sI ss ss? so so so sI ss?}", "id", request->id, "destination",
                     request->destination, "target", request->target, "mode",
                     request_mode_name(request->mode), "status", request_status_name(request->status), "rows",
                     (json_int_t)request->rows, "luws", (json_int_t)request->luws, "pointer", pointer,
                     "repeats", request->repeats, "selection", summary_of_texts(request->conditions),
                     "ranges", ranges_json(request), "started_at", instant_json(request->started_at_us),
                     "duration_ms",
                     (json_int_t)((request->ended_at_us - request->started_at_us) / MILLISECOND_US), "error",
                     request->error);
}

static json_t *tids_json(const Pointer *pointer)
{
    json_t *tids = json_array();
    for (int32_t lane = 0; lane < (int32_t)pointer->edges->len; lane++)
        json_array_append_new(tids, summary_of_edge(lane, pointer_edge(pointer, lane)));
    return tids;
}

json_t *summary_of_subscription(const Destination *destination, const Subscription *subscription,
                                const Pointer *cut)
{
    bool requests = destination->group == NULL;
    return json_pack("{ss ss ss? ss? ss? so so sI so}", "name", destination->name, "datasource",
                     subscription->gottid->datasource, "group", destination->group, "request",
                     requests ? subscription->request : NULL, "status",
                     requests ? request_status_name(subscription->status) : NULL, "gettid",
                     tids_json(subscription->gettid), "gottid", tids_json(subscription->gottid), "read",
                     (json_int_t)pointer_luws_between(subscription->gettid, subscription->gottid), "recorded",
                     cut ? json_integer(pointer_luws_between(subscription->gottid, cut)) : json_null());
}
