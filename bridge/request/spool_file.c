#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "base/limits.h"
#include "codec/container.h"
#include "request/spool_parts.h"

#define WINDOW_BYTES (8 * MIB)

typedef struct {
    RowSink sink;
    int descriptor;
    char *place;
    RowFormat format;
    bool durable;
    Buffer frame; /* what goes before the block */
    Buffer block;
    int64_t rows_written;
    int64_t *rows_finished;
    off_t bytes_written;
    off_t bytes_sent; /* on their way to the disk */
} SpoolFile;

bool spool_write_failed(const char *place, Error **error)
{
    int cause = errno;
    error_raise(error, ERROR_FAILED, "file_unwritable", "cannot write {path}: {reason}",
                fact_text("path", place), fact_text("reason", g_strerror(cause)));
    if (cause == EPIPE)
        return error_hint(error, "the program that reads the rows ended before it had them all");
    if (cause == ENOSPC || cause == EDQUOT || cause == EFBIG)
        return error_hint(error, "free some space, or choose a larger disk with --out or TMPDIR");
    return error_hint(error, "check that the folder exists and that this user may write there");
}

static bool write_all(int descriptor, Slice bytes, const char *place, Error **error)
{
    for (size_t done = 0; done < bytes.size;) {
        ssize_t written = write(descriptor, bytes.data + done, bytes.size - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = descriptor, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return spool_write_failed(place, error);
    }
    return true;
}

/* Sends each window to the disk, and drops the one before it from the page cache. A large file then reuses a
 * few pages, which is several times as quick as taking new ones, and crowds out nobody's cache. */
static bool write_behind(SpoolFile *file, Error **error)
{
    for (; file->bytes_written - file->bytes_sent >= WINDOW_BYTES; file->bytes_sent += WINDOW_BYTES) {
        sync_file_range(file->descriptor, file->bytes_sent, WINDOW_BYTES, SYNC_FILE_RANGE_WRITE);
        off_t earlier = file->bytes_sent - WINDOW_BYTES;
        if (earlier < 0)
            continue;
        /* A failed write is reported once, so fsync would not tell of it again. */
        if (sync_file_range(file->descriptor, earlier, WINDOW_BYTES, SYNC_FILE_RANGE_WAIT_AFTER) != 0 &&
            errno != ENOSYS)
            return spool_write_failed(file->place, error);
        posix_fadvise(file->descriptor, earlier, WINDOW_BYTES, POSIX_FADV_DONTNEED);
    }
    return true;
}

static bool write_block(SpoolFile *file, Error **error)
{
    int64_t rows = file->sink.rows - file->rows_written;
    if (file->format.format == FORMAT_AVRO && rows > 0) {
        container_put_block_start(&file->frame, rows, file->block.size);
        container_put_block_end(&file->block);
    }
    if (!write_all(file->descriptor, buffer_slice(&file->frame), file->place, error) ||
        !write_all(file->descriptor, buffer_slice(&file->block), file->place, error))
        return false;
    file->bytes_written += (off_t)(file->frame.size + file->block.size);
    file->frame.size = file->block.size = 0;
    file->rows_written += rows;
    return write_behind(file, error);
}

static bool put(RowSink *sink, const Slice *values, Error **error)
{
    SpoolFile *file = (SpoolFile *)sink;
    format_put_row(&file->format, values, &file->block);
    if (file->format.format != FORMAT_AVRO)
        buffer_append_byte(&file->block, '\n');
    return file->block.size < FILE_BLOCK_BYTES || write_block(file, error);
}

static bool put_whole(RowSink *sink, Slice row, Slice added, Error **error)
{
    SpoolFile *file = (SpoolFile *)sink;
    buffer_append(&file->block, row);
    buffer_append(&file->block, added);
    return file->block.size < FILE_BLOCK_BYTES || write_block(file, error);
}

static bool finish(RowSink *sink, Error **error)
{
    SpoolFile *file = (SpoolFile *)sink;
    *file->rows_finished = sink->rows;
    return write_block(file, error) &&
           (!file->durable || fsync(file->descriptor) == 0 || spool_write_failed(file->place, error));
}

static void spool_file_free(RowSink *sink)
{
    SpoolFile *file = (SpoolFile *)sink;
    close(file->descriptor);
    buffer_release(&file->frame);
    buffer_release(&file->block);
    g_free(file->place);
    g_free(file);
}

RowSink *spool_file_new(int descriptor, const char *place, RowFormat format, bool durable, int64_t *rows)
{
    SpoolFile *file = g_new(SpoolFile, 1);
    *file = (SpoolFile){
        .sink = {put, finish, spool_file_free, .put_whole = format.format == FORMAT_AVRO ? put_whole : NULL},
        .descriptor = descriptor,
        .place = g_strdup(place),
        .format = format,
        .durable = durable,
    };
    file->rows_finished = rows;
    format_put_header(&format, &file->frame);
    return &file->sink;
}

static bool copy(int from, int to, const char *place, Error **error)
{
    g_autofree uint8_t *block = g_malloc(FILE_BLOCK_BYTES);
    ssize_t size = 0;
    for (off_t offset = 0; (size = pread(from, block, FILE_BLOCK_BYTES, offset)) > 0; offset += size) {
        if (!write_all(to, slice_of(block, (size_t)size), place, error))
            return false;
    }
    return size == 0 ||
           error_raise(error, ERROR_FAILED, "file_unreadable", "cannot read the spooled rows: {reason}",
                       fact_text("reason", g_strerror(errno)));
}

bool spool_file_copy(int descriptor, const char *place, Error **error)
{
    if (g_str_equal(place, "-"))
        return copy(descriptor, STDOUT_FILENO, "standard output", error);
    int stream = open(place, O_WRONLY | O_NOCTTY | O_CLOEXEC);
    if (stream < 0)
        return spool_write_failed(place, error);
    bool copied = copy(descriptor, stream, place, error);
    close(stream);
    return copied;
}
