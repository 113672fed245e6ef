#include "monitor/inspection.h"

#include "base/limits.h"
#include "monitor/held_tally.h"
#include "monitor/members.h"
#include "request/diagnosis.h"

static json_t *diagnosis_of(const Bridge *bridge, const Datasource *datasource, Error **error)
{
    /* The overview has these sooner, and the first quotes the loader. */
    static const char *const known[] = {"request_red", "lane_stopped", "postings_held", NULL};
    json_auto_t *report = diagnose(bridge, &(DiagnosisOptions){datasource->name, .quick = true}, error);
    if (report == NULL)
        return NULL;
    json_t *diagnosis = members_pick(report, "datasource", "application", "consistent", NULL);
    json_t *findings = json_array();
    FOR_EACH (finding, report, "findings") {
        if (!g_strv_contains(known, member_text(finding, "code")))
            json_array_append(findings, finding);
    }
    json_object_set_new(diagnosis, "findings", findings);
    return diagnosis;
}

static bool inspect(json_t *inspection, const Bridge *bridge, const Application *application, Error **error)
{
    json_t *holds = held_tally_read(bridge, application, MONITOR_JOURNAL_BYTES_MAX, error);
    if (holds == NULL)
        return false;
    json_array_append_new(json_object_get(inspection, "holds"), holds);
    for (guint i = 0; i < application->datasources->len; i++) {
        json_t *diagnosis = diagnosis_of(bridge, application->datasources->pdata[i], error);
        if (diagnosis == NULL)
            return false;
        json_array_append_new(json_object_get(inspection, "diagnoses"), diagnosis);
    }
    return true;
}

static json_t *read_inspection(const Bridge *bridge, G_GNUC_UNUSED void **memory, Error **error)
{
    json_auto_t *inspection = json_pack("{s[] s[]}", "holds", "diagnoses");
    for (guint i = 0; i < bridge->config->applications->len; i++) {
        if (!inspect(inspection, bridge, bridge->config->applications->pdata[i], error))
            return NULL;
    }
    return json_incref(inspection);
}

const Subject inspection_subject = {read_inspection, .rest = 10};
