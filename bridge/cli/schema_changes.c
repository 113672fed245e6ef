#include "cli/schema_changes.h"

#include <stdio.h>

#include "cli/table.h"
#include "journal/agreement.h"
#include "journal/event.h"
#include "request/inits.h"
#include "request/reinit.h"

static void list_differences(const Application *application, const GPtrArray *differences, json_t *list)
{
    for (guint i = 0; i < differences->len; i++) {
        const Difference *difference = differences->pdata[i];
        json_array_append_new(list,
                              json_pack("{ss ss ss? ss sb}", "application", application->name, "datasource",
                                        difference->datasource, "field", difference->field, "change",
                                        difference->text, "compatible", difference->compatible));
    }
}

static json_t *advice_for(const Application *application, const Versions *versions,
                          const GPtrArray *differences)
{
    const char *name = application->name;
    guint stale = versions_find_stale(versions, application);
    if (stale > 0)
        return json_sprintf("%s: this is version %u, and the bridge runs version %u, so nodes and commands "
                            "would go on with that one; `deltaq schema accept %s` goes back on purpose",
                            name, stale, versions->list->len, name);
    if (differences_breach(differences, NULL) != NULL) {
        g_autofree char *way_on = structures_way_on(application);
        return json_sprintf("%s: do not deploy this, since `serve` would refuse it: %s", name, way_on);
    }
    if (versions->list->len == 0)
        return json_sprintf("%s: it has never been served, so any structure will do", name);
    if (differences->len == 0)
        return json_sprintf("%s: no structure changes", name);
    return json_sprintf("%s: deploy it to the nodes and destinations, then to the producers; "
                        "the queue need not be empty",
                        name);
}

static bool check_application(const Bridge *bridge, const Application *application, json_t *report,
                              Error **error)
{
    g_autoptr(Versions) versions = agreement_read_versions(bridge, application, error);
    Queued queued = {0};
    if (versions == NULL ||
        (versions->list->len > 0 && !reinit_count_queued(bridge, application, &queued, error)))
        return false;
    g_autoptr(GPtrArray) differences = versions_compare_with(versions, application);
    if (versions->list->len > 0 && !inits_judge(bridge, application, differences, error))
        return false;
    if (differences_breach(differences, NULL) != NULL)
        json_object_set_new(report, "compatible", json_false());
    if (versions_find_stale(versions, application) > 0)
        json_array_append_new(json_object_get(report, "stale"), json_string(application->name));
    list_differences(application, differences, json_object_get(report, "changes"));
    json_array_append_new(json_object_get(report, "queued"),
                          json_pack("{ss sI sI}", "application", application->name, "staged",
                                    (json_int_t)queued.staged, "unstaged", (json_int_t)queued.unstaged));
    json_array_append_new(json_object_get(report, "advice"), advice_for(application, versions, differences));
    return true;
}

static void add_change(Table *table, const json_t *change)
{
    table_add_members(table, change, "datasource", "field", NULL);
    table_add(table, "%s", json_is_true(json_object_get(change, "compatible")) ? "yes" : "no");
    table_add_members(table, change, "change", NULL);
}

static void print_report(const json_t *report)
{
    const json_t *changes = json_object_get(report, "changes");
    g_autoptr(Table) table = table_new("DATASOURCE", "FIELD", "COMPATIBLE", "CHANGE", NULL);
    for (size_t i = 0; i < json_array_size(changes); i++)
        add_change(table, json_array_get(changes, i));
    if (table_rows(table) > 0) {
        table_print(table, stdout);
        putchar('\n');
    }
    const json_t *queued = json_object_get(report, "queued");
    g_autoptr(Table) queues = table_new("APPLICATION", ">STAGED", ">UNSTAGED", NULL);
    for (size_t i = 0; i < json_array_size(queued); i++)
        table_add_members(queues, json_array_get(queued, i), "application", "staged", "unstaged", NULL);
    table_print(queues, stdout);
    const json_t *advice = json_object_get(report, "advice");
    for (size_t i = 0; i < json_array_size(advice); i++)
        printf("\n%s\n", json_string_value(json_array_get(advice, i)));
}

static bool check(Invocation *call, Error **error)
{
    g_autoptr(GPtrArray) applications = invocation_applications(call, error);
    const Bridge *bridge = applications ? invocation_bridge(call, error) : NULL;
    if (bridge == NULL)
        return false;
    g_autoptr(json_t) report =
        json_pack("{sb s[] s[] s[] s[]}", "compatible", true, "stale", "changes", "queued", "advice");
    for (guint i = 0; i < applications->len; i++) {
        if (!check_application(bridge, applications->pdata[i], report, error))
            return false;
    }
    if (invocation_json(call))
        invocation_print_json(call, json_incref(report));
    else
        print_report(report);
    if (json_array_size(json_object_get(report, "stale")) > 0)
        return error_raise(error, ERROR_REFUSED, "configuration_stale",
                           "the configuration is an earlier version, not a change");
    if (!json_is_true(json_object_get(report, "compatible")))
        return error_raise(error, ERROR_REFUSED, "change_incompatible",
                           "the structure change is not compatible");
    return true;
}

