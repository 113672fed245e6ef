/* The keys under `database` and `extract`. */
#include "config/keys.h"
#include "model/row_input.h"

#define DATABASE_TIMEOUT_MINUTES 10

static bool refuse_written_password(Error **error)
{
    error_raise(error, ERROR_USAGE, "password_in_configuration",
                "a password does not belong in the configuration");
    return error_hint(error, "under `database`, write `password: ${VARIABLE}` or `password_file: FILE`");
}

static bool read_connection(const Setting *setting, Error **error)
{
    if (g_regex_match_simple("\\b(pwd|password)\\s*=(?!\\s*\\{?\\$\\{)", setting->node->written,
                             G_REGEX_CASELESS | G_REGEX_RAW, 0))
        return refuse_written_password(error);
    if (strchr(setting->node->text, '=') != NULL)
        return setting_read_text(setting, error);
    error_raise(error, ERROR_USAGE, "invalid_connection_string", "it is not an ODBC connection string");
    return error_hint(error,
                      "write \"DSN=NAME\", or \"Driver=PostgreSQL Unicode;Server=HOST;Database=NAME\"");
}

/* Drivers take braces only round a password. */
static bool read_user(const Setting *setting, Error **error)
{
    return strchr(setting->node->text, ';') == NULL
               ? setting_read_text(setting, error)
               : error_raise(error, ERROR_USAGE, "invalid_connection_string",
                             "ODBC cannot pass a name with a semicolon");
}

static bool read_password(const Setting *setting, Error **error)
{
    return g_regex_match_simple("^\\$\\{\\w+(:-)?\\}$", setting->node->written, G_REGEX_RAW, 0)
               ? setting_read_text(setting, error)
               : refuse_written_password(error);
}

static bool read_password_file(const Setting *setting, Error **error)
{
    return ((const DatabaseSettings *)*setting->object)->password == NULL
               ? setting_read_file_name(setting, error)
               : error_raise(error, ERROR_USAGE, "keys_conflict",
                             "there is a `password` too: remove one of them");
}

const Key database_keys[] = {
    {"connection", NODE_TEXT, read_connection, offsetof(DatabaseSettings, connection), .required = true,
     .help = "an ODBC connection string, such as `DSN=erp`"},
    {"user", NODE_TEXT, read_user, offsetof(DatabaseSettings, user), .help = "who logs in"},
    {"password", NODE_TEXT, read_password, offsetof(DatabaseSettings, password),
     .help = "the password, from the environment: `${VARIABLE}`"},
    {"password_file", NODE_TEXT, read_password_file, offsetof(DatabaseSettings, password_file),
     .help = "a file whose first line is the password; it is read for each connection"},
    {"timeout", NODE_TEXT, setting_read_duration, offsetof(DatabaseSettings, timeout_us),
     .otherwise = G_STRINGIFY(DATABASE_TIMEOUT_MINUTES) "m", .help = "how long the database may stay silent"},
    {0},
};

static DatabaseSettings *add_database(const Setting *setting)
{
    DatabaseSettings *settings = g_new(DatabaseSettings, 1);
    *settings = (DatabaseSettings){.timeout_us = DATABASE_TIMEOUT_MINUTES * MINUTE_US};
    g_ptr_array_add(setting->loader->config->databases, settings);
    *(DatabaseSettings **)setting_target(setting) = settings;
    return settings;
}

void setting_postpone_database(const Setting *setting, const Error *unset)
{
    DatabaseSettings *settings = add_database(setting);
    settings->connection = g_strdup("");
    settings->unset = error_copy(unset);
}

bool setting_read_database(const Setting *setting, Error **error)
{
    void *object = add_database(setting);
    return setting->node->kind == NODE_TEXT
               ? read_connection(&(Setting){setting->loader, &database_keys[0], setting->node, &object},
                                 error)
               : keys_read(setting->loader, database_keys, setting->node, &object, error);
}

static bool refuse_for_delta(const Extractor *extractor, Error **error)
{
    error_raise(error, ERROR_USAGE, "key_unused", "it has no use with `delta: {delta}`",
                fact_text("delta", delta_names[extractor->delta]));
    return error_hint(error, "remove this line");
}

