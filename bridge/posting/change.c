#include "posting/change.h"

const char *side_name(Side side)
{
    return side == SIDE_BEFORE ? "before" : "after";
}

/* Unlike error_prefix, this puts nothing between the path and the message. */
G_GNUC_PRINTF(2, 3) static bool blame(Error **error, const char *format, ...)
{
    if (error == NULL)
        return false;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *path = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *cause = (*error)->message;
    (*error)->message = g_strconcat("changes.", path, cause, NULL);
    return false;
}

bool changes_blame_member(Error **error)
{
    return blame(error, "%s", "");
}

static void add_place(const Change *change, Error **error)
{
    error_add_fact(error, fact_text("datasource", change->datasource->name));
    error_add_fact(error, fact_number("index", change->index));
}

bool change_blame(const Change *change, Error **error)
{
    add_place(change, error);
    return blame(error, "%s[%u]: ", change->datasource->name, change->index);
}

bool change_blame_member(const Change *change, Error **error)
{
    add_place(change, error);
    return blame(error, "%s[%u].", change->datasource->name, change->index);
}

bool change_blame_field(const Change *change, Side side, Error **error)
{
    add_place(change, error);
    error_add_fact(error, fact_text("side", side_name(side)));
    return blame(error, "%s[%u].%s.", change->datasource->name, change->index, side_name(side));
}

Slice *image_new(const Application *application)
{
    size_t most = 0;
    for (size_t slot = 0; slot < application->datasources->len; slot++)
        most = MAX(most, structure_field_count(datasource_at(application, slot)->structure));
    return g_new0(Slice, most);
}
