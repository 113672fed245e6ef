#include "request/diagnosis_findings.h"

#include <stdarg.h>

#include "base/limits.h"
#include "base/shell.h"

#define NEW_INIT                                                                                             \
    "`deltaq destination delete {destination} --datasource {datasource}`, then `deltaq request "             \
    "{datasource} --destination {destination} --mode init --out {datasource}.jsonl` or with your own sink; " \
    "if LUWs are lost, load a new setup first"
#define INIT_IF_UNBOOKED "only a new init mends a destination that has yet to book it: " NEW_INIT
#define INIT_ONLY "only a new init mends it: " NEW_INIT
#define NEW_SETUP "load a new setup from the source: `deltaq setup begin {application}`"
#define ACCEPT_LOSS                                                                                          \
    "`deltaq lanes accept {application}` lets the lane go on; then only a new init mends a "                 \
    "destination: " NEW_INIT

static const struct {
    const char *code;
    const char *meaning;
    const char *remedy;
} kinds[FINDING_CODES] = {
    [FINDING_LUW_GAP] = {"luw_gap", "LUWs are missing, and no request can get past the gap",
                         INIT_IF_UNBOOKED},
    [FINDING_LUW_REPEATED] = {"luw_repeated",
                              "a number is used twice or runs backwards, so changes could be booked twice",
                              INIT_IF_UNBOOKED},
    [FINDING_LUW_TORN] = {"luw_torn", "an LUW lacks packages, so part of its changes are missing",
                          INIT_IF_UNBOOKED},
    [FINDING_TOTALS_DIFFER] = {"totals_differ", "an LUW holds other rows than were published",
                               INIT_IF_UNBOOKED},
    [FINDING_PACKAGE_DAMAGED] = {"package_damaged", "a message claims to be a package, but cannot be read",
                                 INIT_IF_UNBOOKED},
    [FINDING_READERS_DISAGREE] =
        {"readers_disagree",
         "deltaq reads the package, but Apache Avro's C library fails or reads other values, so plain "
         "consumers may too",
         "report it as a bug of deltaq, with this message; requests still give the package's rows"},
    [FINDING_SCHEMA_UNREADABLE] = {"schema_unreadable",
                                   "Apache Avro's C library refuses a schema that deltaq makes, so "
                                   "producers' and consumers' libraries may too",
                                   "report it as a bug of deltaq, with the datasource's structure"},
    [FINDING_FOREIGN_MESSAGE] =
        {"foreign_message",
         "another producer writes to the topic; requests skip its messages, but plain consumers get them",
         "stop that producer; `deltaq trim {datasource}` removes the message with the LUWs around it"},
    [FINDING_BEYOND_CHECKPOINT] =
        {"packages_beyond_checkpoint",
         "the lane does not know these packages: its journal was lost or set back, or another program "
         "wrote them; publishing more could double postings",
         "restore the state topic; failing that, only a new init under another `name` mends it"},
    [FINDING_CHECKPOINT_BEYOND] = {"checkpoint_beyond_topic",
                                   "the topic was cut short or made again, and published LUWs are lost",
                                   ACCEPT_LOSS},
    [FINDING_TOPIC_REMADE] = {"topic_made_again", "all LUWs of the old topic are lost", ACCEPT_LOSS},
    [FINDING_TOPIC_MISSING] = {"topic_missing", "nothing can be published, and any LUWs that it had are lost",
                               "`deltaq topics --create`, then `deltaq diagnose {datasource}` again"},
    [FINDING_PARTITIONS_DIFFER] = {"partitions_differ",
                                   "a delta topic needs one partition per lane, or the bridge does not start",
                                   "Kafka cannot take partitions away: delete the topic and run `deltaq "
                                   "topics --create`; then " INIT_ONLY},
    [FINDING_UNSAFE_SETTING] = {"unsafe_setting", "Kafka could drop or refuse what the bridge writes",
                                REMEDY_REPAIR},
    [FINDING_POINTER_FOREIGN] = {"pointer_foreign",
                                 "the LUWs that the pointer counts went with the old topic", INIT_ONLY},
    [FINDING_POINTER_BEYOND] = {"pointer_beyond_queue",
                                "the destination may hold changes that the queue no longer has", INIT_ONLY},
    [FINDING_POINTER_TRIMMED] = {"pointer_trimmed", "LUWs after the pointer are deleted, and cannot be given",
                                 INIT_ONLY},
    [FINDING_POINTER_OFF_EDGE] = {"pointer_off_edge",
                                  "its offset does not match its LUW number, so requests from it are refused",
                                  INIT_ONLY},
    [FINDING_POINTER_BEFORE_BARRIER] =
        {"pointer_before_barrier",
         "what the destination has, or would get next, has another meaning than later rows", INIT_ONLY},
    [FINDING_OFFSETS_LOST] = {"offsets_lost",
                              "its consumers start where `auto.offset.reset` says, and so skip or repeat "
                              "LUWs; trimming keeps all after its last pointer",
                              INIT_ONLY},
    [FINDING_LUWS_LOST] =
        {"luws_lost",
         "records were deleted or have expired, or the topic was made again, so no init is possible",
         NEW_SETUP "; or, to do without inits, `deltaq setup delete {application} --force` and `deltaq trim "
                   "{datasource} --force`"},
    [FINDING_SETUP_LOST] = {"setup_lost", "deltas go on, but no init is possible, and nothing is trimmed",
                            "`deltaq topics --create` if the topic is gone; then " NEW_SETUP},
    [FINDING_STATUS_SPLIT] = {"status_split",
                              "the LUWs are not one block each of booked, READ and RECORDED, so it is "
                              "unclear what the destination holds",
                              INIT_ONLY},
    [FINDING_REQUEST_RED] = {"request_red", "the destination gets no delta until the failed one is repeated",
                             "undo what was booked of it, then `deltaq request {datasource} --destination "
                             "{destination} --repeat` with the usual sink"},
    [FINDING_LANE_STOPPED] = {"lane_stopped", "the lane publishes nothing, and its postings wait",
                              "mend the cause, or give up what is lost: `deltaq lanes accept {application}`"},
    [FINDING_POSTINGS_DISCARDED] =
        {"postings_discarded", "later postings start from changes that are in no LUW, so sums are wrong",
         "load a new setup with `deltaq setup begin {application}`, and give each destination a new init"},
    [FINDING_POSTINGS_REJECTED] = {"postings_rejected", "a producer sent what does not fit the configuration",
                                   "`deltaq held list {application}` shows those that are not settled"},
    [FINDING_POSTINGS_HELD] = {"postings_held", "their changes are in no LUW until they flow",
                               "`deltaq held list {application}` shows what each waits for"},
    [FINDING_HELD_BACK] = {"held_back", "trimming keeps all that the destination has not booked",
                           "let it catch up, or give it up: `deltaq destination delete {destination} "
                           "--datasource {datasource}`"},
    [FINDING_NEVER_TRIMMED] = {"never_trimmed", "the delta topic grows without end", NEW_SETUP},
};

