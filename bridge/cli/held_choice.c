#include "cli/held_choice.h"

#include "base/calendar.h"

static bool read_since(const char *text, int64_t *since_us)
{
    int64_t ago_us;
    if (!duration_parse(text, &ago_us, NULL))
        return calendar_parse_instant(text, since_us);
    *since_us = g_get_real_time() - ago_us;
    return true;
}

static bool read_number(const char *text, int64_t *number)
{
    return text != NULL && g_ascii_string_to_signed(text, 10, 0, INT64_MAX, number, NULL);
}

static bool read_offsets(const char *text, HeldFilter *filter)
{
    g_auto(GStrv) place = g_strsplit(text, ":", 2);
    if (!read_number(place[0], &filter->partition) || place[1] == NULL)
        return false;
    g_auto(GStrv) range = g_strsplit(place[1], "..", 2);
    return read_number(range[0], &filter->first_offset) &&
           read_number(range[1] ? range[1] : range[0], &filter->last_offset) &&
           filter->first_offset <= filter->last_offset;
}

bool held_choice(const Invocation *call, bool required, HeldFilter *filter, Error **error)
{
    const char *since = invocation_text(call, "since");
    const char *offsets = invocation_text(call, "offsets");
    *filter = (HeldFilter){g_strdup(invocation_text(call, "document")),
                           g_strdup(invocation_text(call, "reason")), .partition = -1};
    bool narrowed = filter->document || filter->reason || since || offsets;
    if (narrowed ? invocation_flag(call, "all") : required && !invocation_flag(call, "all"))
        return invocation_misused(
            call, "choose with --document, --reason, --since or --offsets; or else give --all", error);
    if (filter->reason != NULL && filter->reason[0] == '\0')
        return invocation_misused(call, "--reason may not be empty", error);
    if (since != NULL && !read_since(since, &filter->since_us))
        return invocation_misused(
            call, "--since takes a time such as 2026-03-01T10:00:00Z, or a duration such as 2h", error);
    if (offsets != NULL && !read_offsets(offsets, filter))
        return invocation_misused(call, "--offsets takes a partition and offsets, such as 0:17 or 0:17..20",
                                  error);
    return true;
}
