#include "source/posting_trial.h"

#include "base/limits.h"
#include "base/log.h"
#include "base/progress.h"
#include "posting/encode.h"
#include "source/lines.h"
#include "source/posting_file.h"

typedef struct {
    const Application *application;
    PostingReader *reader;
    LineReader lines;
    int64_t rejections_max;
    Buffer key;
} Pass;

void posting_trial_free(PostingTrial *trial)
{
    for (guint i = 0; i < trial->rejections->len; i++)
        g_free(g_array_index(trial->rejections, TrialRejection, i).reason);
    g_array_unref(trial->rejections);
    g_free(trial->rows);
    g_free(trial->file);
    g_free(trial);
}

/* The message is the one that `post` would send. */
static bool count_rows(Pass *pass, Slice line, int64_t *rows, Error **error)
{
    Slice document;
    if (!posting_document(pass->reader, line, &document, error))
        return false;
    pass->key.size = 0;
    buffer_append(&pass->key, document);
    Message message = {.topic = pass->application->topic, .key = buffer_slice(&pass->key), .value = line};
    Posting posting;
    if (!posting_read(pass->reader, &message, &posting, error))
        return false;
    for (size_t i = 0; i < posting.group_count; i++)
        rows[posting.groups[i].datasource] += posting.groups[i].rows;
    return true;
}

static bool try_lines(Pass *pass, PostingTrial *trial, Error **error)
{
    g_auto(Progress) progress = progress_begin("postings checked", 0);
    Slice line;
    while (line_reader_next(&pass->lines, &line, error)) {
        if (line.data == NULL)
            return true;
        progress_update(&progress, ++trial->postings);
        g_autoptr(Error) reason = NULL;
        if (count_rows(pass, line, trial->rows, &reason) || trial->rejected++ >= pass->rejections_max)
            continue;
        TrialRejection rejection = {pass->lines.number, g_utf8_make_valid(reason->message, -1)};
        g_array_append_val(trial->rejections, rejection);
    }
    return line_reader_locate(&pass->lines, error);
}

PostingTrial *posting_trial_run(const Application *application, const char *path, const char *encoding,
                                int64_t rejections_max, Error **error)
{
    g_autoptr(Input) input =
        posting_file_check_input(application, error) ? input_open(path, encoding, error) : NULL;
    if (input == NULL)
        return NULL;
    g_autoptr(PostingReader) reader = posting_reader_new(application, ENCODING_JSON);
    g_autoptr(PostingTrial) trial = g_new(PostingTrial, 1);
    *trial = (PostingTrial){.file = g_strdup(input_name(input)),
                            .rows = g_new0(int64_t, application->datasources->len),
                            .rejections = g_array_new(FALSE, FALSE, sizeof(TrialRejection))};
    Pass pass = {.application = application,
                 .reader = reader,
                 .lines = {.input = input, .line_bytes_max = POSTING_BYTES_MAX},
                 .rejections_max = rejections_max};
    bool done = try_lines(&pass, trial, error);
    buffer_release(&pass.key);
    const char *unknown = NULL;
    if (posting_reader_take_unknown(reader, &unknown) > 0)
        log_warning("fields that the schema lacks would be ignored; the first is '%s'", unknown);
    return done ? g_steal_pointer(&trial) : NULL;
}
