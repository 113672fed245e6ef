/* What spool.c is made of. */
#pragma once

#include "request/spool.h"

/* spool_file.c. `place` names a file in messages. */

/* Sets the error for a write that failed with errno, and returns false. */
bool spool_write_failed(const char *place, Error **error);
/* Takes the descriptor. With `durable`, finishing waits for the disk. */
RowSink *spool_file_new(int descriptor, const char *place, RowFormat format, bool durable);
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
    const char *request;
    const char *pointer; /* may be NULL */
    const char *folder;  /* NULL if the rows are in `input` */
    int input;
} Load;

/* Runs the shell command of `options`, and fails unless it exits with 0. */
bool loader_run(const SinkOptions *options, const Load *load, Error **error);
