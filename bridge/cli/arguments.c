#include "cli/arguments.h"

#include "config/secrets.h"

/* Where the secret starts, or NULL. Any NAME=VALUE is looked at, so a misspelt option hides its value too. */
static char *find_secret(char *argument)
{
    for (char *sign = strchr(argument, '='); sign != NULL; sign = strchr(sign + 1, '=')) {
        g_autofree char *name = g_strndup(argument, (size_t)(sign - argument));
        if (secrets_key_holds_one(name))
            return sign + 1;
    }
    return NULL;
}

/* Up to the last @, since a password may have one that is not encoded. */
static void conceal_login(char *argument)
{
    char *scheme_end = strstr(argument, "://");
    char *start = scheme_end ? scheme_end + strlen("://") : NULL;
    const char *end = start ? strrchr(start, '@') : NULL;
    if (end != NULL)
        memset(start, '*', (size_t)(end - start));
}

char **arguments_conceal(char **argv)
{
    char **copy = g_strdupv(argv);
    for (char **argument = argv; *argument != NULL; argument++) {
        conceal_login(*argument);
        char *secret = find_secret(*argument);
        if (secret != NULL)
            memset(secret, '*', strlen(secret));
    }
    return copy;
}
