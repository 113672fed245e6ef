#include "source/outbox.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/progress.h"

/* In the file, each posting is this, its key and its value. */
typedef struct {
    int64_t line;
    size_t key_bytes;
    size_t value_bytes;
    size_t is_tombstone; /* no narrower, so that no padding is written */
} Entry;

struct Outbox {
    char *source;
    FILE *file;
    int64_t count;
    int64_t bytes;
};

static bool fail_file(Error **error)
{
    const char *cause = g_strerror(errno);
    error_raise(error, ERROR_FAILED, "file_unwritable", "cannot keep the postings in {path}: {reason}",
                fact_text("path", g_get_tmp_dir()), fact_text("reason", cause));
    return error_hint(error, "nothing was posted; set TMPDIR to a folder with room for them");
}

Outbox *outbox_new(const char *source, Error **error)
{
    g_autofree char *path = g_build_filename(g_get_tmp_dir(), "deltaq-XXXXXX", NULL);
    int fd = g_mkstemp(path);
    FILE *file = fd >= 0 && unlink(path) == 0 ? fdopen(fd, "w+b") : NULL;
    if (file == NULL) {
        fail_file(error);
        if (fd >= 0)
            close(fd);
        return NULL;
    }
    Outbox *outbox = g_new(Outbox, 1);
    *outbox = (Outbox){.source = g_strdup(source), .file = file};
    return outbox;
}

void outbox_free(Outbox *outbox)
{
    if (outbox == NULL)
        return;
    fclose(outbox->file);
    g_free(outbox->source);
    g_free(outbox);
}

bool outbox_add(Outbox *outbox, int64_t line, Slice key, Slice value, Error **error)
{
    Entry entry = {line, key.size, value.size, value.data == NULL};
    if (fwrite(&entry, sizeof entry, 1, outbox->file) != 1 ||
        fwrite(key.data, 1, key.size, outbox->file) != key.size ||
        (value.size > 0 && fwrite(value.data, 1, value.size, outbox->file) != value.size))
        return fail_file(error);
    outbox->bytes += (int64_t)(key.size + value.size);
    outbox->count++;
    return true;
}

int64_t outbox_count(const Outbox *outbox)
{
    return outbox->count;
}

int64_t outbox_bytes(const Outbox *outbox)
{
    return outbox->bytes;
}

static bool send_next(Outbox *outbox, Sender *sender, Buffer *scratch, Error **error)
{
    Entry entry;
    if (fread(&entry, sizeof entry, 1, outbox->file) != 1)
        return fail_file(error);
    size_t size = entry.key_bytes + entry.value_bytes;
    uint8_t *bytes = buffer_reserve(scratch, size);
    if (fread(bytes, 1, size, outbox->file) != size)
        return fail_file(error);
    Slice key = slice_of(bytes, entry.key_bytes);
    Slice value = entry.is_tombstone ? (Slice){0} : slice_of(bytes + entry.key_bytes, entry.value_bytes);
    if (sender_check_size(sender, key, value, error))
        return sender_put(sender, key, value, error);
    return entry.line > 0 ? error_prefix(error, "%s:%" PRId64, outbox->source, entry.line)
                          : error_prefix(error, "the row '%.*s'", SLICE_ARGS(key));
}

bool outbox_send(Outbox *outbox, Sender *sender, Error **error)
{
    if (fseek(outbox->file, 0, SEEK_SET) != 0)
        return fail_file(error);
    g_auto(Progress) progress = progress_begin("postings sent", outbox->count);
    g_auto(Buffer) scratch = {0};
    for (int64_t sent = 0; sent < outbox->count; progress_update(&progress, ++sent)) {
        if (!send_next(outbox, sender, &scratch, error))
            return false;
    }
    return true;
}
