#include "journal/stop_losses.h"

#define LOSSES "losses"

static json_t *loss_json(const Error *loss)
{
    return json_pack("{ss so}", "code", loss->code, "facts", json_deep_copy(loss->facts));
}

void stop_losses_add(Error **problem, const Error *loss)
{
    if (*problem == NULL) {
        *problem = error_copy(loss);
    } else {
        g_autofree char *earlier = (*problem)->message;
        (*problem)->message = g_strconcat(earlier, "; ", loss->message, NULL);
    }
    json_t *facts = (*problem)->facts;
    if (!stop_losses_exist(facts))
        json_object_set_new(facts, LOSSES, json_array());
    json_array_append_new(json_object_get(facts, LOSSES), loss_json(loss));
    if (stop_losses_need_force(loss->facts) && !stop_losses_need_force(facts)) {
        facts_add(facts, fact_number(FACT_NEEDS_FORCE, 1));
        error_hint(problem, "%s", loss->hint);
    }
}

bool stop_losses_have(const json_t *facts, const Error *loss)
{
    json_auto_t *wanted = loss_json(loss);
    const json_t *losses = json_object_get(facts, LOSSES);
    for (size_t i = 0; i < json_array_size(losses); i++) {
        if (json_equal(json_array_get(losses, i), wanted))
            return true;
    }
    return false;
}

bool stop_losses_exist(const json_t *facts)
{
    return json_array_size(json_object_get(facts, LOSSES)) > 0;
}

bool stop_losses_need_force(const json_t *facts)
{
    return json_object_get(facts, FACT_NEEDS_FORCE) != NULL;
}
