#include "journal/image.h"

#include "posting/change.h"

extern const char image_1_avsc[], image_avsc[], deletion_1_avsc[], deletion_avsc[];

void image_put_group(Buffer *groups, const RowGroup *group, int64_t epoch)
{
    binary_put_long(groups, 1);
    binary_put_long(groups, group->datasource);
    binary_put_long(groups, epoch);
    binary_put_long(groups, group->rows);
    binary_put_bytes(groups, group->bytes);
}

bool image_next_group(Cursor *groups, RowGroup *group, int64_t *epoch)
{
    if (cursor_left(groups) == 0)
        return false;
    if (cursor_long(groups) != 1)
        cursor_break(groups);
    group->datasource = cursor_uint32(groups);
    int64_t written_epoch = cursor_long(groups);
    if (epoch != NULL)
        *epoch = written_epoch;
    group->rows = cursor_uint32(groups);
    group->bytes = cursor_bytes(groups);
    return !groups->broken;
}

static void route_wire(Wire *wire, Route *route)
{
    wire_long(wire, &route->partition);
    wire_long(wire, &route->key_hash);
    if (wire->format >= RECORD_FORMAT_2)
        wire_long(wire, &route->timestamp_ms);
}

static void image_wire(Wire *wire, void *record)
{
    Image *image = record;
    wire_long(wire, &image->layout);
    wire_bytes(wire, &image->version);
    route_wire(wire, &image->route);
    if (wire->out != NULL)
        buffer_append(wire->out, image->groups);
    else
        image->groups = cursor_fixed(&wire->in, cursor_left(&wire->in) - 1);
    wire_int(wire, &(int32_t){0}, 0);
}

RecordType image_type = {
    .name = "image",
    .schemas = {[RECORD_FORMAT_1] = image_1_avsc, [RECORD_FORMAT_2] = image_avsc},
    .wire = image_wire,
};

static void deletion_wire(Wire *wire, void *record)
{
    Deletion *deletion = record;
    wire_long(wire, &deletion->at_us);
    wire_bytes(wire, &deletion->version);
    route_wire(wire, &deletion->route);
}

RecordType deletion_type = {
    .name = "deletion",
    .schemas = {[RECORD_FORMAT_1] = deletion_1_avsc, [RECORD_FORMAT_2] = deletion_avsc},
    .wire = deletion_wire,
};

int64_t *image_epochs(const Application *application, const Versions *versions)
{
    int64_t *epochs = g_new(int64_t, application->datasources->len);
    for (guint slot = 0; slot < application->datasources->len; slot++)
        epochs[slot] = versions_epoch(versions, datasource_at(application, slot)->name);
    return epochs;
}

bool image_convert(const Image *image, Layouts *layouts, const int64_t *epochs, Buffer *groups, Error **error)
{
    Cursor written = cursor_of(image->groups);
    RowGroup group;
    for (int64_t epoch; image_next_group(&written, &group, &epoch);) {
        int slot = NO_SLOT;
        if (!layouts_find(layouts, (uint64_t)image->layout, group.datasource, &slot, error))
            return false;
        if (slot == NO_SLOT || epochs[slot] != epoch)
            continue;
        if (!layouts_convert(layouts, &group, error))
            return false;
        image_put_group(groups, &group, epoch);
    }
    return !written.broken ||
           error_raise(error, ERROR_INCONSISTENT, "image_damaged", "the image record is damaged");
}
