/* The checks of what the delta and setup topics retain: less than an init needs, or all for ever. */
#include <inttypes.h>

#include "request/diagnosis_exam.h"
#include "setup/coverage.h"
#include "setup/generation.h"
#include "setup/origin.h"

/* `serve` has had several rounds, and the time for a large refresh. */
#define TRIM_OVERDUE_US (6 * HOUR_US)

static bool check_coverage(Exam *exam, bool *lost, Error **error)
{
    g_autoptr(Error) failure = NULL;
    *lost = !coverage_check(exam->ledger, exam->catalog, exam->queue, &failure);
    if (!*lost)
        return true;
    if (!error_is(failure, CODE_LUWS_LOST) && !error_is(failure, CODE_SETUP_LOST))
        return error_pass(error, &failure);
    FindingCode code = error_is(failure, CODE_LUWS_LOST) ? FINDING_LUWS_LOST : FINDING_SETUP_LOST;
    findings_add(&exam->findings, (Finding){.code = code, .lane = NO_LANE}, "%s", failure->message);
    return true;
}

/* Of the LUWs that an init would need, those that have been older than `keep` for `longer_us`. */
static bool count_old(const Exam *exam, const Setup *setup, int64_t longer_us, int64_t *luws, Error **error)
{
    int64_t before_us = g_get_real_time() - exam->bridge->config->keep_us - longer_us;
    g_autoptr(Pointer) aged = delta_queue_at_time(exam->queue, before_us, error);
    g_autoptr(Pointer) needed = aged ? delta_queue_earliest(exam->queue, error) : NULL;
    if (needed == NULL)
        return false;
    const Pointer *cut = pointers_find(setup->current.cut, exam->queue->datasource->name);
    if (cut != NULL)
        pointer_raise(needed, cut);
    *luws = pointer_luws_between(needed, aged);
    return true;
}

static void report_untrimmed(Exam *exam, int64_t luws, const char *cause, const char *remedy)
{
    findings_add(&exam->findings, (Finding){.code = FINDING_NEVER_TRIMMED, .lane = NO_LANE, .remedy = remedy},
                 "%" PRId64 " of the LUWs that are older than `keep` are never trimmed: %s", luws, cause);
}

/* Trimming gets past the setup's cut only by a refresh. */
static bool check_refresh(Exam *exam, const Setup *setup, Error **error)
{
    int64_t luws;
    if (!count_old(exam, setup, 0, &luws, error))
        return false;
    if (luws == 0)
        return true;
    if (exam->application->update_mode == UPDATE_UNSERIALIZED) {
        report_untrimmed(exam, luws, "with `unserialized` no setup can take their place",
                         "run `deltaq trim {application} --force` regularly, after `deltaq setup delete "
                         "{application} --force` if there is a setup; or choose another update_mode");
        return true;
    }
    g_auto(Origin) origin = {0};
    g_autoptr(Error) failure = NULL;
    if (!origin_find(exam->catalog, exam->application, exam->queue, exam->queue->cut, &origin, &failure)) {
        if (error_is(failure, "state_without_history") || error_is(failure, "luws_unordered")) {
            report_untrimmed(exam, luws, failure->message, NULL);
            return true;
        }
        /* A refresh since the cut was taken has dealt with them. */
        return failure->kind == ERROR_REFUSED || error_pass(error, &failure);
    }
    if (!count_old(exam, setup, TRIM_OVERDUE_US, &luws, error))
        return false;
    if (luws > 0)
        report_untrimmed(exam, luws, "the setup is not refreshed",
                         "`deltaq setup refresh {application}`, which says what is in its way; `serve` does "
                         "that by itself");
    return true;
}

/* An open generation keeps all LUWs after its begin, and all of the setup topics. */
static bool check_trimming(Exam *exam, Error **error)
{
    g_autoptr(Setup) setup = setup_get(exam->catalog, exam->application, error);
    if (setup == NULL)
        return false;
    int64_t open_for_us = g_get_real_time() - setup->open.at_us;
    if (setup->open.number == 0 || open_for_us <= exam->bridge->config->keep_us)
        return check_refresh(exam, setup, error);
    g_autofree char *age = duration_text(open_for_us);
    findings_add(&exam->findings,
                 (Finding){.code = FINDING_NEVER_TRIMMED,
                           .lane = NO_LANE,
                           .remedy = "`deltaq setup finish {application}`, or give it up: `deltaq setup "
                                     "delete {application} --unfinished`"},
                 "a setup was begun %s ago and is unfinished, so no later LUW is ever trimmed", age);
    return true;
}

/* A lost lane has a finding of its own, and its cut means nothing. */
bool exam_check_retention(Exam *exam, Error **error)
{
    if (exam_has_lost_lane(exam))
        return true;
    bool lost;
    if (!check_coverage(exam, &lost, error))
        return false;
    return lost || check_trimming(exam, error);
}
