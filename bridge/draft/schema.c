/* A sketch as an Avro schema. */
#include "draft/sketch.h"

static void put_type(GString *out, const Column *column)
{
    static const char *const types[][2] = {
        [TYPE_STRING] = {"string"},
        [TYPE_BYTES] = {"bytes"},
        [TYPE_BOOLEAN] = {"boolean"},
        [TYPE_LONG] = {"long"},
        [TYPE_DOUBLE] = {"double"},
        [TYPE_DECIMAL] = {"bytes", "decimal"},
        [TYPE_DATE] = {"int", "date"},
        [TYPE_MILLI_TIME] = {"int", "time-millis"},
        [TYPE_TIME] = {"long", "time-micros"},
        [TYPE_MILLI_TIMESTAMP] = {"long", "timestamp-millis"},
        [TYPE_TIMESTAMP] = {"long", "timestamp-micros"},
        [TYPE_NANO_TIMESTAMP] = {"long", "timestamp-nanos"},
    };
    const char *const *type = types[column->type];
    if (type[1] == NULL) {
        g_string_append_printf(out, "\"%s\"", type[0]);
        return;
    }
    g_string_append_printf(out, "{\"type\": \"%s\", \"logicalType\": \"%s%s\"", type[0],
                           column->local ? "local-" : "", type[1]);
    if (column->type == TYPE_DECIMAL)
        g_string_append_printf(out, ", \"precision\": %d, \"scale\": %d", column->decimal.precision,
                               column->decimal.scale);
    g_string_append_c(out, '}');
}

char *sketch_schema(const Sketch *sketch)
{
    GString *out = g_string_new(NULL);
    /* The suffix keeps a sketch named "string" or "long" from being one of Avro's types. */
    g_string_printf(out, "{\"type\": \"record\", \"name\": \"%s_row\", \"fields\": [\n", sketch->name);
    for (guint i = 0; i < sketch->columns->len; i++) {
        const Column *column = sketch->columns->pdata[i];
        bool nullable = !g_ptr_array_find(sketch->key, column, NULL);
        g_string_append_printf(out, "  {\"name\": \"%s\", \"type\": %s", column->name,
                               nullable ? "[\"null\", " : "");
        put_type(out, column);
        g_string_append_printf(out, "%s}%s\n", nullable ? "], \"default\": null" : "",
                               i + 1 < sketch->columns->len ? "," : "");
    }
    return g_string_free(g_string_append(out, "]}\n"), FALSE);
}
