#include "draft/names.h"

#include <string.h>

#include "base/limits.h"

#define IDENTIFIERS "id no nr num number key ref reference uuid guid"
#define CODES "code version sku ean gtin zip postcode phone account type status class category year"
#define INSTANTS "at date time timestamp datetime ts created updated modified"
#define TOTALS "total subtotal sum"
#define MONEY                                                                                                \
    "amount amt price cost net gross tax vat discount fee charge freight revenue balance paid value " TOTALS
#define QUANTITIES "quantity qty count pieces units"
#define SIZES "weight volume"
#define RATES "rate percent percentage pct ratio factor average avg min max limit per"

char *name_for_avro(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_autofree char *ascii = g_str_to_ascii(valid, "C");
    GString *name = g_string_new(NULL);
    bool gap = false;
    for (const char *at = ascii; *at != '\0'; at++) {
        if (g_ascii_isalnum(*at) || (*at == '_' && name->len > 0)) {
            g_string_append(name, gap && name->len > 0 ? "_" : "");
            g_string_append_c(name, *at);
        }
        gap = !g_ascii_isalnum(*at) && *at != '_';
    }
    if (!g_ascii_isalpha(name->str[0]))
        g_string_prepend(name, name->len > 0 ? "field_" : "field");
    return g_string_free(g_string_truncate(name, DRAFT_NAME_CHARS_MAX), FALSE);
}

GHashTable *name_set_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

char *name_unique(const char *text, GHashTable *taken)
{
    g_autofree char *base = name_for_avro(text);
    char *name = g_strdup(base);
    for (int number = 2; !g_hash_table_add(taken, g_ascii_strdown(name, -1)); number++) {
        g_free(name);
        name = g_strdup_printf("%s_%d", base, number);
    }
    return name;
}

static GStrv split(const char *name)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    for (const char *at = name; *at != '\0';) {
        size_t capitals = strspn(at, G_CSET_A_2_Z), small = strspn(at + capitals, G_CSET_a_2_z);
        /* In "VATAmount" the last capital starts the next word. */
        size_t size = capitals > 1 && small > 0 ? capitals - 1 : capitals + small;
        g_autofree char *word = g_ascii_strdown(at, (gssize)size);
        if (size > 0)
            g_strv_builder_add(words, word);
        at += MAX(size, 1);
    }
    return g_strv_builder_end(words);
}

static bool is_listed(const char *word, const char *words)
{
    size_t size = strlen(word);
    for (const char *at = words; *at != '\0'; at += strspn(at, " ")) {
        size_t listed = strcspn(at, " ");
        if ((size == listed || (size == listed + 1 && word[listed] == 's')) && strncmp(word, at, listed) == 0)
            return true;
        at += listed;
    }
    return false;
}

bool name_has(const char *name, const char *words)
{
    g_auto(GStrv) own = split(name);
    for (char **word = own; *word != NULL; word++) {
        if (is_listed(*word, words))
            return true;
    }
    return false;
}

bool name_has_only(const char *name, const char *words)
{
    g_auto(GStrv) own = split(name);
    for (char **word = own; *word != NULL; word++) {
        if (!is_listed(*word, words))
            return false;
    }
    return own[0] != NULL;
}

char *name_of_subject(const char *text)
{
    g_auto(GStrv) parts = g_strsplit(text, ".", -1);
    for (guint i = g_strv_length(parts); i-- > 0;) {
        g_auto(GStrv) words = split(parts[i]);
        g_autoptr(GString) subject = g_string_new(NULL);
        for (char **word = words; *word != NULL; word++) {
            if (!is_listed(*word, "v json jsonl ndjson txt sample example event posting topic raw"))
                g_string_append_printf(subject, " %s", *word);
        }
        if (subject->len > 0)
            return name_for_avro(subject->str);
    }
    return g_strdup("documents");
}

char *name_singular(const char *name)
{
    int size = (int)strlen(name);
    if (size > 4 && g_str_has_suffix(name, "ies"))
        return g_strdup_printf("%.*sy", size - 3, name);
    bool plural = size > 3 && name[size - 1] == 's' && strchr("su", name[size - 2]) == NULL;
    return g_strndup(name, (size_t)(size - plural));
}

bool name_is_identifier(const char *name)
{
    return name_has(name, IDENTIFIERS);
}

bool name_is_code(const char *name)
{
    return name_has(name, IDENTIFIERS " " CODES " " INSTANTS);
}

bool name_is_instant(const char *name)
{
    return name_has(name, INSTANTS) && !name_is_identifier(name);
}

bool name_is_quantity(const char *name)
{
    return name_has(name, QUANTITIES) && !name_is_code(name);
}

bool name_is_money(const char *name)
{
    return name_has(name, MONEY) && !name_has(name, QUANTITIES) && !name_is_code(name);
}

bool name_is_measure(const char *name)
{
    return !name_has(name, "cent minor micro") &&
           (name_is_money(name) || (name_has(name, SIZES " " RATES) && !name_is_code(name)));
}

bool name_is_summable(const char *name)
{
    bool for_one = name_has(name, "price unit") && !name_has(name, TOTALS " units extended");
    return name_has(name, MONEY " " QUANTITIES " " SIZES) && !for_one && !name_has(name, RATES) &&
           !name_is_code(name);
}

bool name_is_figure(const char *name)
{
    return name_is_measure(name) || name_is_summable(name);
}
