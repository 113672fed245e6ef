#include "journal/topic_plan.h"

#include "unit.h"

static GHashTable *settings_of(const char *text)
{
    GHashTable *settings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_auto(GStrv) words = g_strsplit_set(text, "= ", -1);
    for (char **word = words; *word != NULL; word += 2)
        g_hash_table_insert(settings, g_strdup(word[0]), g_strdup(word[1]));
    return settings;
}

static guint count_unsafe(const char *planned, const char *found)
{
    g_autoptr(GHashTable) plan = settings_of(planned);
    g_autoptr(GHashTable) settings = settings_of(found);
    g_autoptr(GPtrArray) unsafe = topic_unsafe_settings(&(PlannedTopic){.settings = plan}, settings);
    return unsafe->len;
}

/* Apache Kafka does not take -1 for it, so no test on a broker can show this. */
static void deletions_that_are_kept_for_ever_are_safe(G_GNUC_UNUSED void **state)
{
    const char *journal = "cleanup.policy=compact delete.retention.ms=86400000";
    assert_int_equal(count_unsafe(journal, "cleanup.policy=compact delete.retention.ms=-1"), 0);
    assert_int_equal(count_unsafe(journal, "cleanup.policy=compact delete.retention.ms=86399999"), 1);
}

static void a_retention_that_never_comes_is_safe(G_GNUC_UNUSED void **state)
{
    const char *delta = "cleanup.policy=delete retention.ms=-1 retention.bytes=-1";
    assert_int_equal(count_unsafe(delta, "retention.ms=9223372036854775807 retention.bytes=-1"), 0);
    assert_int_equal(count_unsafe(delta, "retention.ms=31536000000 retention.bytes=1099511627776"), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(deletions_that_are_kept_for_ever_are_safe),
        cmocka_unit_test(a_retention_that_never_comes_is_safe),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
