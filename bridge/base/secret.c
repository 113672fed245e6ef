#include "base/secret.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

#include "base/limits.h"

#define MASK "..."
#define BASE64_DIGITS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "+/"
/* The pattern's match is the secret. */
#define LOGIN_PATTERN                                                                                        \
    "(?:pwd|password)\\s*=\\s*\\K(?:\\{(?:[^}]|\\}\\})*\\}?|\"[^\"]*\"?|'[^']*'?|[^;\\s]+)"                  \
    "|://[^/:@\\s]*:\\K[^/\\s]+(?=@)|\\b(?:Basic|Bearer) \\K(?=\\S*[0-9=])[\\w.~+/=-]{6,}"

enum {
    /* Fewer characters are part of most words, so they count only where they stand alone. */
    WITHIN_WORD_CHARS_MIN = 4,
};

/* One way to write a secret. */
typedef struct {
    char *text;
    bool is_base64;
    bool of_short_secret;
} Spelling;

static GMutex lock;
static GHashTable *spellings; /* by their texts */

/* Takes the text. */
static void add_spelling(const char *secret, char *text, bool is_base64)
{
    if (text[0] == '\0' || g_hash_table_contains(spellings, text)) {
        g_free(text);
        return;
    }
    Spelling spelling = {
        .text = text, .is_base64 = is_base64, .of_short_secret = strlen(secret) < SECRET_CHARS_MIN};
    g_hash_table_insert(spellings, text, g_memdup2(&spelling, sizeof spelling));
}

/* The digits that only the secret decides, where `before` other bytes precede it, as in USER:PASSWORD. */
static char *in_base64(const char *secret, size_t before)
{
    g_autofree char *bytes = g_strdup_printf("%*s%s", (int)before, "", secret);
    g_autofree char *digits = g_base64_encode((const guchar *)bytes, strlen(bytes));
    size_t first = (8 * before + 5) / 6, end = 8 * strlen(bytes) / 6;
    return g_strndup(digits + first, end - first);
}

static char *in_hexadecimal(const char *secret)
{
    GString *digits = g_string_new(NULL);
    for (const char *at = secret; *at != '\0'; at++)
        g_string_append_printf(digits, "%02x", (unsigned char)*at);
    return g_string_free(digits, false);
}

void secret_add(const char *secret)
{
    if (secret[0] == '\0')
        return;
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&lock);
    if (spellings == NULL)
        spellings = g_hash_table_new(g_str_hash, g_str_equal);
    add_spelling(secret, g_strdup(secret), false);
    add_spelling(secret, g_uri_escape_string(secret, NULL, false), false);
    add_spelling(secret, g_strescape(secret, NULL), false);
    add_spelling(secret, in_hexadecimal(secret), false);
    for (size_t before = 0; before < 3; before++)
        add_spelling(secret, in_base64(secret, before), true);
}

/* A text, and which of its bytes may not show. Secrets can overlap, so all are found before any is replaced.
 */
typedef struct {
    const char *text;
    size_t size;
    bool *masked;
    bool foreign; /* another system wrote it */
} Masking;

static void mask(Masking *masking, size_t start, size_t end)
{
    for (size_t i = start; i < end; i++)
        masking->masked[i] = true;
}

static bool stands_alone(const char *text, size_t start, size_t end)
{
    return (start == 0 || !g_ascii_isalnum(text[start - 1])) && !g_ascii_isalnum(text[end]);
}

/* Its neighbours hold the secret's first and last bits. */
static void mask_base64(Masking *masking, size_t start, size_t end)
{
    while (start > 0 && strchr(BASE64_DIGITS, masking->text[start - 1]) != NULL)
        start--;
    mask(masking, start, end + strspn(masking->text + end, BASE64_DIGITS "="));
}

static void mask_spelling(Masking *masking, const Spelling *spelling)
{
    const char *text = masking->text;
    size_t size = strlen(spelling->text);
    char *(*find)(const char *, const char *) =
        masking->foreign && !spelling->is_base64 ? strcasestr : strstr;
    for (const char *at = find(text, spelling->text); at != NULL; at = find(at + 1, spelling->text)) {
        size_t start = (size_t)(at - text);
        if (spelling->is_base64)
            mask_base64(masking, start, start + size);
        else if (size >= WITHIN_WORD_CHARS_MIN || stands_alone(text, start, start + size))
            mask(masking, start, start + size);
    }
}

/* Libraries cut long messages short. */
static void mask_broken_end(Masking *masking, const Spelling *spelling)
{
    for (size_t size = MIN(strlen(spelling->text), masking->size); size >= WITHIN_WORD_CHARS_MIN; size--) {
        if (memcmp(masking->text + masking->size - size, spelling->text, size) == 0)
            mask(masking, masking->size - size, masking->size);
    }
}

static void mask_logins(Masking *masking)
{
    g_autoptr(GRegex) form = g_regex_new(LOGIN_PATTERN, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_regex_match(form, masking->text, 0, &match);
    for (; g_match_info_matches(match); g_match_info_next(match, NULL)) {
        int start = 0, end = 0;
        g_match_info_fetch_pos(match, 0, &start, &end);
        mask(masking, (size_t)start, (size_t)end);
    }
}

static void mask_secrets(Masking *masking)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&lock);
    if (spellings == NULL)
        return;
    GHashTableIter each;
    g_hash_table_iter_init(&each, spellings);
    for (void *item = NULL; g_hash_table_iter_next(&each, NULL, &item);) {
        const Spelling *spelling = item;
        if (masking->foreign || !spelling->of_short_secret)
            mask_spelling(masking, spelling);
        if (masking->foreign)
            mask_broken_end(masking, spelling);
    }
}

static char *without_secrets(const char *text, bool foreign)
{
    if (text == NULL)
        return NULL;
    size_t size = strlen(text);
    g_autofree bool *masked = g_new0(bool, size + 1);
    Masking masking = {.text = text, .size = size, .masked = masked, .foreign = foreign};
    mask_secrets(&masking);
    if (foreign)
        mask_logins(&masking);
    GString *shown = g_string_sized_new(size);
    for (size_t i = 0; i < size; i++) {
        if (!masked[i])
            g_string_append_c(shown, text[i]);
        else if (!masked[i + 1])
            g_string_append(shown, MASK);
    }
    return g_string_free(shown, false);
}

char *secret_quote(const char *words)
{
    return without_secrets(words, true);
}

char *secret_hide(const char *text)
{
    return without_secrets(text, false);
}
