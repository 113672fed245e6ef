#include "config/document.h"

#include <yaml.h>

#include "base/limits.h"
#include "config/expand.h"

#define QUOTE_HINT "put a value in quotes if it starts with one of * & ! @ %% or holds ': ' or braces"

typedef struct {
    Slice yaml;
    yaml_parser_t parser;
    yaml_event_t event; /* the current one */
    size_t line;
} Parser;

static size_t line_at(Slice yaml, size_t offset)
{
    size_t line = 1;
    for (size_t i = 0; i < MIN(offset, yaml.size); i++)
        line += yaml.data[i] == '\n';
    return line;
}

static bool line_has_tab(Slice yaml, size_t wanted)
{
    size_t line = 1;
    for (size_t i = 0; i < yaml.size && line <= wanted; i++) {
        if (line == wanted && yaml.data[i] == '\t')
            return true;
        line += yaml.data[i] == '\n';
    }
    return false;
}

static bool fail_syntax(Parser *parser, Error **error)
{
    const yaml_parser_t *yaml = &parser->parser;
    error_raise(error, ERROR_USAGE, "invalid_yaml", "not valid YAML: {problem}",
                fact_text("problem", yaml->problem ? yaml->problem : "out of memory"));
    if (yaml->error == YAML_READER_ERROR) {
        parser->line = line_at(parser->yaml, yaml->problem_offset);
        return error_hint(error, "save the file as UTF-8 text");
    }
    parser->line = yaml->problem_mark.line + 1;
    if (line_has_tab(parser->yaml, parser->line))
        return error_hint(error, "this line has a tab; indent with spaces");
    if (yaml->context != NULL && yaml->context_mark.line != yaml->problem_mark.line)
        return error_hint(error, "check the indentation, quotes and brackets from line %zu on",
                          yaml->context_mark.line + 1);
    return error_hint(error, "check the indentation, and " QUOTE_HINT);
}

static bool has_tag(const yaml_event_t *event)
{
    return (event->type == YAML_SCALAR_EVENT && event->data.scalar.tag != NULL) ||
           (event->type == YAML_SEQUENCE_START_EVENT && event->data.sequence_start.tag != NULL) ||
           (event->type == YAML_MAPPING_START_EVENT && event->data.mapping_start.tag != NULL);
}

static bool has_anchor(const yaml_event_t *event)
{
    return event->type == YAML_ALIAS_EVENT ||
           (event->type == YAML_SCALAR_EVENT && event->data.scalar.anchor != NULL) ||
           (event->type == YAML_SEQUENCE_START_EVENT && event->data.sequence_start.anchor != NULL) ||
           (event->type == YAML_MAPPING_START_EVENT && event->data.mapping_start.anchor != NULL);
}

static const char *scalar_text(const Parser *parser)
{
    return (const char *)parser->event.data.scalar.value;
}

static bool advance(Parser *parser, Error **error)
{
    const yaml_event_t *event = &parser->event;
    yaml_event_delete(&parser->event);
    if (!yaml_parser_parse(&parser->parser, &parser->event))
        return fail_syntax(parser, error);
    parser->line = event->start_mark.line + 1;
    if (has_anchor(event) || has_tag(event)) {
        error_raise(error, ERROR_USAGE, "yaml_unsupported",
                    "YAML's anchors, aliases and tags are not supported");
        return error_hint(error, "write the value out, and " QUOTE_HINT);
    }
    if (event->type == YAML_SCALAR_EVENT && strlen(scalar_text(parser)) != event->data.scalar.length) {
        error_raise(error, ERROR_USAGE, "yaml_unsupported", "a text holds a zero byte");
        return error_hint(error, "in single quotes, a backslash stands for itself");
    }
    return true;
}

static YamlNode *node_new(size_t line)
{
    YamlNode *node = g_new0(YamlNode, 1);
    node->line = line;
    node->children = g_ptr_array_new_with_free_func((GDestroyNotify)document_free);
    return node;
}

static bool parse_scalar(Parser *parser, YamlNode *node, Error **error)
{
    static const char *const nulls[] = {"", "~", "null", NULL};
    if (parser->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
        g_strv_contains(nulls, scalar_text(parser)))
        return true;
    node->kind = NODE_TEXT;
    node->written = g_strdup(scalar_text(parser));
    node->text = expand_variables(node->written, &node->unset);
    if (!error_is(node->unset, CODE_VARIABLE_UNSET))
        return node->text != NULL || error_pass(error, &node->unset);
    node->text = g_strdup("");
    return true;
}

/* Reads the key at the current event, and moves on to its value. */
static bool parse_key(Parser *parser, YamlNode *child, GHashTable *earlier, Error **error)
{
    if (parser->event.type != YAML_SCALAR_EVENT) {
        error_raise(error, ERROR_USAGE, "yaml_unsupported", "a key must be plain text");
        return error_hint(error, QUOTE_HINT);
    }
    child->key = g_strdup(scalar_text(parser));
    const YamlNode *first = g_hash_table_lookup(earlier, child->key);
    if (first != NULL) {
        error_raise(error, ERROR_USAGE, "key_repeated", "the key '{key}' is repeated",
                    fact_text("key", child->key));
        return error_hint(error, "it is also on line %zu; keep one of them", first->line);
    }
    g_hash_table_insert(earlier, child->key, child);
    return advance(parser, error);
}

