#include "journal/tally.h"

#include "base/limits.h"

static void output_wire(Wire *wire, void *record)
{
    OutputTally *output = record;
    wire_text(wire, &output->datasource);
    wire_int(wire, &output->lane, LANES_MAX);
    wire_long(wire, &output->luws);
    wire_long(wire, &output->rows);
    wire_long(wire, &output->first_tid);
    wire_long(wire, &output->last_tid);
}

static void output_free(void *record)
{
    OutputTally *output = record;
    g_free(output->datasource);
    g_free(output);
}

static const WireItem output_item = {sizeof(OutputTally), output_wire, output_free};

void tally_clear(Tally *tally)
{
    g_clear_pointer(&tally->outputs, g_ptr_array_unref);
    *tally = (Tally){0};
}

void tally_wire(Wire *wire, Tally *tally)
{
    wire_long(wire, &tally->postings);
    wire_long(wire, &tally->rejected);
    wire_long(wire, &tally->released);
    wire_long(wire, &tally->held);
    wire_long(wire, &tally->unknown_fields);
    wire_long(wire, &tally->stale);
    wire_long(wire, &tally->superseded);
    wire_list(wire, &tally->outputs, &output_item);
}

void tally_add_output(Tally *tally, const OutputTally *later)
{
    if (tally->outputs == NULL)
        tally->outputs = wire_list_new(&output_item);
    guint place = 0;
    for (; place < tally->outputs->len; place++) {
        OutputTally *output = tally->outputs->pdata[place];
        if (output->lane > later->lane)
            break;
        if (output->lane == later->lane && g_str_equal(output->datasource, later->datasource)) {
            output->luws += later->luws;
            output->rows += later->rows;
            output->last_tid = later->last_tid;
            return;
        }
    }
    OutputTally *output = g_memdup2(later, sizeof *later);
    output->datasource = g_strdup(later->datasource);
    g_ptr_array_insert(tally->outputs, (gint)place, output);
}

void tally_add(Tally *tally, const Tally *later)
{
    tally->postings += later->postings;
    tally->rejected += later->rejected;
    tally->released += later->released;
    tally->held += later->held;
    tally->unknown_fields += later->unknown_fields;
    tally->stale += later->stale;
    tally->superseded += later->superseded;
    for (guint i = 0; later->outputs != NULL && i < later->outputs->len; i++)
        tally_add_output(tally, later->outputs->pdata[i]);
}
