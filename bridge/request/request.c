#include "request/request.h"

#include "request/errand.h"

static bool carry_out(Errand *errand, Error **error)
{
    const SinkOptions *sink = &errand->options->sink;
    if (errand->options->mode == REQUEST_INIT_NO_DATA) {
        errand->request->status = STATUS_GREEN;
        return errand_record(errand, error);
    }
    if (sink->topic == NULL)
        return deliver_spooled(errand, error);
    for (guint i = 0; i < errand->feeds->len; i++) {
        if (!feed_prepare_topic(errand->feeds->pdata[i], sink, error))
            return false;
    }
    return request_folds(errand->request) ? deliver_state_to_topic(errand, error)
                                          : deliver_deltas_to_topic(errand, error);
}

bool request_make(const Bridge *bridge, const RequestOptions *options, Request **request, Error **error)
{
    g_auto(Errand) errand = errand_of(bridge, options);
    bool done = errand_plan(&errand, error) && carry_out(&errand, error);
    *request = errand.recorded ? g_steal_pointer(&errand.request) : NULL;
    return done;
}
