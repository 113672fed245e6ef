#include "lane/deriver.h"

#include "base/arena.h"
#include "codec/fingerprint.h"
#include "codec/row.h"
#include "journal/held.h"
#include "journal/image.h"
#include "model/row_name.h"
#include "posting/difference.h"

/* An image that the posting touches. Its groups are of the application's layout. */
typedef struct Subject {
    Slice name;
    bool stored;
    Image before;
    Image after;
    bool touched;
    RowStamp stamp;
    struct Subject *next; /* in the order in which they came */
} Subject;

struct Deriver {
    const Application *application;
    Records *records;
    Layouts *layouts;
    int64_t *epochs;
    int64_t redefined_at_us; /* see find_redefinition */
    Differ *differ;
    Rows *rows;

    Subject *first;
    Subject *newest;
    GHashTable *others; /* by name; most postings have none */
    Arena memory;       /* of the subjects */
    const Subject *last;

    Slice *values[SIDES];
    Buffer record;
    Buffer groups;
    Buffer scratch;
};

static bool layout_from_store(void *store, uint64_t id, Buffer *layout, Error **error)
{
    return store_get_layout(store, id, layout, error);
}

/* When a change of the application's own settings was last accepted, or 0. A document's version from before
 * then may be that of another member, and must not make its later postings stale. */
static int64_t find_redefinition(const Versions *versions)
{
    for (guint i = versions->list->len; i-- > 1;) {
        const Version *version = versions->list->pdata[i], *before = versions->list->pdata[i - 1];
        if (version->barriers->len > 0 && g_strcmp0(version->settings, before->settings) != 0)
            return version->at_us;
    }
    return 0;
}

Deriver *deriver_new(const Application *application, const Versions *versions, Store *store, Records *records)
{
    Deriver *deriver = g_new(Deriver, 1);
    *deriver = (Deriver){
        .application = application,
        .records = records,
        .layouts = layouts_new(application, layout_from_store, store),
        .epochs = image_epochs(application, versions),
        .redefined_at_us = find_redefinition(versions),
        .differ = differ_new(application),
        .rows = rows_new(application),
        .others = slice_set_new(NULL),
        .values = {image_new(application), image_new(application)},
    };
    return deriver;
}

void deriver_free(Deriver *deriver)
{
    if (deriver == NULL)
        return;
    layouts_free(deriver->layouts);
    differ_free(deriver->differ);
    rows_free(deriver->rows);
    g_hash_table_unref(deriver->others);
    arena_release(&deriver->memory);
    buffer_release(&deriver->record);
    buffer_release(&deriver->groups);
    buffer_release(&deriver->scratch);
    g_free(deriver->values[SIDE_BEFORE]);
    g_free(deriver->values[SIDE_AFTER]);
    g_free(deriver->epochs);
    g_free(deriver);
}

void deriver_begin(Deriver *deriver)
{
    if (deriver->newest != deriver->first)
        g_hash_table_remove_all(deriver->others);
    deriver->first = deriver->newest = NULL;
    arena_clear(&deriver->memory);
    scratch_clear(&deriver->record);
    scratch_clear(&deriver->groups);
}

static Slice deletion_key(Deriver *deriver, Slice name)
{
    deriver->scratch.size = 0;
    buffer_append_text(&deriver->scratch, DELETION_KEY);
    buffer_append(&deriver->scratch, name);
    return buffer_slice(&deriver->scratch);
}

/* A deleted document keeps its version, so that a late posting does not bring it back. */
static bool recall_deletion(Deriver *deriver, Subject *subject, bool *deleted, Error **error)
{
    Deletion deletion;
    *deleted = false;
    if (subject->stored || subject->touched)
        return true;
    if (!records_get(deriver->records, deletion_key(deriver, subject->name), &deriver->record, error))
        return false;
    *deleted = deriver->record.size > 0;
    if (!*deleted)
        return true;
    if (!record_decode(&deletion_type, buffer_slice(&deriver->record), &deletion, error))
        return false;
    if (deletion.at_us >= deriver->redefined_at_us)
        subject->after.version = arena_keep(&deriver->memory, deletion.version);
    return true;
}