static bool parse_value(Parser *parser, YamlNode *node, int depth, Error **error)
{
    if (parser->event.type == YAML_SCALAR_EVENT)
        return parse_scalar(parser, node, error);
    if (depth == NESTING_MAX) {
        error_raise(error, ERROR_USAGE, "yaml_too_deep", "nested more than {limit} levels deep",
                    fact_number("limit", NESTING_MAX));
        return error_hint(error, "check that this is a configuration of deltaq");
    }
    node->kind = parser->event.type == YAML_MAPPING_START_EVENT ? NODE_MAPPING : NODE_LIST;
    g_autoptr(GHashTable) keys = g_hash_table_new(g_str_hash, g_str_equal);
    while (advance(parser, error)) {
        if (parser->event.type == YAML_MAPPING_END_EVENT || parser->event.type == YAML_SEQUENCE_END_EVENT)
            return true;
        YamlNode *child = node_new(parser->line);
        g_ptr_array_add(node->children, child);
        if ((node->kind == NODE_MAPPING && !parse_key(parser, child, keys, error)) ||
            !parse_value(parser, child, depth + 1, error))
            return false;
    }
    return false;
}

/* A file may open or close with a bare `---`, so empty documents do not count. */
static bool parse_stream(Parser *parser, YamlNode *root, Error **error)
{
    while (advance(parser, error)) {
        yaml_event_type_t type = parser->event.type;
        if (type == YAML_STREAM_END_EVENT)
            return true;
        bool content = type == YAML_MAPPING_START_EVENT || type == YAML_SEQUENCE_START_EVENT ||
                       (type == YAML_SCALAR_EVENT && parser->event.data.scalar.length > 0);
        if (!content)
            continue;
        if (root->kind != NODE_EMPTY) {
            error_raise(error, ERROR_USAGE, "yaml_unsupported", "a second YAML document starts here");
            return error_hint(error, "remove the '---' before it");
        }
        root->line = parser->line;
        if (!parse_value(parser, root, 0, error))
            return false;
    }
    return false;
}

YamlNode *document_parse(Slice yaml, size_t *line, Error **error)
{
    Parser parser = {.yaml = yaml};
    if (!yaml_parser_initialize(&parser.parser))
        g_error("out of memory");
    yaml_parser_set_input_string(&parser.parser, yaml.data, yaml.size);
    g_autoptr(YamlNode) root = node_new(1);
    bool parsed = parse_stream(&parser, root, error);
    *line = parser.line;
    yaml_event_delete(&parser.event);
    yaml_parser_delete(&parser.parser);
    return parsed ? g_steal_pointer(&root) : NULL;
}

void document_free(YamlNode *node)
{
    g_free(node->key);
    g_free(node->text);
    g_free(node->written);
    error_free(node->unset);
    g_ptr_array_unref(node->children);
    g_free(node);
}

const YamlNode *document_find(const YamlNode *mapping, const char *key)
{
    for (unsigned i = 0; i < mapping->children->len; i++) {
        const YamlNode *child = mapping->children->pdata[i];
        if (strcmp(child->key, key) == 0)
            return child;
    }
    return NULL;
}

const YamlNode *document_find_unset(const YamlNode *node)
{
    const YamlNode *found = node->unset != NULL ? node : NULL;
    for (guint i = 0; found == NULL && i < node->children->len; i++)
        found = document_find_unset(node->children->pdata[i]);
    return found;
}

json_t *document_to_json(const YamlNode *node)
{
    if (node->kind == NODE_EMPTY)
        return json_null();
    if (node->kind == NODE_TEXT) {
        g_autofree char *text = g_utf8_make_valid(node->text, -1);
        return json_string(text);
    }
    json_t *value = node->kind == NODE_LIST ? json_array() : json_object();
    for (guint i = 0; i < node->children->len; i++) {
        const YamlNode *child = node->children->pdata[i];
        if (node->kind == NODE_LIST)
            json_array_append_new(value, document_to_json(child));
        else
            json_object_set_new(value, child->key, document_to_json(child));
    }
    return value;
}

YamlNode *document_of_json(const char *key, json_t *value, size_t line)
{
    YamlNode *node = node_new(line);
    node->key = g_strdup(key);
    if (json_is_string(value)) {
        node->kind = NODE_TEXT;
        node->text = g_strdup(json_string_value(value));
        node->written = g_strdup(node->text);
    } else if (json_is_array(value)) {
        node->kind = NODE_LIST;
        for (size_t i = 0; i < json_array_size(value); i++)
            g_ptr_array_add(node->children, document_of_json(NULL, json_array_get(value, i), line));
    } else if (json_is_object(value)) {
        node->kind = NODE_MAPPING;
        for (void *at = json_object_iter(value); at != NULL; at = json_object_iter_next(value, at))
            g_ptr_array_add(node->children,
                            document_of_json(json_object_iter_key(at), json_object_iter_value(at), line));
    }
    return node;
}
