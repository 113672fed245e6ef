/* Each query runs in a thread that hands over blocks of rows. So the driver works beside the caller, and a
 * caller that gives up leaves the thread behind: no driver can be relied on to return. */
#include <stdatomic.h>

#include "base/limits.h"
#include "database/odbc.h"

enum {
    BLOCK_BYTES = 128 * KIB,
    BLOCKS = 16,
};

#define WAIT_US (100 * MILLISECOND_US)
/* The database's own timeout comes first, since it also ends the work there. */
#define TIMEOUT_MARGIN_US (5 * SECOND_US)
#define FAREWELL_US SECOND_US

struct Database {
    const DatabaseSettings *settings;
    DatabaseVigil vigil;
    void *context;
    Connection *connection; /* counts references */
};

/* What the two threads share; it counts references. */
typedef struct {
    Connection *connection;
    Query query;
    GAsyncQueue *empty;
    GAsyncQueue *filled; /* after the last block, the job itself */
    Buffer blocks[BLOCKS];
    atomic_bool abandoned;
    GPtrArray *columns;
    Error *error;
} Job;

static void connection_release(Connection *connection)
{
    g_atomic_rc_box_release_full(connection, (GDestroyNotify)connection_clear);
}

static void job_clear(void *opaque)
{
    Job *job = opaque;
    connection_release(job->connection);
    g_free((char *)job->query.sql);
    g_free((Parameter *)job->query.parameters);
    g_async_queue_unref(job->empty);
    g_async_queue_unref(job->filled);
    for (size_t i = 0; i < BLOCKS; i++)
        buffer_release(&job->blocks[i]);
    g_clear_pointer(&job->columns, g_ptr_array_unref);
    error_free(job->error);
}

static void job_release(Job *job)
{
    g_atomic_rc_box_release_full(job, job_clear);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Job, job_release)

static void fetch_all(Job *job)
{
    if (!job->connection->connected && !connection_open(job->connection, &job->error))
        return;
    g_autoptr(Statement) statement = statement_open(job->connection, &job->query, &job->error);
    if (statement == NULL)
        return;
    job->columns = g_ptr_array_ref(statement_columns(statement));
    for (bool ended = false; !ended && !job->abandoned;) {
        Buffer *block = g_async_queue_pop(job->empty);
        for (block->size = 0; !ended && !job->abandoned && block->size < BLOCK_BYTES;) {
            if (!statement_fetch(statement, block, &ended, &job->error))
                return;
        }
        g_async_queue_push(job->filled, block);
    }
}

static void *work(void *opaque)
{
    Job *job = opaque;
    fetch_all(job);
    g_async_queue_push(job->filled, job);
    job_release(job);
    return NULL;
}

static Job *job_new(Connection *connection, const Query *query)
{
    Job *job = g_atomic_rc_box_new0(Job);
    job->connection = g_atomic_rc_box_acquire(connection);
    job->query = (Query){g_strdup(query->sql),
                         g_memdup2(query->parameters, query->parameter_count * sizeof(Parameter)),
                         query->parameter_count};
    job->empty = g_async_queue_new();
    job->filled = g_async_queue_new();
    for (size_t i = 0; i < BLOCKS; i++)
        g_async_queue_push(job->empty, &job->blocks[i]);
    return job;
}

static bool put_block(const Buffer *block, guint width, CellsSink sink, void *context, Error **error)
{
    g_autofree Slice *cells = g_new(Slice, width);
    for (size_t at = 0; at < block->size;) {
        for (guint i = 0; i < width; i++) {
            int32_t size;
            memcpy(&size, block->data + at, sizeof size);
            at += sizeof size;
            cells[i] = size < 0 ? (Slice){0} : slice_of(block->data + at, (size_t)size);
            at += cells[i].size;
        }
        if (!sink(context, cells, error))
            return false;
    }
    return true;
}

static bool refuse_silence(const Database *database, Error **error)
{
    g_autofree char *timeout = duration_text(database->settings->timeout_us);
    error_raise(error, ERROR_FAILED, "database_timed_out", "the database has given nothing for {timeout}",
                fact_text("timeout", timeout));
    return error_hint(error, "the connection may be lost; for a slow query, raise the database's `timeout`");
}

/* True once the thread has ended, whatever became of the query. */
static bool take_blocks(const Database *database, Job *job, CellsSink sink, void *context, Error **error)
{
    for (int64_t silence_us = 0; database->vigil == NULL || database->vigil(database->context, error);) {
        void *next = g_async_queue_timeout_pop(job->filled, WAIT_US);
        if (next == job)
            return true;
        silence_us = next ? 0 : silence_us + WAIT_US;
        if (silence_us > database->settings->timeout_us + TIMEOUT_MARGIN_US)
            return refuse_silence(database, error);
        if (next == NULL)
            continue;
        bool taken = put_block(next, job->columns->len, sink, context, error);
        g_async_queue_push(job->empty, next);
        if (!taken)
            return false;
    }
    return false;
}

/* True if the thread has ended soon. */
static bool abandon(Job *job)
{
    job->abandoned = true;
    void *next;
    while ((next = g_async_queue_timeout_pop(job->filled, FAREWELL_US)) != NULL && next != job)
        g_async_queue_push(job->empty, next);
    return next == job;
}

static GPtrArray *run(Database *database, const Query *query, CellsSink sink, void *context, Error **error)
{
    Connection *connection = database->connection;
    if (database->settings->unset != NULL) {
        error_pass_copy(error, database->settings->unset);
        return NULL;
    }
    if (connection->text == NULL && !connection_prepare(connection, database->settings, error))
        return NULL;
    g_autoptr(Job) job = job_new(connection, query);
    GThread *thread = g_thread_new("database", work, g_atomic_rc_box_acquire(job));
    bool taken = take_blocks(database, job, sink, context, error);
    if (taken || abandon(job))
        g_thread_join(thread);
    else
        g_thread_unref(thread);
    return taken && (job->error == NULL || error_pass(error, &job->error)) ? g_ptr_array_ref(job->columns)
                                                                           : NULL;
}

bool database_query(Database *database, const Query *query, CellsSink sink, void *context, Error **error)
{
    g_autoptr(GPtrArray) columns = run(database, query, sink, context, error);
    return columns != NULL;
}

static bool ignore_cells(G_GNUC_UNUSED void *context, G_GNUC_UNUSED const Slice *cells,
                         G_GNUC_UNUSED Error **error)
{
    return true;
}

GPtrArray *database_describe(Database *database, const char *sql, Error **error)
{
    return run(database, &(Query){.sql = sql}, ignore_cells, NULL, error);
}

Database *database_new(const DatabaseSettings *settings, DatabaseVigil vigil, void *context)
{
    Database *database = g_new(Database, 1);
    *database = (Database){settings, vigil, context, g_atomic_rc_box_new0(Connection)};
    return database;
}

void database_free(Database *database)
{
    connection_release(database->connection);
    g_free(database);
}

SqlDialect database_dialect(const Database *database)
{
    return database->connection->dialect;
}

void database_put_name(const Database *database, const char *name, GString *sql)
{
    const char *quote = database->connection->quote;
    g_string_append(sql, quote);
    for (; *name != '\0'; name++) {
        g_string_append(sql, *name == quote[0] ? quote : "");
        g_string_append_c(sql, *name);
    }
    g_string_append(sql, quote);
}
