#include <avro.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "request/spool.h"
#include "rows.h"
#include "store/temp_folder.h"

#define ROW "{\"id\":7,\"_request\":\"R1\"}\n"

/* Each test works in an empty folder, which is TMPDIR too. */
static int enter(void **state)
{
    TempFolder *folder = *state = temp_folder_new("/tmp", NULL);
    g_autofree char *empty = g_build_filename(folder->path, "empty", NULL);
    assert_int_equal(mkdir(empty, ACCESSPERMS), 0);
    return chdir(empty);
}

static int leave(void **state)
{
    temp_folder_free(*state);
    return 0;
}

static void write_rows(Spool *spool, const char *datasource, int count)
{
    g_autofree char *schema = record_of("{'name':'id','type':'int'},{'name':'_request','type':'string'}");
    g_autoptr(Structure) structure = structure_parse(slice_of_text(schema), NULL);
    g_autoptr(RowSink) sink = spool_sink(spool, datasource, &(Shape){.structure = structure}, NULL);
    g_auto(Buffer) bytes = {0};
    Slice values[2];
    row_of(structure, (const char *[]){"7", "R1"}, 2, &bytes, values);
    for (int i = 0; i < count; i++)
        assert_true(row_sink_put(sink, values, NULL));
    assert_true(row_sink_finish(sink, NULL));
}

static Spool *spooled(SinkOptions options, int rows)
{
    g_autoptr(Error) error = NULL;
    Spool *spool = spool_new(&options, &error);
    assert_no_error(error);
    write_rows(spool, "items", rows);
    return spool;
}

static void deliver(SinkOptions options, int rows)
{
    g_autoptr(Spool) spool = spooled(options, rows);
    g_autoptr(Error) error = NULL;
    spool_deliver(spool, "R1", "P1", &error);
    assert_no_error(error);
}

static void assert_fails(SinkOptions options, const char *message)
{
    g_autoptr(Spool) spool = spooled(options, 1);
    g_autoptr(Error) error = NULL;
    assert_false(spool_deliver(spool, "R1", NULL, &error));
    assert_contains(error->message, message);
    assert_non_null(error->hint);
}

static void assert_refused(SinkOptions options, const char *message)
{
    g_autoptr(Error) error = NULL;
    assert_null(spool_new(&options, &error));
    assert_contains(error->message, message);
    assert_non_null(error->hint);
}

static void assert_holds(const char *path, const char *expected)
{
    g_autofree char *text = NULL;
    assert_true(g_file_get_contents(path, &text, NULL, NULL));
    assert_string_equal(text, expected);
}

static unsigned entries_in(const char *path)
{
    g_autoptr(GDir) entries = g_dir_open(path, 0, NULL);
    unsigned count = 0;
    while (g_dir_read_name(entries) != NULL)
        count++;
    return count;
}

static unsigned permissions_of(const char *path)
{
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    return status.st_mode & ACCESSPERMS;
}

static void a_file_appears_whole_or_not_at_all(G_GNUC_UNUSED void **state)
{
    spool_free(spooled((SinkOptions){.out = "rows"}, 1));
    assert_int_equal(entries_in("."), 0);
    deliver((SinkOptions){.out = "rows"}, 1);
    assert_int_equal(permissions_of("rows"), 0640);
    spool_free(spooled((SinkOptions){.out = "rows"}, 2));
    assert_holds("rows", ROW);

    assert_int_equal(chmod("rows", 0600) | symlink("rows", "link"), 0);
    deliver((SinkOptions){.out = "link"}, 2);
    assert_holds("rows", ROW ROW);
    assert_int_equal(permissions_of("rows"), 0600);
    assert_int_equal(entries_in("."), 2);
}

static int count_avro_rows(const char *path)
{
    avro_file_reader_t reader;
    assert_int_equal(avro_file_reader(path, &reader), 0);
    avro_schema_t schema = avro_file_reader_get_writer_schema(reader);
    avro_value_iface_t *class = avro_generic_class_from_schema(schema);
    avro_value_t row;
    avro_generic_value_new(class, &row);
    int rows = 0;
    int status = 0;
    while ((status = avro_file_reader_read_value(reader, &row)) == 0)
        rows++;
    assert_int_equal(status, EOF);
    avro_value_decref(&row);
    avro_value_iface_decref(class);
    avro_schema_decref(schema);
    avro_file_reader_close(reader);
    return rows;
}

