/* A place in a datasource's delta queue: in each lane, the edge after an LUW. */
#pragma once

#include "base/error.h"
#include "codec/wire.h"

typedef struct {
    int64_t luw; /* the last LUW before the edge; 0 at the very start */
    int64_t tid; /* its TID's offset; -1 if there is none, or it is trimmed away */
    int64_t end; /* reading goes on from this offset */
} Edge;

#define EDGE_AT_START ((Edge){.tid = -1})

typedef struct {
    char *datasource;
    char *topic_id;
    GPtrArray *edges; /* of Edge, by lane */
    /* That of the datasource's newest barrier when the pointer was given out. The edges cannot tell on which
     * side of a barrier a pointer lies that is exactly at it. */
    int64_t epoch;
} Pointer;

/* At the very start. */
Pointer *pointer_new(const char *datasource, const char *topic_id);
Pointer *pointer_copy(const Pointer *pointer);
void pointer_free(Pointer *pointer);
/* Frees `*place`, and puts a copy of `pointer` there. */
void pointer_assign(Pointer **place, const Pointer *pointer);

/* A lane that the pointer does not know is at its start. */
Edge pointer_edge(const Pointer *pointer, int32_t lane);
void pointer_set_edge(Pointer *pointer, int32_t lane, Edge edge);
/* In each lane where `other` is further on, moves the pointer there. */
void pointer_raise(Pointer *pointer, const Pointer *other);
/* The LUWs that lie after `from` and not after `to`. */
int64_t pointer_luws_between(const Pointer *from, const Pointer *to);
/* Whether they are after the same LUWs. */
bool pointer_same_place(const Pointer *a, const Pointer *b);

/* When reading, it makes the pointer. */
void pointer_wire(Wire *wire, Pointer **pointer);
extern const WireItem pointer_item;
/* In a list of pointers; NULL if there is none. */
const Pointer *pointers_find(const GPtrArray *pointers, const char *datasource);

/* The opaque text that loaders keep, for the pointers of one or more datasources of the bridge `name`. */
char *pointers_text(const char *name, const GPtrArray *pointers);
/* What is no such text is ERROR_USAGE; another bridge's is ERROR_REFUSED. */
GPtrArray *pointers_parse(const char *name, const char *text, Error **error);
bool pointers_text_like(const char *text);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pointer, pointer_free)
