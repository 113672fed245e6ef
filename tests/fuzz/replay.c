/* Runs a target's seeds and past findings, or the files of a folder, without libFuzzer. */
#include <stdio.h>

#include "fuzz.h"

static const Target *const targets[] = {&avro_target,    &chunk_target,  &config_target,
                                        &cron_target,    &json_target,   &package_target,
                                        &pointer_target, &record_target, &selection_target};

static const Target *chosen;
static size_t count;

static void replay(Slice input)
{
    g_autoptr(GBytes) exact = g_bytes_new(input.data, input.size);
    chosen->run(slice_of_bytes(exact));
    count++;
}

int main(int argc, char **argv)
{
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    for (size_t i = 0; argc > 1 && i < G_N_ELEMENTS(targets); i++)
        chosen = g_str_equal(argv[1], targets[i]->name) ? targets[i] : chosen;
    if (chosen == NULL) {
        fputs("usage: fuzz_replay TARGET [FOLDER]\n", stderr);
        return 2;
    }
    if (argc > 2)
        each_file(argv[2], replay);
    else
        each_seed(chosen, replay);
    printf("%zu inputs\n", count);
    return count == 0;
}