static void files_are_valid_at_any_size(G_GNUC_UNUSED void **state)
{
    deliver((SinkOptions){.out = "rows"}, 0);
    assert_holds("rows", "");
    deliver((SinkOptions){.out = "rows", .format = FORMAT_CSV}, 0);
    assert_holds("rows", "id,_request\n");
    const int counts[] = {0, 1, 65536, 150000};
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++) {
        deliver((SinkOptions){.out = "rows", .format = FORMAT_AVRO}, counts[i]);
        assert_int_equal(count_avro_rows("rows"), counts[i]);
    }
}

static void a_folder_replaces_that_of_an_earlier_request(G_GNUC_UNUSED void **state)
{
    assert_int_equal(mkdir("empty", 0700), 0);
    deliver((SinkOptions){.out = "empty", .folder = true}, 1);
    assert_holds("empty/items.jsonl", ROW);
    deliver((SinkOptions){.out = "sales/", .folder = true, .format = FORMAT_AVRO}, 1);
    assert_int_equal(permissions_of("sales"), 0750);
    deliver((SinkOptions){.out = "sales", .folder = true}, 2);
    spool_free(spooled((SinkOptions){.out = "sales", .folder = true}, 1));
    assert_holds("sales/items.jsonl", ROW ROW);
    assert_int_equal(entries_in("sales"), 1);
    assert_int_equal(entries_in("."), 2);
}

static void nothing_of_the_users_is_replaced(G_GNUC_UNUSED void **state)
{
    SinkOptions options = {.out = "sales", .folder = true};
    deliver(options, 1);
    assert_int_equal(rename("sales/items.jsonl", "sales/kept.jsonl"), 0);
    assert_fails(options, "it holds kept.jsonl");
    assert_holds("sales/kept.jsonl", ROW);
    assert_int_equal(rename("sales/kept.jsonl", "sales/items.avro-confluent"), 0);
    assert_refused(options, "it holds items.avro-confluent");
    assert_int_equal(unlink("sales/items.avro-confluent"), 0);
    assert_true(g_file_set_contents("sales/items.csv", "my,notes\n", -1, NULL));
    assert_refused(options, "it holds items.csv");
}

static void impossible_outputs_fail_early(G_GNUC_UNUSED void **state)
{
    deliver((SinkOptions){.out = "file"}, 0);
    assert_int_equal(symlink("nowhere", "link"), 0);
    assert_refused((SinkOptions){.out = "missing/rows"}, "cannot write missing/rows: No such file");
    assert_refused((SinkOptions){.out = "missing/rows", .folder = true}, "No such file");
    assert_refused((SinkOptions){.out = "."}, "it is a folder");
    assert_refused((SinkOptions){.out = "new/"}, "it names a folder");
    assert_refused((SinkOptions){.out = "link"}, "a link to nothing");
    assert_refused((SinkOptions){.out = "file", .folder = true}, "it is not a folder");
}

static void pipes_and_devices_are_written_to(G_GNUC_UNUSED void **state)
{
    assert_int_equal(mkfifo("pipe", 0600), 0);
    int reader = open("pipe", O_RDONLY | O_NONBLOCK);
    deliver((SinkOptions){.out = "pipe"}, 1);
    char text[64] = {0};
    assert_int_equal(read(reader, text, sizeof text), strlen(ROW));
    assert_string_equal(text, ROW);
    close(reader);
    assert_fails((SinkOptions){.out = "/dev/full"}, "No space left");
}

static void a_closed_pipe_is_an_error(G_GNUC_UNUSED void **state)
{
    g_autoptr(Spool) spool = spooled((SinkOptions){.out = "-"}, 1);
    g_autoptr(Error) error = NULL;
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    close(ends[0]);
    int output = dup(STDOUT_FILENO);
    dup2(ends[1], STDOUT_FILENO);
    bool delivered = spool_deliver(spool, "R1", NULL, &error);
    dup2(output, STDOUT_FILENO);
    close(output);
    close(ends[1]);
    assert_false(delivered);
    assert_string_equal(error->message, "cannot write standard output: Broken pipe");
}

