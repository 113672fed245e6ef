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
    g_free(application);
}
