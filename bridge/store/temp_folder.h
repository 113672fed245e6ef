/* A private, hidden folder that lasts as long as a process needs it. Whoever has one of its two descriptors
 * holds a lock, so the next one to make such a folder in the same place can tell and remove those of killed
 * processes, whichever container they were in. */
#pragma once

#include "base/error.h"

typedef struct {
    char *path;    /* absolute */
    int lock;      /* the folder itself */
    int lock_file; /* an empty file in it: over NFS, other machines see only the locks of files */
} TempFolder;

TempFolder *temp_folder_new(const char *parent, Error **error);
/* Removes it, with all that is in it, unless a child still has one of the descriptors. */
void temp_folder_free(TempFolder *folder);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TempFolder, temp_folder_free)
