#include "draft/identity.h"

#include "base/limits.h"
#include "draft/names.h"
#include "posting/document_input.h"

#define DOCUMENTS "order invoice document doc delivery shipment receipt booking purchase sale"
#define POSITIONS "line position pos posnr seq sequence row"
#define NUMBERS "id no nr num number key uuid"
/* These name a message or a party, and would split a document or merge several. */
#define STRANGERS                                                                                            \
    "event message msg trace correlation request customer client user tenant account store shop supplier "   \
    "vendor product parent"

static bool identifies(const Token *token)
{
    Slice text;
    return token_identifier(token, "", &text, NULL) && text.size > 0 && text.size <= IMAGE_NAME_BYTES_MAX;
}

static guint count_identifiers(const Column *column)
{
    guint count = 0;
    for (guint i = 0; i < column->values->len; i++)
        count += identifies(column->values->pdata[i]);
    return count;
}

static guint count_different(const Column *column)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < column->values->len; i++)
        g_hash_table_add(seen, (char *)sampled_text(column->values->pdata[i]));
    return g_hash_table_size(seen);
}

bool identity_is_message_key(const Sketch *sketch, const Column *column)
{
    guint matches = 0;
    for (guint i = 0; i < sketch->rows->len; i++) {
        const SampledRow *row = sketch_row(sketch, i);
        const Token *key = row->sample->key;
        const char *value = sampled_text(column_value(column, row->object));
        if (key == NULL || value[0] == '\0')
            continue;
        if (!g_str_equal(value, sampled_text(document_key_identifier(key, &(Path){.steps = column->steps}))))
            return false;
        matches++;
    }
    return matches > 0;
}

static int score_name(const char *name, const char *noun)
{
    g_autofree char *words = g_strdelimit(g_ascii_strdown(noun, -1), "_-", ' ');
    g_autofree char *own = g_strconcat(words, " " NUMBERS, NULL);
    if (name_has_only(name, NUMBERS))
        return 4;
    if (name_has_only(name, own) && !name_has(name, POSITIONS))
        return 7;
    if (name_has_only(name, DOCUMENTS " " NUMBERS))
        return 6;
    if (name_has(name, STRANGERS))
        return -2;
    return name_is_identifier(name) ? 2 : 0;
}

/* A few stray messages must not rule out the right column: they are reported as not fitting. */
static bool may_name_document(const Sketch *sketch, const Column *column)
{
    return column->steps != NULL && count_identifiers(column) * 10 >= sketch->rows->len * 9;
}

static int score(const Sketch *sketch, const Column *column, const char *noun)
{
    bool nested = column->steps[1] != NULL;
    bool measured = column->type >= TYPE_DATE || sketch_is_figure(sketch, column);
    return score_name(column->name, noun) + 5 * identity_is_message_key(sketch, column) - nested -
           4 * measured;
}

bool identity_is_likely(const Sketch *sketch, const Column *column, const char *noun)
{
    return score(sketch, column, noun) > 0;
}

Column *identity_of_document(const Sketch *sketch, const char *noun)
{
    Column *best = NULL;
    double best_score = 0;
    for (guint i = 0; i < sketch->columns->len; i++) {
        Column *column = sketch->columns->pdata[i];
        if (!may_name_document(sketch, column))
            continue;
        /* The share of different values is at most 1, so it only settles ties. */
        double points = score(sketch, column, noun) + (double)count_different(column) / sketch->rows->len;
        if (best == NULL || points > best_score) {
            best = column;
            best_score = points;
        }
    }
    return best;
}

bool identity_can_be_key(const Sketch *sketch, const Column *column)
{
    bool mixed = (column->kinds & (column->kinds - 1)) != 0;
    return column->steps != NULL && !mixed && count_identifiers(column) == sketch->rows->len &&
           !g_ptr_array_find(sketch->key, column, NULL);
}

/* A product's number is no line's number, even if no sample has a product twice. */
Column *identity_of_line(const Sketch *sketch)
{
    static const char *const lines[] = {POSITIONS, "item", "id no nr number"};
    g_autofree char *noun = name_singular(sketch->name);
    g_autofree char *own = g_strdelimit(g_ascii_strdown(noun, -1), "_", ' ');
    for (size_t rank = 0; rank < G_N_ELEMENTS(lines); rank++) {
        g_autofree char *allowed = g_strjoin(" ", lines[rank], own, "item index " NUMBERS, NULL);
        for (guint i = 0; i < sketch->columns->len; i++) {
            Column *column = sketch->columns->pdata[i];
            if (name_has(column->name, lines[rank]) && name_has_only(column->name, allowed) &&
                (rank < 2 || !name_has(column->name, DOCUMENTS)) && identity_can_be_key(sketch, column))
                return column;
        }
    }
    return NULL;
}

bool identity_key_is_unique(const Sketch *sketch)
{
    g_autoptr(GHashTable) seen = name_set_new();
    for (guint i = 0; i < sketch->rows->len; i++) {
        GString *key = g_string_new(NULL);
        g_string_printf(key, "%u", sketch_row(sketch, i)->group);
        for (guint k = 0; k < sketch->key->len; k++) {
            const Column *column = sketch->key->pdata[k];
            if (column->steps != NULL)
                g_string_append_printf(key, "\xff%s",
                                       sampled_text(column_value(column, sketch_row(sketch, i)->object)));
        }
        if (!g_hash_table_add(seen, g_string_free(key, FALSE)))
            return false;
    }
    return true;
}

void identity_add_to_key(Sketch *sketch, Column *column)
{
    if (column->kinds == 1U << TOKEN_STRING && column->type != TYPE_DATE) {
        column->type = TYPE_STRING;
        column->doubt = NULL;
    }
    column->rounded = false;
    g_ptr_array_add(sketch->key, column);
}
