/* Faults for the end-to-end tests. The linker puts these functions between the bridge and its libraries, so
 * the bridge itself has no test hooks.
 *
 * $DELTAQ_FAULTS is a list of ACTION:POINT:N, with commas: the Nth time that the process passes POINT, it
 * acts.
 *
 *   journal_read     a lane that recovers has read its checkpoint
 *   staged           postings have reached the store
 *   packages_sent    the broker has a batch's packages
 *   checkpoint_sent  and its checkpoint
 *   committed        and has committed them
 *   change_decided   a command has read the requests or the catalog, and is about to write to it
 *   change_sent      the broker has that change, and any rows that go with it
 *   change_committed and has committed them
 *   any_commit       any transaction has committed
 *   deleting         trimming is about to delete
 *
 *   kill       SIGKILL
 *   stall      the thread makes the file POINT in $DELTAQ_FAULT_FLAGS, and waits until it is removed
 *   misreport  at `committed` and `change_committed` only: the commit returns an error
 *   fail       at `packages_sent` only: the next record is not taken, so the batch must be aborted
 *
 * The list may also have `no_topic_ids`, as with librdkafka before 2.3.
 *
 * The disk looks full while $DELTAQ_FAULT_FLAGS has a file `disk_full`. The time of day is ahead by
 * $DELTAQ_FAULT_CLOCK_SECONDS, less half an hour while there is a file `clock_back`. The file
 * `unsynced_commit` is made when a transaction commits while staged postings are in the store's log, and that
 * is not synced. */
#include <glib.h>
#include <librdkafka/rdkafka.h>
#include <rocksdb/c.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>

#include "base/instant.h"

/* A write that only drops chunks or notes a position is smaller, and the tests stage more at a time. */
#define CHUNK_BYTES_MIN 1024
#define PATIENCE_MS 60000

typedef struct {
    const char *name;
    atomic_int passes;
} Point;

static Point journal_read = {.name = "journal_read"};
static Point staged = {.name = "staged"};
static Point packages_sent = {.name = "packages_sent"};
static Point checkpoint_sent = {.name = "checkpoint_sent"};
static Point committed = {.name = "committed"};
static Point change_decided = {.name = "change_decided"};
static Point change_sent = {.name = "change_sent"};
static Point change_committed = {.name = "change_committed"};
static Point any_commit = {.name = "any_commit"};
static Point deleting = {.name = "deleting"};

/* How far this thread's transaction has come. One that is neither a batch nor a change passes no point. */
static _Thread_local enum {
    NO_PACKAGES,
    HAS_PACKAGES,
    HAS_CHECKPOINT,
    COMMITTING,
    HAS_CHANGE,
    COMMITTING_CHANGE
} progress;

static atomic_bool unsynced;
static _Thread_local bool drives_lane;

static bool is_listed(const char *fault)
{
    const char *plan = getenv("DELTAQ_FAULTS");
    g_auto(GStrv) faults = g_strsplit(plan != NULL ? plan : "", ",", -1);
    return g_strv_contains((const char *const *)faults, fault);
}

static bool planned(const char *action, const Point *point, int pass)
{
    g_autofree char *fault = g_strdup_printf("%s:%s:%d", action, point->name, pass);
    return is_listed(fault);
}

static char *flag_path(const char *name)
{
    return g_build_filename(getenv("DELTAQ_FAULT_FLAGS"), name, NULL);
}

static bool has_flag(const char *name)
{
    g_autofree char *flag = flag_path(name);
    return g_file_test(flag, G_FILE_TEST_EXISTS);
}

static void raise_flag(const char *name)
{
    g_autofree char *flag = flag_path(name);
    if (!g_file_set_contents(flag, "", 0, NULL))
        g_error("cannot make %s", flag);
}

static void stall(const Point *point)
{
    raise_flag(point->name);
    int64_t deadline_us = g_get_monotonic_time() + (PATIENCE_MS * MILLISECOND_US);
    while (has_flag(point->name) && g_get_monotonic_time() < deadline_us)
        g_usleep(10 * MILLISECOND_US);
}

/* Returns how often the point has been passed, this time included. */
static int pass_point(Point *point)
{
    int pass = atomic_fetch_add(&point->passes, 1) + 1;
    if (planned("kill", point, pass))
        (void)raise(SIGKILL);
    if (planned("stall", point, pass))
        stall(point);
    return pass;
}

static const char *topic_of(const rd_kafka_vu_t *parts, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (parts[i].vtype == RD_KAFKA_VTYPE_TOPIC)
            return parts[i].u.cstr;
    }
    return "";
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming) */
__typeof__(rd_kafka_consume_stop) __real_rd_kafka_consume_stop, __wrap_rd_kafka_consume_stop;
__typeof__(rd_kafka_init_transactions) __real_rd_kafka_init_transactions, __wrap_rd_kafka_init_transactions;
__typeof__(rd_kafka_begin_transaction) __real_rd_kafka_begin_transaction, __wrap_rd_kafka_begin_transaction;
__typeof__(rd_kafka_produceva) __real_rd_kafka_produceva, __wrap_rd_kafka_produceva;
__typeof__(rd_kafka_commit_transaction) __real_rd_kafka_commit_transaction,
    __wrap_rd_kafka_commit_transaction;
__typeof__(rd_kafka_DeleteRecords) __real_rd_kafka_DeleteRecords, __wrap_rd_kafka_DeleteRecords;
__typeof__(rocksdb_write) __real_rocksdb_write, __wrap_rocksdb_write;
__typeof__(rocksdb_flush_wal) __real_rocksdb_flush_wal, __wrap_rocksdb_flush_wal;
__typeof__(statvfs) __real_statvfs, __wrap_statvfs;
__typeof__(g_get_real_time) __real_g_get_real_time, __wrap_g_get_real_time;

