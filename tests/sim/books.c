#include "books.h"

#include <inttypes.h>

#include "world/trace.h"

Line line_of(RecordMode mode, const int64_t *fields)
{
    if (fields[0] < 0 || fields[0] >= plan.documents || fields[1] < 0 || fields[1] >= SLOTS ||
        mode > MODE_DELETE)
        violation("wrong row", "nobody posted a row %" PRId64 "/%" PRId64 " with mode %d", fields[0],
                  fields[1], mode);
    return (Line){mode, (int)fields[0], (int)fields[1], {fields[2], fields[3], fields[4]}};
}

static const char *after(const char *text, const char *name)
{
    const char *found = strstr(text, name);
    if (found == NULL)
        violation("wrong row", "%s lacks %s", text, name);
    return found + strlen(name);
}

/* A JSON library would take a third of the simulator's time. */
Line line_of_json(Slice text)
{
    static const char *const names[] = {"\"doc\":", "\"item\":", "\"region\":", "\"amount\":", "\"stamp\":"};
    g_autofree char *json = g_strndup((const char *)text.data, text.size);
    int64_t fields[G_N_ELEMENTS(names)];
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        fields[i] = g_ascii_strtoll(after(json, names[i]), NULL, 10);
    RecordMode mode = MODE_NEW;
    while (mode < MODE_ADDITIVE && !g_str_has_prefix(after(json, "\"_mode\":\""), record_mode_name(mode)))
        mode++;
    return line_of(mode, fields);
}

bool line_retracts(const Line *line)
{
    return line->mode != MODE_NEW && line->mode != MODE_AFTER;
}

void books_enter(Books *books, const Line *line)
{
    books->sums[line->document][line->slot] += line->row.amount;
    if (line->mode != MODE_BEFORE)
        books->orders[line->document].slots[line->slot] = line_retracts(line) ? (Row){0} : line->row;
}

void books_keep_regions(Books *books, unsigned regions)
{
    for (int document = 0; regions != ALL_REGIONS && document < plan.documents; document++) {
        for (int slot = 0; slot < SLOTS; slot++) {
            Row *row = &books->orders[document].slots[slot];
            if ((regions & 1U << row->region) == 0) {
                *row = (Row){0};
                books->sums[document][slot] = 0;
            }
        }
    }
}

void books_compare(const Books *books, const Books *truth, const char *whose)
{
    for (int document = 0; document < plan.documents; document++) {
        for (int slot = 0; slot < SLOTS; slot++) {
            Row row = books->orders[document].slots[slot], true_row = truth->orders[document].slots[slot];
            int64_t sum = books->sums[document][slot], true_sum = truth->sums[document][slot];
            if (!plan_overtakes() && !row_equal(row, true_row))
                violation("wrong state", "%s has row %d/%d as of posting %" PRId64 ", not %" PRId64, whose,
                          document, slot, row.stamp, true_row.stamp);
            if (plan_adds_up() && sum != true_sum)
                violation("wrong totals", "%s sums row %d/%d to %" PRId64 ", not %" PRId64, whose, document,
                          slot, sum, true_sum);
        }
    }
}
