/* Hands the target that TARGET names to libFuzzer. */
#include "fuzz.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const char *corpus;

static void save(Slice input)
{
    g_autofree char *name = g_compute_checksum_for_data(G_CHECKSUM_SHA1, input.data, input.size);
    g_autofree char *path = g_build_filename(corpus, name, NULL);
    g_assert_true(g_file_set_contents_full(path, (const char *)input.data, (gssize)input.size,
                                           G_FILE_SET_CONTENTS_NONE, 0644, NULL));
}

int LLVMFuzzerInitialize(G_GNUC_UNUSED int *argc, G_GNUC_UNUSED char ***argv)
{
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    corpus = g_getenv("DELTAQ_CORPUS");
    if (corpus != NULL)
        each_seed(&TARGET, save);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    TARGET.run(slice_of(data, size));
    return 0;
}