static char *remedy_of(const Findings *findings, const Finding *finding)
{
    GString *remedy = g_string_new(finding->remedy ? finding->remedy : kinds[finding->code].remedy);
    g_string_replace(remedy, "{datasource}", findings->datasource, 0);
    g_string_replace(remedy, "{application}", findings->application, 0);
    g_autofree char *destination = shell_word(finding->destination ? finding->destination : "NAME");
    g_string_replace(remedy, "{destination}", destination, 0);
    return g_string_free(remedy, false);
}

void findings_add(Findings *findings, Finding finding, const char *format, ...)
{
    bool is_error = finding.code < FINDING_REQUEST_RED;
    findings->errors_left += is_error && !finding.repaired;
    if (++findings->counts[finding.code] > FINDINGS_OF_A_KIND_MAX) {
        findings->omitted++;
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *fact = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *message = g_utf8_make_valid(fact, -1);
    g_autofree char *remedy = remedy_of(findings, &finding);
    json_array_append_new(findings->listed,
                          json_pack("{ss ss so ss? ss ss ss sb}", "code", kinds[finding.code].code,
                                    "severity", is_error ? "error" : "warning", "lane",
                                    finding.lane == NO_LANE ? json_null() : json_integer(finding.lane),
                                    "destination", finding.destination, "message", message, "meaning",
                                    kinds[finding.code].meaning, "remedy", remedy, "repaired",
                                    finding.repaired));
}
