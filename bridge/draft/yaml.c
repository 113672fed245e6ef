#include "draft/yaml.h"

#include <stdbool.h>
#include <string.h>

#define COMMENT_COLUMNS 108

/* YAML also ends a line, and so a comment, at Unicode's separators. */
static bool is_printable(gunichar character)
{
    return g_unichar_isprint(character) && character != 0x2028 && character != 0x2029;
}

char *yaml_printable(const char *text)
{
    GString *out = g_string_new(NULL);
    for (const char *at = text; *at != '\0'; at = g_utf8_next_char(at))
        g_string_append_unichar(out, is_printable(g_utf8_get_char(at)) ? g_utf8_get_char(at) : '?');
    return g_string_free(out, FALSE);
}

char *yaml_key(const char *text)
{
    if (g_regex_match_simple("^(?!null\\z)(\\./)?[A-Za-z0-9_/][A-Za-z0-9_/.-]*\\z", text, 0, 0))
        return g_strdup(text);
    GString *out = g_string_new("\"");
    for (const char *at = text; *at != '\0'; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (character == '"' || character == '\\')
            g_string_append_c(out, '\\');
        if (is_printable(character))
            g_string_append_unichar(out, character);
        else
            g_string_append_printf(out, character > 0xffff ? "\\U%08X" : "\\u%04X", character);
    }
    return g_string_free(g_string_append_c(out, '"'), FALSE);
}

char *yaml_value(const char *text)
{
    g_autoptr(GString) literal = g_string_new(text);
    g_string_replace(literal, "$", "$$", 0);
    return yaml_key(literal->str);
}

void yaml_line(GString *out, int depth, const char *format, ...)
{
    g_string_append_printf(out, "%*s", 2 * depth, "");
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(out, format, arguments);
    va_end(arguments);
    g_string_append_c(out, '\n');
}

void yaml_put(GString *out, int depth, const char *key, const char *value)
{
    g_autofree char *quoted_key = yaml_key(key), *quoted_value = yaml_value(value);
    yaml_line(out, depth, "%s: %s", quoted_key, quoted_value);
}

void yaml_comment(GString *out, int depth, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *text = yaml_printable(raw);
    for (const char *line = text; *line != '\0'; line += strspn(line, " ")) {
        size_t size = strcspn(line, " ");
        while (line[size] != '\0') {
            size_t longer = size + 1 + strcspn(line + size + 1, " ");
            if (longer + 2 * (size_t)depth > COMMENT_COLUMNS)
                break;
            size = longer;
        }
        yaml_line(out, depth, "# %.*s", (int)size, line);
        line += size;
    }
}