rd_kafka_error_t *__wrap_rd_kafka_init_transactions(rd_kafka_t *producer, int timeout_ms)
{
    char id[256] = "";
    size_t size = sizeof id;
    rd_kafka_conf_get(rd_kafka_conf(producer), "transactional.id", id, &size);
    drives_lane |= strstr(id, ".lane.") != NULL;
    return __real_rd_kafka_init_transactions(producer, timeout_ms);
}

int __wrap_rd_kafka_consume_stop(rd_kafka_topic_t *topic, int32_t partition)
{
    /* The thread that trims reads checkpoints too, but only after the catalog. A lane may read that too. */
    static _Thread_local bool read_catalog;
    read_catalog |= g_str_has_suffix(rd_kafka_topic_name(topic), ".catalog");
    int result = __real_rd_kafka_consume_stop(topic, partition);
    if ((drives_lane || !read_catalog) && strstr(rd_kafka_topic_name(topic), ".state.") != NULL)
        pass_point(&journal_read);
    return result;
}

rd_kafka_error_t *__wrap_rd_kafka_begin_transaction(rd_kafka_t *producer)
{
    progress = NO_PACKAGES;
    return __real_rd_kafka_begin_transaction(producer);
}

rd_kafka_error_t *__wrap_rd_kafka_produceva(rd_kafka_t *producer, const rd_kafka_vu_t *parts, size_t count)
{
    const char *topic = topic_of(parts, count);
    if (strstr(topic, ".delta.") != NULL) {
        progress = HAS_PACKAGES;
    } else if (strstr(topic, ".state.") != NULL && progress == HAS_PACKAGES) {
        progress = HAS_CHECKPOINT;
        if (planned("fail", &packages_sent, pass_point(&packages_sent)))
            return rd_kafka_error_new(RD_KAFKA_RESP_ERR__QUEUE_FULL, "a planned failure");
    } else if ((g_str_has_suffix(topic, ".requests") || g_str_has_suffix(topic, ".catalog")) &&
               progress == NO_PACKAGES) {
        progress = HAS_CHANGE;
        pass_point(&change_decided);
    }
    return __real_rd_kafka_produceva(producer, parts, count);
}

rd_kafka_error_t *__wrap_rd_kafka_commit_transaction(rd_kafka_t *producer, int timeout_ms)
{
    if (progress == HAS_CHECKPOINT || progress == HAS_CHANGE) {
        progress = progress == HAS_CHANGE ? COMMITTING_CHANGE : COMMITTING;
        rd_kafka_flush(producer, PATIENCE_MS);
        pass_point(progress == COMMITTING ? &checkpoint_sent : &change_sent);
    }
    if (unsynced)
        raise_flag("unsynced_commit");
    /* A commit that timed out goes on, and is called again. */
    rd_kafka_error_t *error = __real_rd_kafka_commit_transaction(producer, timeout_ms);
    if (error == NULL)
        pass_point(&any_commit);
    Point *point = progress == COMMITTING ? &committed : &change_committed;
    if (error == NULL && (progress == COMMITTING || progress == COMMITTING_CHANGE) &&
        planned("misreport", point, pass_point(point)))
        return rd_kafka_error_new(RD_KAFKA_RESP_ERR_UNKNOWN, "a misreported commit");
    return error;
}

void __wrap_rd_kafka_DeleteRecords(rd_kafka_t *client, rd_kafka_DeleteRecords_t **deletions, size_t count,
                                   const rd_kafka_AdminOptions_t *options, rd_kafka_queue_t *results)
{
    pass_point(&deleting);
    __real_rd_kafka_DeleteRecords(client, deletions, count, options, results);
}

void __wrap_rocksdb_write(rocksdb_t *db, const rocksdb_writeoptions_t *options, rocksdb_writebatch_t *batch,
                          char **failure)
{
    size_t bytes = 0;
    rocksdb_writebatch_data(batch, &bytes);
    __real_rocksdb_write(db, options, batch, failure);
    if (bytes >= CHUNK_BYTES_MIN) {
        unsynced = true;
        pass_point(&staged);
    }
}

void __wrap_rocksdb_flush_wal(rocksdb_t *db, unsigned char sync, char **failure)
{
    __real_rocksdb_flush_wal(db, sync, failure);
    if (sync)
        unsynced = false;
}

#if RD_KAFKA_VERSION >= 0x020300ff
__typeof__(rd_kafka_TopicDescription_topic_id) __real_rd_kafka_TopicDescription_topic_id,
    __wrap_rd_kafka_TopicDescription_topic_id;

const rd_kafka_Uuid_t *__wrap_rd_kafka_TopicDescription_topic_id(const rd_kafka_TopicDescription_t *topic)
{
    static rd_kafka_Uuid_t *none;
    if (g_once_init_enter(&none))
        g_once_init_leave(&none, rd_kafka_Uuid_new(0, 0));
    return is_listed("no_topic_ids") ? none : __real_rd_kafka_TopicDescription_topic_id(topic);
}
#endif

int __wrap_statvfs(const char *path, struct statvfs *disk)
{
    int result = __real_statvfs(path, disk);
    if (result == 0 && has_flag("disk_full"))
        disk->f_bavail = disk->f_bfree = 0;
    return result;
}

gint64 __wrap_g_get_real_time(void)
{
    const char *ahead = getenv("DELTAQ_FAULT_CLOCK_SECONDS");
    int64_t ahead_us = ahead != NULL ? g_ascii_strtoll(ahead, NULL, 10) * SECOND_US : 0;
    if (has_flag("clock_back"))
        ahead_us -= 30 * MINUTE_US;
    return __real_g_get_real_time() + ahead_us;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming) */
