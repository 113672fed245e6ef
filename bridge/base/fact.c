#include "base/fact.h"

#include <inttypes.h>

void facts_add(json_t *facts, Fact fact)
{
    if (fact.text == NULL) {
        json_object_set_new(facts, fact.name, json_integer(fact.number));
        return;
    }
    /* Facts quote users' bytes, and end up in JSON and on terminals. */
    g_autofree char *valid = g_utf8_make_valid(fact.text, fact.number);
    json_object_set_new(facts, fact.name, json_string(valid));
}

char *facts_word(const json_t *facts, const char *wording)
{
    GString *text = g_string_new(NULL);
    for (const char *at = wording; *at != '\0'; at++) {
        const char *end = *at == '{' ? strchr(at, '}') : NULL;
        const json_t *fact = end ? json_object_getn(facts, at + 1, (size_t)(end - at - 1)) : NULL;
        if (fact == NULL) {
            g_string_append_c(text, *at);
            continue;
        }
        if (json_is_string(fact))
            g_string_append(text, json_string_value(fact));
        else
            g_string_append_printf(text, "%" PRId64, (int64_t)json_integer_value(fact));
        at = end;
    }
    return g_string_free(text, false);
}

const char *facts_text(const json_t *facts, const char *name)
{
    return json_string_value(json_object_get(facts, name));
}
