#include "config/secrets.h"

#include "base/secret.h"
#include "config/expand.h"
#include "model/extractor.h"

/* Its one group is the password. */
#define URL_SECRET_PATTERN "://[^/:@]*:([^/]+)@"

bool secrets_key_holds_one(const char *key)
{
    return g_regex_match_simple("pass(word|phrase)$|secret|key\\.pem|jaas|oauthbearer\\.config|^http_token$",
                                key, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

/* The pattern's one group is the secret. */
static void add_matches(GPtrArray *secrets, const char *pattern, const char *text)
{
    g_autoptr(GRegex) form = g_regex_new(pattern, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(form, text, 0, &match); g_match_info_matches(match); g_match_info_next(match, NULL))
        g_ptr_array_add(secrets, g_strstrip(g_match_info_fetch(match, 1)));
}

/* As they stand in the text. */
static GPtrArray *secrets_in(const char *key, const char *text)
{
    GPtrArray *secrets = g_ptr_array_new_with_free_func(g_free);
    if (key != NULL && secrets_key_holds_one(key))
        g_ptr_array_add(secrets, g_strstrip(g_strdup(text)));
    if (strchr(text, '=') != NULL)
        add_matches(secrets, CONNECTION_SECRET_PATTERN, text);
    if (strchr(text, '@') != NULL)
        add_matches(secrets, URL_SECRET_PATTERN, text);
    return secrets;
}

void secrets_collect_text(const char *key, const char *text)
{
    g_autoptr(GPtrArray) secrets = secrets_in(key, text);
    for (guint i = 0; i < secrets->len; i++) {
        g_autofree char *decoded = g_uri_unescape_string(secrets->pdata[i], NULL);
        secret_add(secrets->pdata[i]);
        if (decoded != NULL)
            secret_add(decoded);
    }
}

/* There, keys are the user's own field names. */
static bool has_no_secrets(const YamlNode *node)
{
    return g_strcmp0(node->key, "datasources") == 0;
}

void secrets_collect(const YamlNode *node)
{
    if (has_no_secrets(node))
        return;
    for (guint i = 0; i < node->children->len; i++)
        secrets_collect(node->children->pdata[i]);
    if (node->kind == NODE_TEXT)
        secrets_collect_text(node->key, node->text);
}

/* The variable may be a whole connection string, stand in the place of a password, or be USER:PASSWORD. */
static bool shares_in_secret(const YamlNode *node, const char *name)
{
    if (g_getenv(name) == NULL)
        return false;
    g_autofree char *value = g_strstrip(g_strdup(g_getenv(name)));
    g_autoptr(GPtrArray) own = secrets_in(NULL, value);
    g_autoptr(GPtrArray) written = secrets_in(node->key, node->written);
    g_autoptr(GPtrArray) expanded = secrets_in(node->key, node->text);
    g_autofree char *reference = g_strdup_printf("\\$\\{%s\\b", name);
    bool shares = own->len > 0;
    for (guint i = 0; i < written->len; i++)
        shares |= g_regex_match_simple(reference, written->pdata[i], G_REGEX_RAW, 0);
    for (guint i = 0; i < expanded->len; i++) {
        g_autofree char *login_end = g_strconcat(":", expanded->pdata[i], NULL);
        shares |= g_str_has_suffix(value, login_end);
    }
    return shares;
}

void secrets_list_variables(const YamlNode *node, GPtrArray *names)
{
    if (has_no_secrets(node))
        return;
    for (guint i = 0; i < node->children->len; i++)
        secrets_list_variables(node->children->pdata[i], names);
    if (node->kind != NODE_TEXT)
        return;
    g_autoptr(GPtrArray) used = g_ptr_array_new_with_free_func(g_free);
    expand_list_variables(node->written, used);
    for (guint i = 0; i < used->len; i++) {
        if (shares_in_secret(node, used->pdata[i]))
            g_ptr_array_add(names, g_strdup(used->pdata[i]));
    }
}
