#include <inttypes.h>

#include "cli/output.h"
#include "cli/tree.h"
#include "request/replay.h"

static bool replay_luws(Invocation *call, Error **error)
{
    const char *from = invocation_text(call, "from");
    const char *to = invocation_text(call, "to");
    Tid last;
    ReplayOptions options = {.datasource = invocation_argument(call, "DATASOURCE"), .to = to ? &last : NULL};
    if (from == NULL)
        return invocation_misused(call, "--from is required", error);
    if (!tid_parse(from, &options.from, error) || (to != NULL && !tid_parse(to, &last, error)) ||
        !output_options(call, 0, VIEW_IMAGES, &options.view, &options.sink, error))
        return false;
    const Bridge *bridge = invocation_bridge(call, error);
    Replayed replayed;
    if (bridge == NULL || !replay(bridge, &options, &replayed, error))
        return false;
    if (invocation_json(call))
        invocation_print_json(call, json_pack("{ss sI sI}", "datasource", options.datasource, "luws",
                                              (json_int_t)replayed.luws, "rows", (json_int_t)replayed.rows));
    else
        fprintf(output_summary_stream(&options.sink), "Replayed. LUWs: %" PRId64 ", rows: %" PRId64 ".\n",
                replayed.luws, replayed.rows);
    return true;
}

const Command replay_command = {
    .name = "replay",
    .summary = "give retained LUWs of one lane again, and move no pointer",
    .arguments = {{"DATASOURCE", "the datasource whose LUWs to give"}},
    .options =
        {
            {"from", OPTION_TEXT, "TID", NULL, "the first LUW (required)"},
            {"to", OPTION_TEXT, "TID", NULL, "the last LUW; by default the lane's newest"},
            OUTPUT_OPTIONS,
        },
    .example = "deltaq replay sales_item --from 0:40 --to 0:52 --out again.jsonl",
    .run = replay_luws,
};
