#include "drafted.h"

Drafted *drafted_verbatim(const char *lines, const char *document)
{
    static const DraftProperty brokers = {"bootstrap.servers", "127.0.0.1:1", NULL};
    Drafted *result = g_new(Drafted, 1);
    *result = (Drafted){.options = {.name = "shop",
                                    .origin = "orders",
                                    .topic = "orders",
                                    .document = document,
                                    .kafka = &brokers,
                                    .kafka_count = 1},
                        .samples = samples_new(G_MAXUINT, 1, NULL)};
    g_auto(GStrv) each = g_strsplit(lines, "\n", -1);
    for (char **line = each; *line != NULL && **line != '\0'; line++) {
        const char *tab = strchr(*line, '\t');
        Slice key = tab ? slice_of(*line, (size_t)(tab - *line)) : (Slice){0};
        samples_add(result->samples, "here",
                    &(Message){.key = key, .value = slice_of_text(tab ? tab + 1 : *line)}, NULL);
    }
    result->draft = draft_new(result->samples, &result->options, &result->error);
    if (result->draft != NULL) {
        result->yaml = draft_configuration(result->draft);
        result->trial = draft_try(result->draft, &result->error);
    }
    return result;
}

Drafted *drafted_with(const char *lines, const char *document)
{
    g_autofree char *json = g_strdelimit(g_strdup(lines), "'", '"');
    return drafted_verbatim(json, document);
}

Drafted *drafted(const char *lines)
{
    Drafted *result = drafted_with(lines, NULL);
    assert_all_fit(result);
    return result;
}

void drafted_free(Drafted *result)
{
    g_clear_pointer(&result->trial, draft_trial_free);
    g_clear_pointer(&result->draft, draft_free);
    samples_free(result->samples);
    error_free(result->error);
    g_free(result->yaml);
    g_free(result);
}

void assert_all_fit(const Drafted *result)
{
    if (result->trial == NULL)
        assert_no_error(result->error);
    else if (result->trial->fitting != result->samples->list->len)
        fail_msg("%s", (const char *)result->trial->misfits->pdata[0]);
}

void assert_type(const Drafted *result, guint sketch, const char *field, const char *type)
{
    g_autofree char *schema = g_strdelimit(sketch_schema(result->draft->sketches->pdata[sketch]), "\"", '\'');
    g_autofree char *plain = g_strdup_printf("{'name': '%s', 'type': %s}", field, type);
    g_autofree char *nullable =
        g_strdup_printf("{'name': '%s', 'type': ['null', %s], 'default': null}", field, type);
    if (strstr(schema, plain) == NULL)
        assert_contains(schema, nullable);
}
