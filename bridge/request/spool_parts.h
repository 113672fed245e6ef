/* What spool.c is made of. */
#pragma once

#include "request/spool.h"

/* spool_file.c. `place` names a file in messages. */

/* Sets the error for a write that failed with errno, and returns false. */
bool spool_write_failed(const char *place, Error **error);
/* Takes the descriptor. With `durable`, finishing waits for the disk. Finishing sets `rows`. */
RowSink *spool_file_new(int descriptor, const char *place, RowFormat format, bool durable, int64_t *rows);
/* Copies the whole file to a pipe or device, or with "-" to standard output. */
bool spool_file_copy(int descriptor, const char *place, Error **error);

/* spool_target.c */

typedef enum {
    TARGET_FILE,
    TARGET_FOLDER,
    TARGET_STREAM,
    TARGET_LOADER,
} TargetKind;

typedef struct {
    TargetKind kind;
    char *path; /* of a file or folder, with links followed */
    char *home; /* the folder in which the rows wait */
    int access; /* the permissions of what will be replaced, or -1 */
} Target;

/* Fails if the rows could not be delivered there. The caller frees the texts even then. */
bool target_find(Target *target, const SinkOptions *options, Error **error);
/* Renames the file or folder `spooled` to the target. A folder that was there ends up as `spooled`. */
bool target_replace(const Target *target, const char *spooled, Error **error);

/* spool_loader.c */

typedef struct {
    char *path;
    int64_t rows;
} SpooledFile;

typedef struct {
    const char *request;
    const char *pointer; /* may be NULL */
    const char *folder;  /* NULL if the rows are in `input` */
    int input;
    const GPtrArray *files; /* of SpooledFile: those in the folder, or the one that is `input` */
    const GArray *locks;    /* of int: descriptors that the loader inherits, so that they last as it does */
} Load;

/* Runs the shell command of `options`, and fails unless it reads the rows and exits with 0. */
bool loader_run(const SinkOptions *options, const Load *load, Error **error);

/* spool_reading.c */

typedef struct Reading Reading;

/* Before the loader starts. `load` must outlive the result. */
Reading *reading_watch(const Load *load);
void reading_free(Reading *reading);
/* After it has ended. Fails if it has surely left rows unread. */
bool reading_check(Reading *reading, Error **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Reading, reading_free)
