#include "posting/members.h"

#include "codec/text.h"

/* Names are short, and for those a call to memcmp costs more than the comparison. */
static inline bool is_named(const Token *token, Slice name)
{
    if (token->size != name.size)
        return false;
    if (name.size < sizeof(uint32_t))
        return name.size == 0 ||
               (token->text[0] == name.data[0] && token->text[name.size / 2] == name.data[name.size / 2] &&
                token->text[name.size - 1] == name.data[name.size - 1]);
    size_t last = name.size - sizeof(uint32_t);
    for (size_t i = 0; i < last; i += sizeof(uint32_t))
        if (memcmp(token->text + i, name.data + i, sizeof(uint32_t)) != 0)
            return false;
    return memcmp(token->text + last, name.data + last, sizeof(uint32_t)) == 0;
}

/* Producers mostly keep the schema's order, so the search starts after the last match. */
static inline size_t find(const Members *members, const Token *name, size_t expected)
{
    for (size_t i = expected; i < members->count; i++)
        if (is_named(name, members->names[i]))
            return i;
    for (size_t i = 0; i < expected; i++)
        if (is_named(name, members->names[i]))
            return i;
    return members->count;
}

static bool meet_stranger(const Members *members, const Token *name, Error **error)
{
    Strangers *strangers = members->strangers;
    if (strangers->policy == UNKNOWN_FIELDS_REJECT) {
        g_autofree char *excerpt = text_excerpt(token_text(name));
        error_raise(error, ERROR_FAILED, "unknown_field", "{name}: is an unknown field",
                    fact_text("name", excerpt));
        return error_hint(error, "add it to the configuration, or set `unknown_fields: ignore`");
    }
    strangers->count++;
    if (strangers->first == NULL) {
        g_autofree char *excerpt = text_excerpt(token_text(name));
        strangers->first = g_strconcat(members->path, excerpt, NULL);
    }
    return true;
}

bool members_match(const Members *members, const Token *object, const Token **values, Error **error)
{
    for (size_t i = 0; i < members->count; i++)
        values[i] = NULL;
    size_t expected = 0;
    for (const Token *name = object + 1, *end = token_next(object); name < end; name = token_next(name + 1)) {
        size_t found = find(members, name, expected);
        if (G_UNLIKELY(found == members->count)) {
            if (!meet_stranger(members, name, error))
                return false;
            continue;
        }
        if (G_UNLIKELY(values[found] != NULL))
            return error_raise(error, ERROR_FAILED, "given_twice", "{field}: is given twice",
                               fact_slice("field", members->names[found]));
        values[found] = name + 1;
        expected = found + 1;
    }
    return true;
}

bool members_extend(Members *members, Slice **names, const Token ***values, Slice name)
{
    for (size_t i = 0; i < members->count; i++)
        if (slice_equal(members->names[i], name))
            return false;
    members->count++;
    members->names = *names = g_renew(Slice, *names, members->count);
    *values = g_renew(const Token *, (void *)*values, members->count);
    (*names)[members->count - 1] = name;
    return true;
}
