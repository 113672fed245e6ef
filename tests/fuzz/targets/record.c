/* A byte that picks the kind of record, then its Avro. Any other first byte is followed by a whole command.
 */
#include "codec/avro_tokenizer.h"
#include "codec/fingerprint.h"
#include "codec/text.h"
#include "journal/checkpoint.h"
#include "journal/image.h"
#include "journal/lane_command.h"
#include "record_kinds.h"
#include "sample.h"
#include "site.h"

typedef struct {
    uint64_t fingerprint;
    WriterSchema *schema;
} Compiled;

static const Compiled *compiled(const RecordKind *kind)
{
    static Compiled *all;
    if (all == NULL)
        all = g_new0(Compiled, record_kind_count);
    Compiled *one = &all[kind - record_kinds];
    if (one->schema == NULL) {
        one->schema =
            writer_schema_new((const char *[]){record_schema(kind->type, RECORD_FORMAT_NEWEST), NULL}, NULL);
        g_assert_true(
            fingerprint_of_schema(record_schema(kind->type, RECORD_FORMAT_NEWEST), &one->fingerprint, NULL));
    }
    return one;
}

static void use_checkpoint(const Checkpoint *checkpoint)
{
    for (int32_t partition = 0; partition < 8; partition++)
        g_assert(checkpoint_lane_of(checkpoint, partition) <= partition);
    checkpoint_next_run(checkpoint, site_application("changes"));
    g_free(instant_text(checkpoint->runs.started_at_us));
    g_assert(lane_state_name((LaneState)checkpoint->status.state) != NULL);
}

static void use_held(const HeldPosting *posting)
{
    g_assert(held_document(posting).size <= posting->key.size);
    g_assert(hold_state_name((HoldState)posting->state) != NULL);
    held_lacks_value(posting);
    held_filter_settles(&(HeldFilter){"7", "u", .partition = -1}, SETTLE_RETRY, posting);
}

static void use_versions(Slice bytes)
{
    Error *error = NULL;
    g_autoptr(Versions) versions = versions_new();
    if (!explained(record_decode(&versions_type, bytes, versions, &error) &&
                       versions_compile(versions, &error),
                   &error))
        return;
    const Application *application = site_application("changes");
    versions_end_with(versions, application);
    g_ptr_array_unref(versions_in_use(versions));
    g_ptr_array_unref(versions_compare(versions, versions->list->len, application->datasources,
                                       application->settings, ENCODING_AVRO));
    g_free(image_epochs(application, versions));
}

/* False where the record has a part that its reader passes on unchecked. */
static bool use(const RecordType *type, const void *record, Slice bytes)
{
    if (type == &checkpoint_type)
        use_checkpoint(record);
    if (type == &versions_type)
        use_versions(bytes);
    if (type == &image_type) {
        Cursor groups = cursor_of(((const Image *)record)->groups);
        while (image_next_group(&groups, &(RowGroup){0}, NULL))
            continue;
        return false;
    }
    if (type != &held_type)
        return true;
    const HeldPosting *posting = record;
    use_held(posting);
    return text_valid(posting->reason) && text_valid(posting->topic);
}

static void check_fits_schema(const RecordKind *kind, Slice written)
{
    g_auto(AvroTokenizer) tokenizer = {0};
    g_autoptr(Error) error = NULL;
    Slice body =
        slice_of(written.data + SINGLE_OBJECT_HEADER_BYTES, written.size - SINGLE_OBJECT_HEADER_BYTES);
    if (avro_tokenize(&tokenizer, writer_schema_plan(compiled(kind)->schema), body, &error) == NULL)
        g_error("%s: %s", kind->name, error->message);
}

static void check_record(const RecordKind *kind, Slice bytes)
{
    Error *error = NULL;
    void *record = g_malloc0(kind->size);
    if (explained(record_decode(kind->type, bytes, record, &error), &error)) {
        g_auto(Buffer) written = {0}, rewritten = {0};
        record_encode(kind->type, RECORD_FORMAT_NEWEST, record, &written);
        void *again = g_malloc0(kind->size);
        g_assert_true(record_decode(kind->type, buffer_slice(&written), again, NULL));
        record_encode(kind->type, RECORD_FORMAT_NEWEST, again, &rewritten);
        kind->free(again);
        g_assert(slice_equal(buffer_slice(&written), buffer_slice(&rewritten)));
        if (use(kind->type, record, bytes))
            check_fits_schema(kind, buffer_slice(&written));
    }
    kind->free(record);
}

static void run(Slice input)
{
    size_t index = take_byte(&input);
    if (index >= record_kind_count) {
        Error *error = NULL;
        g_auto(LaneCommand) command = {0};
        explained(lane_command_decode(input, &command, &error), &error);
        return;
    }
    g_auto(Buffer) framed = {0};
    single_object_put_header(&framed, compiled(&record_kinds[index])->fingerprint);
    buffer_append(&framed, input);
    g_autoptr(GBytes) exact = g_bytes_new(framed.data, framed.size);
    check_record(&record_kinds[index], slice_of_bytes(exact));
}

static void seed_with(InputSink sink, const RecordType *type, const void *record)
{
    g_auto(Buffer) input = {0};
    for (size_t i = 0; i < record_kind_count; i++) {
        if (record_kinds[i].type == type)
            buffer_append_byte(&input, (uint8_t)i);
    }
    type->wire(&(Wire){.out = &input, .format = RECORD_FORMAT_NEWEST}, (void *)record);
    sink(buffer_slice(&input));
}

static void seed(InputSink sink)
{
    g_auto(Buffer) input = {0};
    for (size_t i = 0; i < record_kind_count; i++) {
        for (unsigned variant = 0; variant < 3; variant++) {
            input.size = 0;
            buffer_append_byte(&input, variant < 2 ? (uint8_t)i : UINT8_MAX);
            if (variant == 2)
                single_object_put_header(&input, compiled(&record_kinds[i])->fingerprint);
            sample_put(record_schema(record_kinds[i].type, RECORD_FORMAT_NEWEST), variant, &input);
            sink(buffer_slice(&input));
        }
    }
    g_autoptr(Versions) versions = versions_new();
    versions_add(versions, site_application("changes"), NULL, 1);
    seed_with(sink, &versions_type, versions);
    seed_with(sink, &held_type,
              &(HeldPosting){.key = slice_of_text("{\"schema\":1,\"payload\":{\"id\":7}}")});
}

const Target record_target = {"record", run, seed};
