#include "model/application.h"

#include "base/limits.h"

Application *application_new(const char *name)
{
    Application *application = g_new(Application, 1);
    *application = (Application){
        .name = g_strdup(name),
        .number = -1,
        .luw_documents = LUW_DOCUMENTS_MAX,
        .lanes = 1,
        .schemas = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .topics = g_ptr_array_new(),
        .names = g_ptr_array_new_with_free_func(g_free),
        .decimals = DECIMALS_UNSAID,
        .datasources = g_ptr_array_new_with_free_func((GDestroyNotify)datasource_free),
    };
    return application;
}

void application_free(Application *application)
{
    if (application == NULL)
        return;
    g_free(application->name);
    g_free(application->topic);
    g_free(application->confirmations);
    schedule_free(application->schedule);
    schedule_free(application->setup_refresh);
    g_ptr_array_unref(application->datasources);
    g_ptr_array_unref(application->topics);
    g_hash_table_unref(application->schemas);
    g_ptr_array_unref(application->names);
    extractor_free(application->extractor);
    path_free(application->document);
    path_free(application->version);
    path_free(application->id);
    g_free(application->transaction_topic);
    g_free(application->settings);
    g_free(application);
}

int datasource_slot(const Application *application, const char *name)
{
    for (guint slot = 0; slot < application->datasources->len; slot++)
        if (g_str_equal(datasource_at(application, slot)->name, name))
            return (int)slot;
    return -1;
}

bool application_reads(const Application *application, const char *topic)
{
    return g_ptr_array_find_with_equal_func(application->topics, topic, g_str_equal, NULL) ||
           g_strcmp0(application->confirmations, topic) == 0 ||
           g_strcmp0(application->transaction_topic, topic) == 0;
}