static void print_acceptance(const Application *application, const json_t *summary)
{
    const json_t *datasources = json_object_get(summary, "datasources");
    const json_t *destinations = json_object_get(summary, "destinations");
    if (json_array_size(datasources) == 0 && json_is_true(json_object_get(summary, "went_back"))) {
        printf("%s goes back to the configured version, and its nodes follow.\n", application->name);
        return;
    }
    if (json_array_size(datasources) == 0) {
        printf("There is nothing to accept: %s has no incompatible change.\n", application->name);
        return;
    }
    for (size_t i = 0; i < json_array_size(datasources); i++)
        printf("Accepted the new structure of %s.\n", json_string_value(json_array_get(datasources, i)));
    for (size_t i = 0; i < json_array_size(destinations); i++)
        printf("The destination %s needs a new init of %s.\n",
               event_text(json_array_get(destinations, i), "name"),
               event_text(json_array_get(destinations, i), "datasource"));
    printf("Start the nodes, then load a new setup: `deltaq setup begin %s`.\n", application->name);
}

static bool accept_change(Invocation *call, Error **error)
{
    const Application *application = invocation_application(call, error);
    const Bridge *bridge = application ? invocation_bridge(call, error) : NULL;
    if (bridge == NULL || !invocation_learn_format(call, error))
        return false;
    g_autoptr(json_t) summary = reinit_accept(bridge, application, invocation_flag(call, "force"), error);
    if (summary == NULL)
        return false;
    if (invocation_json(call))
        invocation_print_json(call, json_incref(summary));
    else
        print_acceptance(application, summary);
    return true;
}

/* Only an accepted change is judged by the encoding: the others have passed, whatever it was then. */
static json_t *describe_version(const Application *application, const Versions *versions, guint index)
{
    const Version *version = versions->list->pdata[index];
    bool accepted = version->barriers->len > 0;
    g_autoptr(GPtrArray) differences =
        versions_compare(versions, index, version->datasources, version->settings,
                         accepted ? application->encoding : ENCODING_JSON);
    json_t *changes = json_array();
    list_differences(application, differences, changes);
    return json_pack("{si so sb so}", "version", (int)index + 1, "at", instant_json(version->at_us),
                     "accepted", accepted, "changes", changes);
}

static void print_history(const json_t *list)
{
    g_autoptr(Table) table = table_new(">VERSION", "AT", "DATASOURCE", "FIELD", "COMPATIBLE", "CHANGE", NULL);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *version = json_array_get(list, i);
        const json_t *changes = json_object_get(version, "changes");
        g_autoptr(json_t) none = json_pack("{sn sn sb ss}", "datasource", "field", "compatible", true,
                                           "change", i == 0 ? "the first version" : "only an order changes");
        for (size_t change = 0; change < MAX(json_array_size(changes), 1); change++) {
            table_add_members(table, version, "version", "at", NULL);
            add_change(table, json_array_size(changes) > 0 ? json_array_get(changes, change) : none);
        }
    }
    table_print(table, stdout);
}

static bool history(Invocation *call, Error **error)
{
    const Application *application = invocation_application(call, error);
    const Bridge *bridge = application ? invocation_bridge(call, error) : NULL;
    g_autoptr(Versions) versions = bridge ? agreement_read_versions(bridge, application, error) : NULL;
    if (versions == NULL)
        return false;
    g_autoptr(json_t) list = json_array();
    for (guint i = 0; i < versions->list->len; i++)
        json_array_append_new(list, describe_version(application, versions, i));
    if (invocation_json(call))
        invocation_print_json(call, json_pack("{sO}", "versions", list));
    else
        print_history(list);
    return true;
}

const Command schema_check_command = {
    .name = "check",
    .summary = "say whether the configured structures can be deployed",
    .details =
        "Compares them with the versions in Kafka, and gives each change, what is still queued and what "
        "to do. It changes nothing. The exit code is 3 if a change is not compatible, or if the "
        "configuration is an earlier version.",
    .arguments = {{"[APPLICATION]", "by default all of them"}},
    .example = "deltaq schema check sales",
    .as_written = true,
    .run = check,
};

const Command schema_accept_command = {
    .name = "accept",
    .summary = "accept an incompatible structure change, and with it a new init",
    .details = "Call it with the new configuration, once the queue is empty and the nodes are stopped. Each "
               "datasource with an incompatible change leaves the setup and every destination, so it needs a "
               "new setup and new inits. The other datasources go on as they were. With the configuration of "
               "an earlier version, it goes back to that one.",
    .arguments = {{"APPLICATION", "an application of the configuration"}},
    .options = {{"force", OPTION_FLAG, NULL, NULL,
                 "even if a destination has not booked all LUWs of those datasources"}},
    .example = "deltaq schema accept sales",
    .as_written = true,
    .run = accept_change,
};

const Command schema_history_command = {
    .name = "history",
    .summary = "list the versions of an application's structures",
    .arguments = {{"APPLICATION", "an application of the configuration"}},
    .example = "deltaq schema history sales",
    .as_written = true,
    .run = history,
};