static bool read_delta(const Setting *setting, Error **error)
{
    static const int64_t lower[DELTA_FULL + 1] = {[DELTA_TIMESTAMP] = 10 * MINUTE_US,
                                                  [DELTA_DAY] = DAY_US,
                                                  [DELTA_COUNTER] = 1000,
                                                  [DELTA_CHANGE_POINTERS] = DAY_US};
    Extractor *extractor = *setting->object;
    if (!setting_read_choice(setting, error))
        return false;
    extractor->safety_lower = lower[extractor->delta];
    return true;
}

static bool read_field(const Setting *setting, Error **error)
{
    const Extractor *extractor = *setting->object;
    return extractor->delta == DELTA_FULL ? refuse_for_delta(extractor, error)
                                          : setting_read_text(setting, error);
}

static bool read_pointers(const Setting *setting, Error **error)
{
    const Extractor *extractor = *setting->object;
    return extractor->delta == DELTA_CHANGE_POINTERS ? setting_read_text(setting, error)
                                                     : refuse_for_delta(extractor, error);
}

static bool read_safety(const Setting *setting, Error **error)
{
    const Extractor *extractor = *setting->object;
    int64_t *interval = setting_target(setting);
    if (extractor->delta == DELTA_FULL ||
        (extractor->delta == DELTA_CHANGE_POINTERS && interval == &extractor->safety_upper))
        return refuse_for_delta(extractor, error);
    const char *text = setting->node->text;
    if (extractor->delta == DELTA_COUNTER || g_str_equal(text, "0"))
        return g_ascii_string_to_signed(text, 10, 0, INT64_MAX / 2, interval, NULL) ||
               error_raise(error, ERROR_USAGE, "invalid_interval",
                           "'{value}' is not a whole number, as a counter's interval is",
                           fact_text("value", text));
    return setting_read_duration(setting, error) &&
           (extractor->delta != DELTA_DAY || *interval % DAY_US == 0 ||
            error_raise(error, ERROR_USAGE, "invalid_interval", "'{value}' is not whole days, such as 1d",
                        fact_text("value", text)));
}

const Key extractor_keys[] = {
    {"query", NODE_TEXT, setting_read_text, offsetof(Extractor, query), .required = true,
     .help = "a SELECT that gives all rows, with a column for each field"},
    {"delta", NODE_TEXT, read_delta, offsetof(Extractor, delta), .required = true, .choices = delta_names,
     .help = "how changed rows are found"},
    {"field", NODE_TEXT, read_field, offsetof(Extractor, field),
     .help = "the column that rises with each change: of `query`, or with change pointers of `pointers`"},
    {"pointers", NODE_TEXT, read_pointers, offsetof(Extractor, pointers),
     .help = "a SELECT that gives the change pointers: the `field` that numbers them, and the key's fields"},
    {"safety_upper", NODE_TEXT, read_safety, offsetof(Extractor, safety_upper),
     .help = "how far reading stays behind the database's clock, or behind the highest counter"},
    {"safety_lower", NODE_TEXT, read_safety, offsetof(Extractor, safety_lower),
     .help = "how far before the pointer rows are read again: by default `10m`, `1d` for a day, `1000` for a "
             "counter; or how long a missing change pointer is awaited: `1d`"},
    {"schedule", NODE_TEXT, setting_read_schedule, offsetof(Extractor, schedule), .otherwise = "every 1m",
     .help = "when `extract --follow` reads; written like the application's `schedule`"},
    {"compare", NODE_TEXT, setting_read_schedule, offsetof(Extractor, compare), .otherwise = "every 24h",
     .help = "when all rows are compared, which finds deletions; written likewise"},
    {0},
};

static bool require(bool given, const char *key, const char *hint, Error **error)
{
    if (given)
        return true;
    error_raise(error, ERROR_USAGE, "key_missing", "extract: the key '{key}' is missing",
                fact_text("key", key));
    return error_hint(error, "add it: %s", hint);
}

bool setting_read_extractor(const Setting *setting, Error **error)
{
    Application *application = setting->loader->application;
    Extractor *extractor = application->extractor = g_new0(Extractor, 1);
    if (!keys_read(setting->loader, extractor_keys, setting->node, &(void *){extractor}, error))
        return false;
    setting->loader->line = setting->node->line;
    return require(extractor->field != NULL || extractor->delta == DELTA_FULL, "field",
                   "the column that rises with each change", error) &&
           require(extractor->pointers != NULL || extractor->delta != DELTA_CHANGE_POINTERS, "pointers",
                   "a SELECT that gives the change pointers", error) &&
           require(application->database != NULL, "database",
                   "an ODBC connection string, at the top or in the application", error) &&
           application_takes_states(application, error);
}
