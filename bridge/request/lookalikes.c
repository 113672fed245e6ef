#include "request/lookalikes.h"

#include "codec/fingerprint.h"
#include "codec/schema.h"
#include "config/variant.h"
#include "posting/posting.h"

/* For two types of one fingerprint: the first field in which they mean other values, or NULL. */
// NOLINTNEXTLINE(misc-no-recursion): jansson bounds the depth
static const char *find_other_meaning(const json_t *was, const json_t *is, const char *field)
{
    if (json_is_array(is)) {
        const char *found = NULL;
        for (size_t i = 0; found == NULL && i < json_array_size(is); i++)
            found = find_other_meaning(json_array_get(was, i), json_array_get(is, i), field);
        return found;
    }
    if (!json_is_object(was) || !json_is_object(is))
        return NULL;
    const char *was_type = schema_member(was, "logicalType"), *is_type = schema_member(is, "logicalType");
    if (was_type != NULL && is_type != NULL) {
        bool same_scale = json_integer_value(json_object_get(was, "scale")) ==
                          json_integer_value(json_object_get(is, "scale"));
        return same_scale && g_str_equal(was_type, is_type) ? NULL : field;
    }
    const char *part = "type";
    if (json_object_get(is, "fields") != NULL)
        part = "fields";
    else if (json_object_get(is, "items") != NULL)
        part = "items";
    const char *name = schema_member(is, "name");
    return find_other_meaning(json_object_get(was, part), json_object_get(is, part), name ? name : field);
}

/* The caller frees it. NULL if it is not known: format 1 did not keep how documents are mapped. */
static char *earlier_schema(const Config *config, const Application *application, const Version *version)
{
    if (application->input != INPUT_DOCUMENTS) {
        Application earlier = *application;
        earlier.datasources = version->datasources;
        return posting_schema_text(&earlier);
    }
    g_autoptr(Config) variant = variant_new(config);
    while (config->applications->pdata[variant->applications->len] != application)
        variant_keep(variant);
    if (version->settings == NULL ||
        !variant_redefine(variant, version->settings, version->datasources, NULL))
        return NULL;
    return posting_schema_text(variant->applications->pdata[variant->applications->len - 1]);
}

static bool have_one_fingerprint(const char *a, const char *b)
{
    uint64_t of_a, of_b;
    return fingerprint_of_schema(a, &of_a, NULL) && fingerprint_of_schema(b, &of_b, NULL) && of_a == of_b;
}

static bool check_version(const Config *config, const Application *application, const Version *version,
                          Error **error)
{
    g_autofree char *was_text = earlier_schema(config, application, version);
    g_autofree char *is_text = posting_schema_text(application);
    if (was_text == NULL || !have_one_fingerprint(was_text, is_text))
        return true;
    json_auto_t *was = json_loads(was_text, JSON_ALLOW_NUL, NULL);
    json_auto_t *is = json_loads(is_text, JSON_ALLOW_NUL, NULL);
    const char *field = find_other_meaning(was, is, "");
    if (field == NULL)
        return true;
    error_raise(
        error, ERROR_REFUSED, "fingerprint_unchanged",
        "{field} changes its scale or unit, but the posting schema of {application} keeps its fingerprint, "
        "so a producer that was not updated would be misread",
        fact_text("field", field), fact_text("application", application->name));
    if (application->input == INPUT_DOCUMENTS)
        return error_hint(error, "give the value another name in the documents, and map it under `fields`");
    return error_hint(error,
                      "give the record in the datasource's schema another name; rows keep their fields");
}

/* Debezium, and producers of documents that name a schema of their own, do not write the posting schema. */
static bool takes_posting_schema(const Application *application)
{
    if (application->encoding != ENCODING_AVRO || application->input == INPUT_DEBEZIUM)
        return false;
    return application->input != INPUT_DOCUMENTS ||
           (application->registry == NULL && g_hash_table_size(application->schemas) == 0);
}

bool lookalikes_check(const Config *config, const Application *application, const Versions *versions,
                      Error **error)
{
    if (!takes_posting_schema(application))
        return true;
    for (guint i = versions->list->len; i-- > 0;) {
        const Version *version = versions->list->pdata[i];
        if (!check_version(config, application, version, error))
            return false;
        if (version->barriers->len > 0)
            break;
    }
    return true;
}
