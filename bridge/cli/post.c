#include <inttypes.h>
#include <stdio.h>

#include "cli/row_file_options.h"
#include "cli/tree.h"
#include "journal/event.h"
#include "source/posting_file.h"
#include "source/row_post.h"

static const char *const contents_names[] = {
    [CONTAINS_FULL] = "full", [CONTAINS_STATES] = "states", [CONTAINS_DIFFERENCES] = "differences", NULL};

static json_t *summary_new(const Application *application, int64_t postings)
{
    return json_pack("{ss ss sI}", "application", application->name, "topic", application->topic, "postings",
                     (json_int_t)postings);
}

static void print_count(const Application *application, int64_t postings)
{
    printf("Posted %" PRId64 " posting%s to %s.\n", postings, postings == 1 ? "" : "s", application->topic);
}

static bool post_postings(Invocation *call, const Application *application, Error **error)
{
    RowFileOptions file = row_file_options(call);
    if (file.format || file.encoding || file.delimiter || file.decimal || file.date_order ||
        invocation_flag(call, "force"))
        return invocation_misused(call, "those options are for a file of rows, which needs --contains",
                                  error);
    g_autoptr(Outbox) outbox = posting_file_read(application, invocation_argument(call, "FILE"), error);
    Kafka *kafka = outbox ? invocation_kafka_for_producer(call, application, error) : NULL;
    if (kafka == NULL || !posting_file_post(invocation_config(call), kafka, application, outbox, error))
        return false;
    if (invocation_json(call))
        invocation_print_json(call, summary_new(application, outbox_count(outbox)));
    else
        print_count(application, outbox_count(outbox));
    return true;
}

static void print_rows_result(Invocation *call, const RowPost *post, const RowPostResult *result)
{
    const Differences *found = &result->differences;
    if (!invocation_json(call)) {
        printf("Read %" PRId64 " row%s of %s", result->rows, result->rows == 1 ? "" : "s",
               post->datasource->name);
        if (post->contents == CONTAINS_FULL)
            printf(": %" PRId64 " new, %" PRId64 " changed, %" PRId64 " unchanged; %" PRId64 " deleted",
                   found->added, found->changed, found->unchanged, found->deleted);
        printf(". ");
        print_count(post->application, result->postings);
        return;
    }
    json_t *summary = summary_new(post->application, result->postings);
    json_object_update_new(summary, json_pack("{ss ss sI}", "datasource", post->datasource->name, "contains",
                                              contents_names[post->contents], "rows", result->rows));
    if (post->contents == CONTAINS_FULL)
        json_object_update_new(summary,
                               json_pack("{sI sI sI sI}", "new", found->added, "changed", found->changed,
                                         "unchanged", found->unchanged, "deleted", found->deleted));
    if (post->contents == CONTAINS_DIFFERENCES)
        json_object_set_new(summary, "booked_before",
                            result->booked_at_us ? instant_json(result->booked_at_us) : json_null());
    invocation_print_json(call, summary);
}

static const Datasource *choose_datasource(const Invocation *call, const Application *application,
                                           Error **error)
{
    const char *name = invocation_text(call, "datasource");
    if (name == NULL && application->datasources->len == 1)
        return application->datasources->pdata[0];
    if (name == NULL) {
        invocation_misused(call, "the application has several datasources, so --contains needs --datasource",
                           error);
        return NULL;
    }
    const Application *owner = NULL;
    const Datasource *datasource = config_datasource(invocation_config(call), name, &owner, error);
    if (datasource == NULL || owner == application)
        return datasource;
    error_raise(error, ERROR_USAGE, "unknown_datasource", "{datasource} is no datasource of {application}",
                fact_text("datasource", name), fact_text("application", application->name));
    error_hint(error, "it belongs to %s", owner->name);
    return NULL;
}

static bool post_rows(Invocation *call, const Application *application, Error **error)
{
    int contents = -1;
    if (!invocation_choice(call, "contains", contents_names, &contents, error))
        return false;
    if (contents < 0)
        return invocation_misused(call, "--datasource needs --contains full, states or differences", error);
    RowPost post = {application,
                    choose_datasource(call, application, error),
                    (FileContents)contents,
                    invocation_argument(call, "FILE"),
                    row_file_options(call),
                    invocation_flag(call, "force")};
    const Bridge *bridge = post.datasource ? invocation_bridge(call, error) : NULL;
    RowPostResult result;
    if (bridge == NULL || !row_post(bridge, &post, &result, error))
        return false;
    print_rows_result(call, &post, &result);
    return true;
}

static bool post(Invocation *call, Error **error)
{
    const Application *application = invocation_application(call, error);
    bool has_rows = invocation_text(call, "contains") != NULL || invocation_text(call, "datasource") != NULL;
    return application != NULL && (has_rows ? post_rows : post_postings)(call, application, error);
}

const Command post_command = {
    .name = "post",
    .summary = "post a file of postings or of rows, whole or not at all",
    .details =
        "The file is checked and copied to $TMPDIR first, then sent in one transaction. In a file of "
        "postings each line is a JSON object with a document, which becomes its Kafka key. For a JSON "
        "application they go as they are, with a warning if the bridge will reject some; for an Avro "
        "application one that does not fit refuses the file. With --contains it is a file of rows, which "
        "is booked once however often the call is killed or repeated.",
    .arguments = {{"APPLICATION", "the application whose topic gets the postings"},
                  {"FILE", "JSON Lines of postings, a file of rows, or - for standard input"}},
    .options =
        {
            {"datasource", OPTION_TEXT, "NAME", NULL, "whose rows the file holds, if there are several"},
            {"contains", OPTION_TEXT, "full|states|differences", NULL,
             "all rows, so that missing ones are deleted; new states of some; or amounts to add"},
            {"force", OPTION_FLAG, NULL, NULL,
             "let a full file delete most rows, or book the same differences again"},
            ROW_FILE_OPTIONS,
        },
    .example = "deltaq post prices prices.csv --datasource price --contains full",
    .run = post,
};