static Subject *subject_of(Deriver *deriver, Slice name, Error **error)
{
    Subject *subject = deriver->first;
    if (subject != NULL && !slice_equal(subject->name, name))
        subject = g_hash_table_lookup(deriver->others, &name);
    if (subject != NULL)
        return subject;
    Image image = {0};
    deriver->groups.size = 0;
    if (!records_get(deriver->records, name, &deriver->record, error) ||
        (deriver->record.size > 0 &&
         (!record_decode(&image_type, buffer_slice(&deriver->record), &image, error) ||
          !image_convert(&image, deriver->layouts, deriver->epochs, &deriver->groups, error))))
        return NULL;
    if (deriver->groups.size == 0 && deriver->redefined_at_us != 0)
        image.version = (Slice){0};
    image.version = arena_keep(&deriver->memory, image.version);
    image.groups = arena_keep(&deriver->memory, buffer_slice(&deriver->groups));
    subject = arena_take(&deriver->memory, sizeof *subject);
    *subject = (Subject){arena_keep(&deriver->memory, name), deriver->record.size > 0, image, .after = image};
    if (deriver->first == NULL) {
        deriver->first = subject;
    } else {
        deriver->newest->next = subject;
        g_hash_table_add(deriver->others, subject);
    }
    return deriver->newest = subject;
}

/* Absent if the image does not know the datasource. */
static Slice rows_of(const Image *image, uint32_t slot)
{
    RowGroup group;
    for (Cursor groups = cursor_of(image->groups); image_next_group(&groups, &group, NULL);) {
        if (group.datasource == slot)
            return group.bytes;
    }
    return (Slice){0};
}

static bool split(Deriver *deriver, uint32_t slot, Slice row, Side side, Error **error)
{
    Cursor cursor = cursor_of(row);
    return row_split(datasource_at(deriver->application, slot)->structure, &cursor, deriver->values[side],
                     error);
}

static bool take_stored_values(Deriver *deriver, Slice fields, const Image *stored, RowGroup *row,
                               Error **error)
{
    Slice earlier = rows_of(stored, row->datasource);
    if (earlier.size == 0)
        return error_raise(
            error, ERROR_REFUSED, CODE_VALUE_LEFT_OUT,
            "{field}: Debezium left the value out as unchanged, but the row has no stored image",
            fact_text("field", (const char *)fields.data),
            fact_text("datasource", datasource_at(deriver->application, row->datasource)->name));
    if (!split(deriver, row->datasource, earlier, SIDE_BEFORE, error) ||
        !split(deriver, row->datasource, row->bytes, SIDE_AFTER, error))
        return false;
    const Structure *structure = datasource_at(deriver->application, row->datasource)->structure;
    for (const char *name = (const char *)fields.data; name < (const char *)fields.data + fields.size;
         name += strlen(name) + 1) {
        int field = structure_find(structure, name);
        if (field >= 0)
            deriver->values[SIDE_AFTER][field] = deriver->values[SIDE_BEFORE][field];
    }
    deriver->scratch.size = 0;
    buffer_append_all(&deriver->scratch, deriver->values[SIDE_AFTER], structure_field_count(structure));
    row->bytes = buffer_slice(&deriver->scratch);
    return true;
}

/* Sets the groups to the statement's, and to those of `stored` that it says nothing of. With `seeding`, the
 * stored ones win. */
static bool gather_groups(Deriver *deriver, const Statement *statement, const Image *stored, bool seeding,
                          Error **error)
{
    Buffer *groups = &deriver->groups;
    groups->size = 0;
    for (Cursor stated = statement->groups; cursor_left(&stated) > 0;) {
        RowGroup group = staged_get_group(&stated);
        int slot = NO_SLOT;
        if (!layouts_find(deriver->layouts, statement->layout, group.datasource, &slot, error))
            return false;
        if (slot == NO_SLOT || (seeding && rows_of(stored, (uint32_t)slot).data != NULL))
            continue;
        if (!layouts_convert(deriver->layouts, &group, error) ||
            (statement->state.unavailable.size > 0 &&
             !take_stored_values(deriver, statement->state.unavailable, stored, &group, error)))
            return false;
        image_put_group(groups, &group, deriver->epochs[slot]);
    }
    RowGroup group;
    for (Cursor kept = cursor_of(stored->groups);
         cursor_left(&statement->groups) > 0 && image_next_group(&kept, &group, NULL);) {
        if (rows_of(&(Image){.groups = buffer_slice(groups)}, group.datasource).data == NULL)
            image_put_group(groups, &group, deriver->epochs[group.datasource]);
    }
    return true;
}

