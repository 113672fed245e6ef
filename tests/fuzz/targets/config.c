/* A configuration, then perhaps a NUL and the schema that it can name as input.avsc. Loading one connects to
 * nothing, and here it sees no variable of the caller's and no file outside a folder of its own. */
#include "config/config.h"

#include <glib/gstdio.h>

#include "codec/text.h"
#include "codec/writer_schema.h"
#include "config/document.h"
#include "site.h"

enum {
    /* applications.NAME.datasources.NAME.fields.NAME, where there are JSON Pointers and no files */
    MAPPING_DEPTH = 6
};

static const char *const files[] = {"every.avsc", "item.avsc", "input.avsc", "deltaq.yaml"};
static char *folder;

static void put_file(const char *name, Slice content)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_unlink(path); /* some file systems write a truncated file through to the disk */
    g_assert_true(g_file_set_contents_full(path, content.size ? (const char *)content.data : "",
                                           (gssize)content.size, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
}

static void remove_folder(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autofree char *path = g_build_filename(folder, files[i], NULL);
        g_unlink(path);
    }
    g_rmdir(folder);
}

static void make_folder(void)
{
    folder = g_dir_make_tmp("deltaq-fuzz-XXXXXX", NULL);
    g_assert_true(folder != NULL && atexit(remove_folder) == 0);
    for (size_t i = 0; i < 2; i++) {
        g_autofree char *text = site_file(files[i]);
        put_file(files[i], slice_of_text(text));
    }
    clearenv();
    g_setenv("TZDIR", folder, true);
    g_setenv("SET", "a value", true);
}

/* Judged after variables and escapes are expanded. */
static bool may_leave_folder(const YamlNode *node, int depth)
{
    static const char *const pointers[] = {"rows", "document", "version", NULL};
    if (depth == MAPPING_DEPTH)
        return false;
    if (node->kind == NODE_TEXT && !(node->key != NULL && g_strv_contains(pointers, node->key)))
        return node->text[0] == '/' || strstr(node->text, "..") != NULL;
    for (guint i = 0; i < node->children->len; i++) {
        if (may_leave_folder(node->children->pdata[i], depth + 1))
            return true;
    }
    return false;
}

/* Whatever is accepted must serve a lane. */
static void use(const Application *application)
{
    g_assert(application->datasources->len > 0 && application->topics->len > 0);
    g_assert(schedule_next(application->schedule, 0) > 0);
    if (application->input != INPUT_DEBEZIUM) {
        g_autofree char *text = posting_schema_text(application);
        g_autoptr(Error) error = NULL;
        g_autoptr(WriterSchema) schema = writer_schema_new((const char *[]){text, NULL}, &error);
        if (schema == NULL)
            g_error("the posting schema %s: %s", text, error->message);
    }
    g_autoptr(PostingReader) reader = posting_reader_new(application, ENCODING_JSON);
    Message message = {application->topics->pdata[0], .key = slice_of_text("7"),
                       .value =
                           slice_of_text("{\"changes\":{},\"op\":\"c\",\"id\":7,\"number\":\"7\",\"after\":"
                                         "{\"id\":7},\"items\":[{\"quantity\":2,\"price\":1.5}]}")};
    Posting posting;
    if (posting_read(reader, &message, &posting, NULL))
        check_posting(application, &posting);
}

static void run(Slice input)
{
    if (folder == NULL)
        make_folder();
    g_autoptr(GPtrArray) parts = parts_of(input, '\0', 2);
    /* The loader drops one byte-order mark before the parser sees the text. */
    Slice yaml = parts->len > 0 && part_at(parts, 0).size > 0 ? part_at(parts, 0) : slice_of_text("");
    Error *error = NULL;
    g_autoptr(YamlNode) root = document_parse(text_without_bom(yaml), &(size_t){0}, &error);
    if (!explained(root != NULL, &error) || may_leave_folder(root, 0))
        return;
    put_file("deltaq.yaml", yaml);
    put_file("input.avsc", part_at(parts, 1));
    g_autofree char *path = g_build_filename(folder, "deltaq.yaml", NULL);
    g_autoptr(Config) config = config_load(path, site_check_property, &error);
    g_assert(config != NULL || (error->kind == ERROR_USAGE && g_str_has_prefix(error->message, path)));
    for (guint i = 0; explained(config != NULL, &error) && i < config->applications->len; i++)
        use(config->applications->pdata[i]);
}

const Target config_target = {"config", run, NULL};
