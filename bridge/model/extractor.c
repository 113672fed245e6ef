#include "model/extractor.h"

const char *const delta_names[] = {
    [DELTA_TIMESTAMP] = "timestamp", [DELTA_DAY] = "day",
    [DELTA_COUNTER] = "counter",     [DELTA_CHANGE_POINTERS] = "change_pointers",
    [DELTA_FULL] = "full",           NULL,
};

void database_settings_free(DatabaseSettings *settings)
{
    g_free(settings->connection);
    g_free(settings->user);
    g_free(settings->password);
    g_free(settings->password_file);
    error_free(settings->unset);
    g_free(settings);
}

void extractor_free(Extractor *extractor)
{
    if (extractor == NULL)
        return;
    g_free(extractor->query);
    g_free(extractor->field);
    g_free(extractor->pointers);
    schedule_free(extractor->schedule);
    schedule_free(extractor->compare);
    g_free(extractor);
}
