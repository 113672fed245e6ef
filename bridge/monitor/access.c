#include "monitor/access.h"

#include <arpa/inet.h>
#include <glib.h>

static bool is_loopback_v4(struct in_addr address)
{
    return ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

bool access_is_loopback(const struct sockaddr *address)
{
    if (address->sa_family == AF_INET)
        return is_loopback_v4(((const struct sockaddr_in *)address)->sin_addr);
    return address->sa_family == AF_INET6 &&
           IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
}

/* Digests are compared, so that the time taken tells nothing about the token. */
static bool is_token(const char *given, size_t size, const char *token)
{
    g_autofree char *theirs = g_compute_checksum_for_data(G_CHECKSUM_SHA256, (const guchar *)given, size);
    g_autofree char *ours = g_compute_checksum_for_string(G_CHECKSUM_SHA256, token, -1);
    return g_str_equal(theirs, ours);
}

/* What follows the scheme, or NULL if the header has another. */
static const char *credentials(const char *authorization, const char *scheme)
{
    if (authorization == NULL || g_ascii_strncasecmp(authorization, scheme, strlen(scheme)) != 0)
        return NULL;
    return authorization + strlen(scheme) + strspn(authorization + strlen(scheme), " ");
}

bool access_has_token(const char *authorization, const char *token)
{
    const char *bearer = credentials(authorization, "Bearer "), *basic = credentials(authorization, "Basic ");
    if (bearer != NULL)
        return is_token(bearer, strlen(bearer), token);
    gsize size = 0;
    g_autofree char *pair = basic ? (char *)g_base64_decode(basic, &size) : NULL;
    const char *colon = size > 0 ? memchr(pair, ':', size) : NULL;
    return colon != NULL && is_token(colon + 1, size - (size_t)(colon + 1 - pair), token);
}

bool access_names_loopback(const char *host, const char *configured)
{
    if (host == NULL)
        return true; /* every browser sends one */
    g_autofree char *name =
        host[0] == '[' ? g_strndup(host + 1, strcspn(host + 1, "]")) : g_strndup(host, strcspn(host, ":"));
    struct in_addr address;
    return g_ascii_strcasecmp(name, configured) == 0 || g_ascii_strcasecmp(name, "localhost") == 0 ||
           g_str_equal(name, "::1") || (inet_pton(AF_INET, name, &address) == 1 && is_loopback_v4(address));
}
