#include "config/keys.h"
#include "generated.h"

static void put_key(GString *out, const Key *key)
{
    g_string_append_printf(out, "| `%s` | ", key->name);
    if (key->otherwise != NULL)
        g_string_append_printf(out, "`%s`", key->otherwise);
    else
        g_string_append(out, key->required ? "required" : "none");
    g_string_append_printf(out, " | %s", key->help);
    if (key->read == setting_read_number)
        g_string_append_printf(out, " (%d to %d)", key->low, key->high);
    if (key->choices != NULL) {
        g_autofree char *choices = g_strjoinv("`, `", (char **)key->choices);
        g_string_append_printf(out, " (`%s`)", choices);
    }
    const char *before = "; only for";
    for (unsigned input = 0; input_names[input] != NULL; input++) {
        if (key->inputs & 1U << input) {
            g_string_append_printf(out, "%s `%s`", before, input_names[input]);
            before = " and";
        }
    }
    g_string_append(out, " |\n");
}

static void put_level(GString *out, const char *title, const Key *keys)
{
    g_string_append_printf(out, "\n## %s\n\n| Key | Default | Meaning |\n|---|---|---|\n", title);
    for (const Key *key = keys; key->name != NULL; key++)
        put_key(out, key);
}

static void the_manual_lists_every_key(G_GNUC_UNUSED void **state)
{
    g_autoptr(GString) out = g_string_new(NULL);
    put_level(out, "Keys at the top", config_keys);
    put_level(out, "Keys of an application", application_keys);
    put_level(out, "Keys of a datasource", datasource_keys);
    put_level(out, "Keys of a schema registry", registry_keys);
    put_level(out, "Keys of a database", database_keys);
    put_level(out, "Keys of an extractor", extractor_keys);
    assert_generated("docs/configuration.md", out->str);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_manual_lists_every_key)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