Route statement_route(const Statement *statement, Slice name)
{
    Slice document = state_document(name);
    Route route = {
        .partition = statement->partition, .key_hash = KEY_UNKNOWN, .timestamp_ms = statement->timestamp_ms};
    if (document.data != NULL && (statement->partition < 0 || slice_equal(document, statement->key)))
        route.key_hash = KEY_IS_DOCUMENT;
    else if (statement->key.size > 0)
        route.key_hash = kafka_partition_of(statement->key, INT32_MAX);
    return route;
}

static void change(Deriver *deriver, Subject *subject, const Statement *statement, Slice version,
                   Slice groups)
{
    subject->after.version = arena_keep(&deriver->memory, version);
    subject->after.groups = arena_keep(&deriver->memory, groups);
    if (statement->partition >= 0 || !subject->stored)
        subject->after.route = statement_route(statement, subject->name);
    subject->touched = true;
    subject->stamp = (RowStamp){state_document(subject->name), statement->state.posted_at_us,
                                statement->partition, statement->offset};
    deriver->last = subject;
}

bool deriver_take(Deriver *deriver, const Statement *statement, bool *stale, Error **error)
{
    const State *state = &statement->state;
    if (statement->groups.broken)
        return error_raise(error, ERROR_INCONSISTENT, "posting_damaged", "a posting in the store is damaged");
    Subject *subject = subject_of(deriver, state->name, error);
    Subject *former =
        subject != NULL && state->former.size > 0 ? subject_of(deriver, state->former, error) : subject;
    bool deleted;
    if (former == NULL ||
        (deriver->application->version != NULL && !recall_deletion(deriver, subject, &deleted, error)))
        return false;
    *stale = state_is_older(state, subject->after.version);
    if (*stale)
        return true;
    if (!gather_groups(deriver, statement, former->after.groups.size > 0 ? &former->after : &subject->after,
                       false, error))
        return false;
    if (state->kind == STATE_MOVE)
        buffer_append(&deriver->groups,
                      subject->after.groups.size > 0 ? subject->after.groups : former->after.groups);
    if (former != subject && !state_name_is_moving(former->name))
        change(deriver, former, statement, (Slice){0}, (Slice){0});
    change(deriver, subject, statement, state->version.size > 0 ? state->version : subject->after.version,
           buffer_slice(&deriver->groups));
    return true;
}

bool deriver_seed(Deriver *deriver, const Statement *statement, Error **error)
{
    Subject *subject = subject_of(deriver, statement->state.name, error);
    bool deleted;
    if (subject == NULL || !recall_deletion(deriver, subject, &deleted, error))
        return false;
    if (deleted)
        return true;
    if (!gather_groups(deriver, statement, &subject->after, true, error))
        return false;
    change(deriver, subject, statement, subject->after.version, buffer_slice(&deriver->groups));
    return true;
}

static bool add_rows(Deriver *deriver, const Subject *subject, Error **error)
{
    /* The image is one record of the journal, with its version and its stamp. */
    int64_t bytes_max = MIN(IMAGE_BYTES_MAX, records_value_bytes_max(deriver->records) - 80 * KIB);
    if ((int64_t)subject->after.groups.size > bytes_max + 64 * KIB)
        return error_raise(error, ERROR_REFUSED, "too_large",
                           "the document's rows take more than {limit} bytes",
                           fact_number("limit", bytes_max));
    if (state_name_is_moving(subject->name))
        return true;
    bool deleted = subject->after.groups.size == 0;
    RowGroup group;
    for (Cursor groups = cursor_of(deleted ? subject->before.groups : subject->after.groups);
         image_next_group(&groups, &group, NULL);) {
        if (!differ_add(deriver->differ, group.datasource, rows_of(&subject->before, group.datasource),
                        deleted ? (Slice){0} : group.bytes, subject->stamp, deriver->rows, error))
            return false;
    }
    return true;
}

/* With several lanes even a posting that changes nothing leaves its time: another lane may hold an older one.
 */
static bool needs_storing(const Deriver *deriver, const Image *before, const Image *after)
{
    return !slice_equal(before->groups, after->groups) || !slice_equal(before->version, after->version) ||
           before->route.partition != after->route.partition ||
           (deriver->application->lanes > 1 && before->route.timestamp_ms != after->route.timestamp_ms);
}

