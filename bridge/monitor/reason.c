#include "monitor/reason.h"

#include "base/limits.h"

/* The first that occurs in the reason counts. */
static const struct {
    const char *sign;
    const char *shown; /* NULL for the sign itself */
} causes[] = {
    {"invalid JSON", "is not valid JSON"},
    {"expected ", "has the wrong type"},
    {"is an unknown field", "has an unknown field"},
    {"is missing", NULL},
    {"is given twice", NULL},
    {"is null, but the field is not nullable", NULL},
    {"decimal places", "has too many decimal places"},
    {"digits before the decimal point", "has too many digits"},
    {"is out of range", NULL},
    {"is not an integer", NULL},
    {"is not a decimal", NULL},
    {"is not a number", NULL},
    {"is not true or false", NULL},
    {"is not a symbol of the enum", NULL},
    {"is not a UUID", NULL},
    {"is not base64", NULL},
    {"is not a valid ", "is not a valid date, time or duration"},
    {"has finer digits", "has finer digits than its type holds"},
    {"has an offset", "has an offset, which its type cannot hold"},
    {"cannot be negated", NULL},
    {"has the same key", "has two rows with the same key"},
    {"has neither a before nor an after image", NULL},
    {"is a tombstone", NULL},
    {"has no key", "has no Kafka key"},
    {"not valid UTF-8", "is not valid UTF-8"},
    {"unknown framing", "is not in the configured encoding"},
    {"unknown schema", "has an unknown schema"},
    {"cannot be read", "has a schema that cannot be read"},
    {"is cut short or malformed", NULL},
    {" bytes, more than ", "is too large"},
    {"rows take more than", "is too large"},
    {VALUE_LACKING, "lacks a value that Debezium left out, and has no stored image"},
    {"the table was truncated", "is a truncate whose place among the rows is unknown"},
};

static const char *const by_state[] = {
    [HOLD_REJECTED] = "does not fit the configuration",
    [HOLD_UNCONFIRMED] = "waits for its confirmation",
    [HOLD_OVERDUE] = "was not confirmed in time",
    [HOLD_FAILED] = "has a confirmation that says it failed",
    [HOLD_UNDERIVED] = "has rows that cannot be worked out",
    [HOLD_TRANSACTION] = "waits for the rest of its source transaction",
    [HOLD_BEHIND] = "waits behind an earlier posting of its document",
};

static const char *cause_of(HoldState state, const char *reason)
{
    for (size_t i = 0; (state == HOLD_REJECTED || state == HOLD_UNDERIVED) && i < G_N_ELEMENTS(causes); i++) {
        if (strstr(reason, causes[i].sign) != NULL)
            return causes[i].shown ? causes[i].shown : causes[i].sign;
    }
    return by_state[state];
}

static bool is_field(const Application *application, const char *name)
{
    bool found = g_strv_contains((const char *[]){"document", "id", "posted_at", "changes", NULL}, name);
    for (guint i = 0; !found && i < application->datasources->len; i++) {
        const Datasource *datasource = application->datasources->pdata[i];
        found = g_str_equal(datasource->name, name) || structure_find(datasource->structure, name) >= 0;
    }
    return found;
}

/* A reason starts with its place, as in "changes.items[0].after.price: ". This is the last known name there.
 */
static char *field_of(const Application *application, const char *reason)
{
    g_auto(GStrv) parts = g_strsplit(reason, ": ", NESTING_MAX);
    g_autofree char *field = NULL;
    for (char **part = parts; part[0] != NULL && part[1] != NULL && !strpbrk(*part, " \""); part++) {
        g_auto(GStrv) names = g_strsplit_set(*part, "./[]", NESTING_MAX);
        for (char **name = names; *name != NULL; name++) {
            if (is_field(application, *name)) {
                g_free(field);
                field = g_strdup(*name);
            }
        }
    }
    return g_steal_pointer(&field);
}

char *reason_without_values(const Application *application, HoldState state, Slice reason)
{
    g_autofree char *text = g_strndup(reason.data ? (const char *)reason.data : "", reason.size);
    g_autofree char *field = field_of(application, text);
    return field ? g_strdup_printf("%s: %s", field, cause_of(state, text)) : g_strdup(cause_of(state, text));
}
