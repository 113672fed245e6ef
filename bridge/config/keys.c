#include "config/keys.h"

#include <errno.h>
#include <stdio.h>

#include "base/limits.h"
#include "base/suggest.h"
#include "codec/text.h"

static const char *const kind_names[] = {
    [NODE_EMPTY] = "empty",
    [NODE_TEXT] = "a single value",
    [NODE_LIST] = "a list",
    [NODE_MAPPING] = "a mapping",
};

static const char *const kind_hints[] = {
    [NODE_TEXT] = "write 'KEY: VALUE'",
    [NODE_LIST] = "write 'KEY: [A, B]'",
    [NODE_MAPPING] = "write lines of 'KEY: VALUE', with a space after the colon, indented under their parent",
};

bool loader_expect(Loader *loader, const YamlNode *node, YamlKind kind, Error **error)
{
    loader->line = node->line;
    if (node->kind == kind || (kind == NODE_LIST && node->kind == NODE_TEXT))
        return true;
    g_autofree char *subject = node->key ? g_strdup_printf("'%s'", node->key) : g_strdup("this");
    error_raise(error, ERROR_USAGE, "wrong_yaml_kind", "{subject} must be {expected}, but is {found}",
                fact_text("subject", subject), fact_text("expected", kind_names[kind]),
                fact_text("found", kind_names[node->kind]));
    return error_hint(error, "%s", kind_hints[kind]);
}

static void replace_quoted(char **text, const char *secret, const char *shown)
{
    if (*text == NULL)
        return;
    GString *result = g_string_new(*text);
    for (const char *quote = "'\""; *quote != '\0'; quote++) {
        g_autofree char *from = g_strdup_printf("%c%s%c", *quote, secret, *quote);
        g_autofree char *to = g_strdup_printf("%c%s%c", *quote, shown, *quote);
        g_string_replace(result, from, to, 0);
    }
    g_free(*text);
    *text = g_string_free(result, FALSE);
}

/* A fact is the value itself, without the wording's quotes, or another's words that quote it. */
static void conceal_facts(json_t *facts, const char *secret, const char *shown)
{
    for (void *at = json_object_iter(facts); at != NULL; at = json_object_iter_next(facts, at)) {
        const char *fact = json_string_value(json_object_iter_value(at));
        if (fact == NULL)
            continue;
        g_autofree char *text = g_strdup(g_str_equal(fact, secret) ? shown : fact);
        replace_quoted(&text, secret, shown);
        json_object_iter_set_new(facts, at, json_string(text));
    }
}

bool loader_conceal(const YamlNode *node, const char *shown, Error **error)
{
    if (error == NULL || node->kind != NODE_TEXT)
        return false;
    /* An error holds only valid UTF-8, whatever the environment gave. */
    g_autofree char *secret = g_utf8_make_valid(node->text, -1);
    replace_quoted(&(*error)->message, secret, shown);
    replace_quoted(&(*error)->hint, secret, shown);
    conceal_facts((*error)->facts, secret, shown);
    return false;
}

bool loader_check_name(const char *name, const char *others, size_t chars_max, Error **error)
{
    g_autofree char *allowed = g_strconcat(G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS, others, NULL);
    size_t size = strlen(name);
    if (size <= chars_max && strspn(name, allowed) == size && strspn(name, ".") < size && name[0] != '-')
        return true;
    error_raise(error, ERROR_USAGE, "invalid_name", "'{name}' cannot be used as a name here",
                fact_text("name", name));
    return error_hint(error, "use 1 to %zu ASCII letters, digits and characters of \"%s\", but no dash first",
                      chars_max, others);
}

bool loader_read_file(const char *path, Buffer *content, Error **error)
{
    FILE *file = fopen(path, "rbe");
    if (file == NULL)
        return error_raise(error, ERROR_USAGE, "file_unreadable", "cannot read {path}: {reason}",
                           fact_text("path", path), fact_text("reason", g_strerror(errno)));
    content->size = fread(buffer_reserve(content, CONFIG_BYTES_MAX + 1), 1, CONFIG_BYTES_MAX + 1, file);
    int cause = ferror(file) ? errno : 0;
    fclose(file);
    if (cause != 0)
        return error_raise(error, ERROR_USAGE, "file_unreadable", "cannot read {path}: {reason}",
                           fact_text("path", path), fact_text("reason", g_strerror(cause)));
    if (content->size > CONFIG_BYTES_MAX)
        return error_raise(error, ERROR_USAGE, "file_too_large", "{path} is larger than {limit_mib} MiB",
                           fact_text("path", path), fact_number("limit_mib", CONFIG_BYTES_MAX / MIB));
    Slice text = text_without_bom(buffer_slice(content));
    memmove(content->data, text.data, text.size);
    content->size = text.size;
    return true;
}

static bool check_known(Loader *loader, const Key *keys, const YamlNode *mapping, Error **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (const Key *key = keys; key->name != NULL; key++)
        g_ptr_array_add(names, (char *)key->name);
    for (unsigned i = 0; i < mapping->children->len; i++) {
        const YamlNode *node = mapping->children->pdata[i];
        if (!g_ptr_array_find_with_equal_func(names, node->key, g_str_equal, NULL)) {
            loader->line = node->line;
            error_raise(error, ERROR_USAGE, "unknown_key", "unknown key '{key}'",
                        fact_text("key", node->key));
            return error_suggest(error, node->key, names);
        }
    }
    return true;
}

/* The mappings that hold applications have keys of their own, which are judged in their turn. */
static const YamlNode *find_unset(const Setting *setting)
{
    if (setting->node->children == NULL || setting->key->read == setting_read_applications)
        return NULL;
    return document_find_unset(setting->node);
}