static void store_image(Deriver *deriver, Subject *subject, uint64_t layout, int64_t now_us)
{
    bool deleted = subject->after.groups.size == 0;
    /* A moving image goes when this record is forgotten. */
    if (deleted || state_name_is_moving(subject->name)) {
        records_encode(deriver->records, &deletion_type,
                       &(Deletion){now_us, subject->after.version, subject->after.route}, &deriver->record);
        records_replace(deriver->records, deletion_key(deriver, subject->name),
                        buffer_slice(&deriver->record));
    }
    if (deleted) {
        if (subject->stored)
            records_delete(deriver->records, subject->name);
    } else if (needs_storing(deriver, &subject->before, &subject->after)) {
        subject->after.layout = (int64_t)layout;
        records_encode(deriver->records, &image_type, &subject->after, &deriver->record);
        records_replace(deriver->records, subject->name, buffer_slice(&deriver->record));
    }
}

bool deriver_finish(Deriver *deriver, uint64_t layout, int64_t now_us, Posting *posting, Error **error)
{
    g_autoptr(Error) misfit = NULL;
    bool fits = true;
    rows_begin(deriver->rows);
    for (const Subject *subject = deriver->first; fits && subject != NULL; subject = subject->next)
        fits = add_rows(deriver, subject, &misfit);
    if (!fits || !rows_finish(deriver->rows, posting, &misfit)) {
        misfit->kind = ERROR_REFUSED;
        return error_pass(error, &misfit);
    }
    for (Subject *subject = deriver->first; subject != NULL; subject = subject->next) {
        if (subject->touched)
            store_image(deriver, subject, layout, now_us);
    }
    return true;
}

bool deriver_last_route(Deriver *deriver, Slice name, bool even_if_deleted, Route *route, Error **error)
{
    const Subject *subject = subject_of(deriver, name, error);
    if (subject == NULL)
        return false;
    *route = subject->before.route;
    if (subject->stored || !even_if_deleted)
        return true;
    if (!records_get(deriver->records, deletion_key(deriver, name), &deriver->record, error))
        return false;
    if (deriver->record.size == 0)
        return true;
    Deletion deletion = {0};
    if (!record_decode(&deletion_type, buffer_slice(&deriver->record), &deletion, error))
        return false;
    *route = deletion.route;
    return true;
}

bool deriver_knows(Deriver *deriver, Slice name, bool *known, Error **error)
{
    bool read = records_get(deriver->records, name, &deriver->record, error) &&
                (deriver->record.size > 0 ||
                 records_get(deriver->records, deletion_key(deriver, name), &deriver->record, error));
    *known = deriver->record.size > 0;
    return read;
}

bool deriver_last_differs(const Deriver *deriver)
{
    return !slice_equal(deriver->last->before.groups, deriver->last->after.groups);
}

uint64_t deriver_last_document(Deriver *deriver)
{
    const Subject *subject = deriver->last;
    Cursor groups =
        cursor_of(subject->after.groups.size > 0 ? subject->after.groups : subject->before.groups);
    RowGroup row;
    if (!image_next_group(&groups, &row, NULL) ||
        !split(deriver, row.datasource, row.bytes, SIDE_AFTER, NULL))
        return 0;
    const Datasource *datasource = datasource_at(deriver->application, row.datasource);
    deriver->scratch.size = 0;
    row_name_put(datasource, &datasource->document, deriver->values[SIDE_AFTER], &deriver->scratch);
    return fingerprint_of_bytes(buffer_slice(&deriver->scratch));
}

typedef struct {
    Deriver *deriver;
    int64_t before_us;
} Sweep;

static bool forget_if_old(void *context, Slice key, Slice committed, Error **error)
{
    const Sweep *sweep = context;
    Deriver *deriver = sweep->deriver;
    Deletion deletion;
    if (!record_decode(&deletion_type, committed, &deletion, error))
        return false;
    if (deletion.at_us >= sweep->before_us)
        return true;
    records_delete(deriver->records, key);
    Slice name = slice_of(key.data + strlen(DELETION_KEY), key.size - strlen(DELETION_KEY));
    if (state_name_is_moving(name))
        records_delete(deriver->records, name);
    return !records_crowded(deriver->records);
}

bool deriver_forget_deletions(Deriver *deriver, int64_t before_us, Error **error)
{
    return records_each(deriver->records, DELETION_KEY, forget_if_old, &(Sweep){deriver, before_us}, error);
}
