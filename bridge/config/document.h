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

typedef struct {
    YamlKind kind;
    size_t line;         /* of its key, if it has one */
    char *key;           /* in a mapping; else NULL */
    char *text;          /* with the variables expanded */
    char *written;       /* the text before that */
    GPtrArray *children; /* of YamlNode, owned; empty for a text */
} YamlNode;

/* Refuses repeated keys, aliases, tags and a second document. After an error, `line` says where. */
YamlNode *document_parse(Slice yaml, size_t *line, Error **error);
void document_free(YamlNode *node);
const YamlNode *document_find(const YamlNode *mapping, const char *key);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(YamlNode, document_free)