static bool postpone(const Setting *setting, const YamlNode *text, Error **error)
{
    g_autoptr(Error) unset = error_copy(text->unset);
    setting->loader->line = text->line;
    if (setting->key->postpone == NULL)
        return error_pass(error, &unset);
    error_prefix(&unset, "%s:%zu", setting->loader->config->path, text->line);
    setting->key->postpone(setting, unset);
    return true;
}

static bool read_setting(const Setting *setting, Error **error)
{
    const Key *key = setting->key;
    const YamlNode *unset = find_unset(setting);
    if (unset != NULL)
        return postpone(setting, unset, error);
    YamlKind kind = key->or_mapping && setting->node->kind == NODE_MAPPING ? NODE_MAPPING : key->kind;
    if (!loader_expect(setting->loader, setting->node, kind, error))
        return false;
    if (key->read(setting, error))
        return true;
    /* What came from the environment may be a secret. */
    loader_conceal(setting->node, setting->node->written, error);
    return key->kind == NODE_MAPPING ? false : error_prefix(error, "%s", key->name);
}

static bool refuse_for_input(Loader *loader, const Key *key, const YamlNode *given, Error **error)
{
    loader->line = given->line;
    error_raise(error, ERROR_USAGE, "key_unused", "'{key}' has no use here with `input: {input}`",
                fact_text("key", key->name), fact_text("input", input_names[loader->application->input]));
    return error_hint(error, "it is for `input: %s`: %s", input_names[g_bit_nth_msf(key->inputs, -1)],
                      key->help);
}

static bool read_key(Loader *loader, const Key *key, const YamlNode *mapping, void **object, Error **error)
{
    char *otherwise = (char *)key->otherwise;
    YamlNode fallback = {.kind = NODE_TEXT, .line = mapping->line, .text = otherwise, .written = otherwise};
    const YamlNode *given = document_find(mapping, key->name);
    if (key->inputs != 0 && (key->inputs & 1U << loader->application->input) == 0)
        return given == NULL || refuse_for_input(loader, key, given, error);
    if (given != NULL || otherwise != NULL)
        return read_setting(&(Setting){loader, key, given ? given : &fallback, object}, error);
    if (!key->required)
        return true;
    loader->line = mapping->line;
    error_raise(error, ERROR_USAGE, "key_missing", "the key '{key}' is missing", fact_text("key", key->name));
    if (mapping->key != NULL)
        error_prefix(error, "%s", mapping->key);
    return error_hint(error, "add it: %s", key->help);
}

bool keys_read(Loader *loader, const Key *keys, const YamlNode *mapping, void **object, Error **error)
{
    if (!loader_expect(loader, mapping, NODE_MAPPING, error) || !check_known(loader, keys, mapping, error))
        return false;
    for (const Key *key = keys; key->name != NULL; key++) {
        if (!read_key(loader, key, mapping, object, error))
            return false;
    }
    return true;
}

json_t *keys_defining(const Key *keys, const YamlNode *mapping)
{
    json_t *settings = json_object();
    for (const Key *key = keys; key->name != NULL; key++) {
        const YamlNode *given = document_find(mapping, key->name);
        if (key->defines && given != NULL)
            json_object_set_new(settings, key->name, document_to_json(given));
    }
    return settings;
}

void *setting_target(const Setting *setting)
{
    return (char *)*setting->object + setting->key->offset;
}

char *setting_path(const Setting *setting, Error **error)
{
    if (setting->node->text[0] != '\0')
        return g_canonicalize_filename(setting->node->text, setting->loader->folder);
    error_raise(error, ERROR_USAGE, "value_empty", "the path is empty");
    error_hint(error, "name %s", setting->key->help);
    return NULL;
}

bool setting_read_file_name(const Setting *setting, Error **error)
{
    return (*(char **)setting_target(setting) = setting_path(setting, error)) != NULL;
}

bool setting_read_text(const Setting *setting, G_GNUC_UNUSED Error **error)
{
    *(char **)setting_target(setting) = g_strdup(setting->node->text);
    return true;
}

bool setting_read_number(const Setting *setting, Error **error)
{
    const Key *key = setting->key;
    gint64 number = 0;
    if (!g_ascii_string_to_signed(setting->node->text, 10, key->low, key->high, &number, NULL)) {
        error_raise(error, ERROR_USAGE, "invalid_number",
                    "'{value}' is not a whole number from {least} to {most}",
                    fact_text("value", setting->node->text), fact_number("least", key->low),
                    fact_number("most", key->high));
        return error_hint(error, "write digits only; it is %s", key->help);
    }
    *(int *)setting_target(setting) = (int)number;
    return true;
}

bool setting_read_choice(const Setting *setting, Error **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (unsigned i = 0; setting->key->choices[i] != NULL; i++) {
        if (strcmp(setting->node->text, setting->key->choices[i]) == 0) {
            *(unsigned *)setting_target(setting) = i;
            return true;
        }
        g_ptr_array_add(names, (char *)setting->key->choices[i]);
    }
    error_raise(error, ERROR_USAGE, "invalid_choice", "'{value}' is not one of its values",
                fact_text("value", setting->node->text));
    return error_suggest(error, setting->node->text, names);
}

bool setting_read_duration(const Setting *setting, Error **error)
{
    return duration_parse(setting->node->text, setting_target(setting), error);
}

void setting_postpone_for_node(const Setting *setting, const Error *unset)
{
    Config *config = setting->loader->config;
    if (config->unset_for_node == NULL)
        config->unset_for_node = error_copy(unset);
}
