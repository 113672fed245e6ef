#include <stdio.h>

#include "cli/table.h"
#include "cli/tree.h"
#include "journal/event.h"
#include "request/diagnosis.h"

static void print_structures(const json_t *structures)
{
    g_autoptr(Table) table = table_new("STRUCTURE", "CONFIGURED", "FIRST", "LAST", "FIELDS", NULL);
    for (size_t i = 0; i < json_array_size(structures); i++) {
        const json_t *structure = json_array_get(structures, i);
        table_add_members(table, structure, "fingerprint", NULL);
        table_add(table, "%s", json_is_true(json_object_get(structure, "configured")) ? "yes" : "no");
        table_add_members(table, structure, "first_tid", "last_tid", "fields", NULL);
    }
    if (json_array_size(structures) > 0) {
        putchar('\n');
        table_print(table, stdout);
    }
}

static void add_block(Table *table, const char *name, const json_t *lane, const char *status,
                      const char *member)
{
    table_add(table, "%s", name);
    table_add_members(table, lane, "lane", "gettid", "gottid", NULL);
    table_add(table, "%s", status);
    table_add_members(table, json_object_get(lane, member), "luws", "rows", "low", "low_at", "high",
                      "high_at", NULL);
}

static void add_lanes(Table *table, const char *name, const json_t *lanes)
{
    for (size_t i = 0; i < json_array_size(lanes); i++) {
        add_block(table, name, json_array_get(lanes, i), "READ", "read");
        add_block(table, name, json_array_get(lanes, i), "RECORDED", "recorded");
    }
}

static void print_blocks(const json_t *report)
{
    g_autoptr(Table) table = table_new("DESTINATION", ">LANE", "GETTID", "GOTTID", "STATUS", ">LUWS", ">ROWS",
                                       "LOW", "PUBLISHED", "HIGH", "PUBLISHED", NULL);
    const json_t *destinations = json_object_get(report, "destinations");
    if (json_array_size(destinations) == 0)
        add_lanes(table, "-", json_object_get(report, "lanes"));
    for (size_t i = 0; i < json_array_size(destinations); i++) {
        const json_t *destination = json_array_get(destinations, i);
        add_lanes(table, event_text(destination, "name"), json_object_get(destination, "lanes"));
    }
    putchar('\n');
    table_print(table, stdout);
}

/* A message may quote a loader or a forged package, so it must not be able to steer the terminal. */
static void print_line(const char *label, const char *text)
{
    printf("  %-9s", label);
    for (; *text != '\0'; text++)
        putchar(g_ascii_iscntrl(*text) ? ' ' : *text);
    putchar('\n');
}

static void print_finding(const json_t *finding)
{
    bool repaired = json_is_true(json_object_get(finding, "repaired"));
    const json_t *lane = json_object_get(finding, "lane");
    printf("\n%s: %s", repaired ? "repaired" : event_text(finding, "severity"), event_text(finding, "code"));
    if (event_text(finding, "destination") != NULL)
        printf(", destination %s", event_text(finding, "destination"));
    if (json_is_integer(lane))
        printf(", lane %d", (int)json_integer_value(lane));
    putchar('\n');
    print_line("Found:", event_text(finding, "message"));
    if (!repaired) {
        print_line("Meaning:", event_text(finding, "meaning"));
        print_line("Remedy:", event_text(finding, "remedy"));
    }
}

static void print_report(const json_t *report, bool consistent)
{
    printf("Datasource %s of %s, on the topic %s\n", event_text(report, "datasource"),
           event_text(report, "application"), event_text(report, "topic"));
    print_structures(json_object_get(report, "structures"));
    print_blocks(report);
    const json_t *findings = json_object_get(report, "findings");
    for (size_t i = 0; i < json_array_size(findings); i++)
        print_finding(json_array_get(findings, i));
    json_int_t omitted = json_integer_value(json_object_get(report, "findings_omitted"));
    if (omitted > 0)
        printf("\nFurther findings of these kinds: %" JSON_INTEGER_FORMAT ".\n", omitted);
    if (consistent)
        puts("\nThe delta queue is consistent.");
}

static bool run(Invocation *call, Error **error)
{
    DiagnosisOptions options = {invocation_argument(call, "DATASOURCE"), invocation_text(call, "destination"),
                                .repair = invocation_flag(call, "repair")};
    const Bridge *bridge = invocation_bridge(call, error);
    g_autoptr(json_t) report = bridge ? diagnose(bridge, &options, error) : NULL;
    if (report == NULL)
        return false;
    bool consistent = json_is_true(json_object_get(report, "consistent"));
    if (invocation_json(call))
        invocation_print_json(call, g_steal_pointer(&report));
    else
        print_report(report, consistent);
    if (consistent)
        return true;
    error_raise(error, ERROR_INCONSISTENT, "queue_inconsistent",
                "the delta queue of {datasource} is not consistent",
                fact_text("datasource", options.datasource));
    return error_hint(error, "each finding names its remedy");
}

const Command diagnose_command = {
    .name = "diagnose",
    .summary = "check a datasource's delta queue, its pointers and its topics",
    .details =
        "It reads every retained LUW, and needs no running bridge. Each finding says what it means and "
        "what mends it. The exit code is 4 if an error is left; warnings do not count.",
    .arguments = {{"DATASOURCE", "the datasource whose delta queue to check"}},
    .options = {{"destination", OPTION_TEXT, "NAME", NULL, "only this destination's pointers"},
                {"repair", OPTION_FLAG, NULL, NULL, "do the mends that lose nothing"}},
    .example = "deltaq diagnose sales_item --destination warehouse",
    .run = run,
};
