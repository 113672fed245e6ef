/* A YAML file as a tree of texts, lists and mappings that know their lines. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

typedef enum {
    NODE_EMPTY,
    NODE_TEXT,
    NODE_LIST,
    NODE_MAPPING,
} YamlKind;

typedef struct YamlNode {
    YamlKind kind;
    size_t line;         /* of its key, if it has one */
    char *key;           /* in a mapping; else NULL */
    char *text;          /* with the variables expanded */
    char *written;       /* the text before that */
    Error *unset;        /* if a variable of the text is not set; `text` is then empty */
    GPtrArray *children; /* of YamlNode, owned; empty for a text */
} YamlNode;

/* Refuses repeated keys, aliases, tags and a second document. After an error, `line` says where. */
YamlNode *document_parse(Slice yaml, size_t *line, Error **error);
void document_free(YamlNode *node);
const YamlNode *document_find(const YamlNode *mapping, const char *key);
/* The first text within the node that has a variable which is not set, or NULL. */
const YamlNode *document_find_unset(const YamlNode *node);

/* Of objects, arrays and texts, with the variables expanded. */
json_t *document_to_json(const YamlNode *node);
/* The other way. Every node gets this line. `key` may be NULL. */
YamlNode *document_of_json(const char *key, json_t *value, size_t line);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(YamlNode, document_free)
