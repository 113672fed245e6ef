#include "config/secrets.h"

#include "base/secret.h"
#include "model/extractor.h"

bool secrets_key_holds_one(const char *key)
{
    return g_regex_match_simple("pass(word|phrase)$|secret|key\\.pem|jaas|oauthbearer\\.config|^http_token$",
                                key, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

static void add_stripped(const char *text)
{
    g_autofree char *secret = g_strstrip(g_strdup(text));
    secret_add(secret);
}

/* The pattern's one group is the secret. */
static void add_matches(const char *pattern, const char *text)
{
    g_autoptr(GRegex) form = g_regex_new(pattern, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(form, text, 0, &match); g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_autofree char *secret = g_match_info_fetch(match, 1);
        g_autofree char *decoded = g_uri_unescape_string(secret, NULL);
        add_stripped(secret);
        add_stripped(decoded ? decoded : "");
    }
}

void secrets_collect(const YamlNode *node)
{
    /* There, keys are the user's own field names. */
    if (g_strcmp0(node->key, "datasources") == 0)
        return;
    for (guint i = 0; i < node->children->len; i++)
        secrets_collect(node->children->pdata[i]);
    if (node->kind != NODE_TEXT)
        return;
    if (node->key != NULL && secrets_key_holds_one(node->key))
        add_stripped(node->text);
    if (strchr(node->text, '=') != NULL)
        add_matches(CONNECTION_SECRET_PATTERN, node->text);
    if (strchr(node->text, '@') != NULL)
        add_matches("://[^/:@]*:([^/]+)@", node->text);
}
