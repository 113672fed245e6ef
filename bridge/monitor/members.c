#include "monitor/members.h"

#include <stdarg.h>

#include "base/calendar.h"

const char *member_text(const json_t *object, const char *member)
{
    const char *text = json_string_value(json_object_get(object, member));
    return text ? text : "";
}

int64_t member_number(const json_t *object, const char *member)
{
    return json_integer_value(json_object_get(object, member));
}

bool member_is(const json_t *object, const char *member, const char *text)
{
    return g_str_equal(member_text(object, member), text);
}

bool member_instant(const json_t *object, const char *member, int64_t *instant_us)
{
    return calendar_parse_instant(member_text(object, member), instant_us);
}

json_t *members_pick(const json_t *object, ...)
{
    json_t *picked = json_object();
    va_list members;
    va_start(members, object);
    for (const char *member; (member = va_arg(members, const char *)) != NULL;)
        json_object_set(picked, member, json_object_get(object, member));
    va_end(members);
    return picked;
}