static void a_loader_gets_the_rows_and_nothing_else(G_GNUC_UNUSED void **state)
{
    assert_int_equal(dup2(STDERR_FILENO, 77), 77);
    deliver(
        (SinkOptions){.exec = "test ! -e /dev/fd/77 && { echo $DELTAQ_REQUEST $DELTAQ_POINTER; cat; } >got"},
        1);
    close(77);
    assert_holds("got", "R1 P1\n" ROW);
    deliver((SinkOptions){.exec = "cat - \"$DELTAQ_DIR\"/items.jsonl >got", .folder = true}, 2);
    assert_holds("got", ROW ROW);
    assert_int_equal(entries_in("."), 1);
}

static void a_loaders_failure_is_named(G_GNUC_UNUSED void **state)
{
    assert_fails((SinkOptions){.exec = "exit 3"}, "exited with status 3");
    assert_fails((SinkOptions){.exec = "kill -PIPE $$"}, "ended by signal 13");
}

static void assert_unread(SinkOptions options)
{
    g_autoptr(Spool) spool = spooled(options, 2);
    g_autoptr(Error) error = NULL;
    assert_false(spool_deliver(spool, "R1", NULL, &error));
    assert_true(error_is(error, "input_unread"));
}

static void a_loader_must_read_its_rows(G_GNUC_UNUSED void **state)
{
    const char *const unread[] = {"true", "head -n 1 >/dev/null", "read -r line"};
    for (size_t i = 0; i < G_N_ELEMENTS(unread); i++)
        assert_unread((SinkOptions){.exec = unread[i]});
    const char *const read[] = {"cat >got", "cp /dev/stdin got", "sort | cat >got"};
    for (size_t i = 0; i < G_N_ELEMENTS(read); i++) {
        deliver((SinkOptions){.exec = read[i]}, 2);
        assert_holds("got", ROW ROW);
        assert_int_equal(unlink("got"), 0);
    }
    deliver((SinkOptions){.exec = "true", .format = FORMAT_CSV}, 0);
}

static void a_loader_must_open_or_keep_the_files_of_its_folder(G_GNUC_UNUSED void **state)
{
    const char *const unread[] = {"cat", "ls -l $DELTAQ_DIR >/dev/null", "rm $DELTAQ_DIR/*"};
    for (size_t i = 0; i < G_N_ELEMENTS(unread); i++)
        assert_unread((SinkOptions){.exec = unread[i], .folder = true});
    const char *const kept[] = {"mv $DELTAQ_DIR/items.jsonl got", "ln -f $DELTAQ_DIR/items.jsonl got",
                                "mv $DELTAQ_DIR taken && mv taken/items.jsonl got"};
    for (size_t i = 0; i < G_N_ELEMENTS(kept); i++) {
        deliver((SinkOptions){.exec = kept[i], .folder = true}, 2);
        assert_holds("got", ROW ROW);
        assert_int_equal(unlink("got"), 0);
    }
    deliver((SinkOptions){.exec = "true", .format = FORMAT_CSV, .folder = true}, 0);
}

#define spool_test(test) cmocka_unit_test_setup_teardown(test, enter, leave)

int main(void)
{
    setenv("TMPDIR", ".", true);
    signal(SIGPIPE, SIG_IGN);
    umask(027);
    const struct CMUnitTest tests[] = {
        spool_test(a_file_appears_whole_or_not_at_all),
        spool_test(files_are_valid_at_any_size),
        spool_test(a_folder_replaces_that_of_an_earlier_request),
        spool_test(nothing_of_the_users_is_replaced),
        spool_test(impossible_outputs_fail_early),
        spool_test(pipes_and_devices_are_written_to),
        spool_test(a_closed_pipe_is_an_error),
        spool_test(a_loader_gets_the_rows_and_nothing_else),
        spool_test(a_loaders_failure_is_named),
        spool_test(a_loader_must_read_its_rows),
        spool_test(a_loader_must_open_or_keep_the_files_of_its_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
