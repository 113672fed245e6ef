/* A private, hidden folder that lasts as long as its process needs it. The process holds a lock on it, so
 * the next one to make such a folder in the same place can tell and remove those of killed processes. */
#pragma once

#include "base/error.h"

typedef struct {
    char *path; /* absolute */
    int lock;
} TempFolder;

TempFolder *temp_folder_new(const char *parent, Error **error);
/* Removes it, with all that is in it. */
void temp_folder_free(TempFolder *folder);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TempFolder, temp_folder_free)
