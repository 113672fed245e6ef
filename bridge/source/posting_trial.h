/* What the bridge would make of a JSON Lines file of postings. */
#pragma once

#include "model/application.h"

typedef struct {
    int64_t line;
    char *reason;
} TrialRejection;

typedef struct {
    char *file;
    int64_t postings; /* the rejected ones too */
    int64_t rejected;
    int64_t *rows;      /* by the datasource's index in the application */
    GArray *rejections; /* of TrialRejection: the first ones */
} PostingTrial;

/* "-" is standard input; `encoding` may be NULL. Fails only if the file cannot be read to its end. Unknown
 * fields are logged as one warning. */
PostingTrial *posting_trial_run(const Application *application, const char *path, const char *encoding,
                                int64_t rejections_max, Error **error);
void posting_trial_free(PostingTrial *trial);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PostingTrial, posting_trial_free)
