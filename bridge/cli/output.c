#include "cli/output.h"

static Format format_of_path(const char *path)
{
    const char *dot = path ? strrchr(path, '.') : NULL;
    for (size_t i = 0; dot != NULL && i <= FORMAT_AVRO; i++) {
        if (g_ascii_strcasecmp(dot + 1, format_names[i]) == 0)
            return (Format)i;
    }
    return FORMAT_JSONL;
}

static bool is_stdout(const SinkOptions *sink)
{
    return g_strcmp0(sink->out, "-") == 0 || g_strcmp0(sink->out, "/dev/stdout") == 0;
}

static const char *misfit(const Invocation *call, guint datasources, const ViewOptions *view,
                          const SinkOptions *sink)
{
    const char *named = sink->out ? sink->out : sink->exec ? sink->exec : sink->topic;
    if (named == NULL || (sink->out != NULL) + (sink->exec != NULL) + (sink->topic != NULL) > 1)
        return "give exactly one of --out, --exec and --topic";

    if (named[strspn(named, " \t\n")] == '\0')
        return "--out, --exec and --topic may not be empty";
    if (is_stdout(sink) && (sink->folder || invocation_json(call)))
        return "standard output can take neither a whole application nor the summary of --json beside the "
               "rows";
    if (sink->topic != NULL && datasources > 1 && strstr(sink->topic, DATASOURCE_PLACEHOLDER) == NULL)
        return "each datasource needs its own topic: put " DATASOURCE_PLACEHOLDER " in --topic";
    if (sink->format == FORMAT_AVRO_CONFLUENT && sink->topic == NULL)
        return "--format avro-confluent goes with --topic only; a file in --format avro carries its schema";
    if (sink->spreadsheet && sink->format != FORMAT_CSV)
        return "--spreadsheet goes with CSV only";
    return view->by != NULL && view->kind != VIEW_NET ? "--by goes with --as net only" : NULL;
}

bool output_options(const Invocation *call, guint datasources, ViewKind otherwise, ViewOptions *view,
                    SinkOptions *sink, Error **error)
{
    int format = (int)format_of_path(invocation_text(call, "out")), kind = (int)otherwise;
    if (!invocation_choice(call, "format", format_names, &format, error) ||
        !invocation_choice(call, "as", view_names, &kind, error))
        return false;
    if (otherwise == VIEW_NET && kind != VIEW_NET)
        return invocation_misused(call, "an opening balance is always --as net", error);
    *view = (ViewOptions){(ViewKind)kind, invocation_text(call, "by")};
    *sink = (SinkOptions){
        .out = invocation_text(call, "out"),
        .exec = invocation_text(call, "exec"),
        .topic = invocation_text(call, "topic"),
        .format = (Format)format,
        .spreadsheet = invocation_flag(call, "spreadsheet"),
        .folder = datasources > 0,
        .keep_stdout = invocation_json(call),
        .secret_variables = invocation_config(call)->secret_variables,
    };
    const char *problem = misfit(call, datasources, view, sink);
    if (is_stdout(sink))
        sink->out = "-";
    return problem == NULL || invocation_misused(call, problem, error);
}

FILE *output_summary_stream(const SinkOptions *sink)
{
    return is_stdout(sink) ? stderr : stdout;
}
