#include <inttypes.h>
#include <stdio.h>

#include "cli/tree.h"
#include "source/posting_file.h"

static void print_summary(Invocation *call, const Application *application, int64_t postings)
{
    if (invocation_json(call))
        invocation_print_json(call, json_pack("{s:s, s:s, s:I}", "application", application->name, "topic",
                                              application->topic, "postings", (json_int_t)postings));
    else
        printf("Posted %" PRId64 " posting%s to %s.\n", postings, postings == 1 ? "" : "s",
               application->topic);
}

static bool post(Invocation *call, Error **error)
{
    const Config *config = invocation_config(call);
    const Application *application =
        config_application(config, invocation_argument(call, "APPLICATION"), error);
    if (application == NULL)
        return false;
    g_autoptr(Outbox) outbox = posting_file_read(application, invocation_argument(call, "FILE"), error);
    if (outbox == NULL)
        return false;
    Kafka *kafka = invocation_kafka(call, error);
    if (kafka == NULL || !outbox_post(outbox, kafka, config->name, application, error))
        return false;
    print_summary(call, application, outbox_count(outbox));
    return true;
}

const Command post_command = {
    .name = "post",
    .summary = "post a file of postings, whole or not at all",
    .details =
        "Each line must be a JSON object with a document, which becomes its Kafka key. All lines are "
        "checked and copied to $TMPDIR first, then sent in one transaction. For a JSON application they "
        "go as they are, with a warning if the bridge will reject some. For an Avro application they are "
        "converted, and one that does not fit refuses the file.",
    .arguments = {{"APPLICATION", "the application whose topic gets the postings"},
                  {"FILE", "JSON Lines, or - for standard input"}},
    .example = "deltaq post sales orders.jsonl",
    .run = post,
};
