/* Checks a request's Origin, Host and bearer token against the settings. */
#include "server/http/access.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <strings.h>

/* Takes the host off the front of host[:port], and leaves the port. */
static text split_host(text *authority)
{
    if (!text_starts(*authority, "["))
        return text_split(authority, ':');
    text_split(authority, '[');
    text host = text_split(authority, ']');
    *authority = text_between(authority->data + text_starts(*authority, ":"), text_end(*authority));
    return host;
}

/* Splits scheme://host[:port]. Takes only characters that are safe to repeat in a header. */
static bool parse_origin(text origin, text *host_out, text *authority_out)
{
    static const char safe[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_+:[]";
    text rest = origin, scheme = text_split(&rest, ':');
    if (!text_starts(rest, "//") || strspn(scheme.data, safe) < scheme.size)
        return false;
    rest = *authority_out = text_between(rest.data + 2, text_end(rest));
    if (strspn(rest.data, safe) < rest.size)
        return false;
    *host_out = split_host(&rest);
    return host_out->size > 0 && strspn(rest.data, "0123456789") >= rest.size;
}

typedef enum host_kind { NAMED, NUMERIC, LOOPBACK } host_kind;

static host_kind classify(text host)
{
    static const char suffix[] = ".localhost";
    size_t tail = host.size < strlen(suffix) ? 0 : host.size - strlen(suffix);
    if (text_equals_ignoring_case(host, text_of(suffix + 1)) ||
        text_equals_ignoring_case(text_between(host.data + tail, text_end(host)), text_of(suffix)))
        return LOOPBACK;
    char address[INET6_ADDRSTRLEN + 1];
    struct in6_addr parsed;
    snprintf(address, sizeof address, "%.*s", (int)host.size, host.data);
    if (inet_pton(AF_INET, address, &parsed) == 1)
        return parsed.s6_addr[0] == IN_LOOPBACKNET ? LOOPBACK : NUMERIC;
    if (inet_pton(AF_INET6, address, &parsed) == 1)
        return IN6_IS_ADDR_LOOPBACK(&parsed) ? LOOPBACK : NUMERIC;
    return NAMED;
}

/* The next entry, without the slash that an address bar leaves on it. */
static text next_entry(text *list)
{
    text entry = text_trim(text_split(list, ','));
    entry.size -= entry.size > 0 && text_end(entry)[-1] == '/';
    return entry;
}

bool access_allows_origin(const char *origin, text host, const char *listed)
{
    text name, authority;
    bool opaque = strcmp(origin, "null") == 0; /* a file, or a sandboxed frame on any site */
    if (!opaque && !parse_origin(text_of(origin), &name, &authority))
        return false;
    for (text list = text_of(listed ? listed : ""); list.size > 0;) {
        text entry = next_entry(&list);
        if (text_is(entry, "*") || text_equals_ignoring_case(entry, text_of(origin)))
            return true;
    }
    /* A name that matches Host proves nothing: that is what DNS rebinding looks like. */
    host_kind kind = opaque ? NAMED : classify(name);
    return kind == LOOPBACK || (kind == NUMERIC && text_equals_ignoring_case(authority, host));
}

/* A rebound name has no certificate for this server, so its pages are on plain HTTP. Browsers send
 * Sec-Fetch-Site only to HTTPS and to localhost. */
bool access_is_own_page(page p, text host, bool has_key)
{
    text site = text_of(p.fetch_site ? p.fetch_site : ""), name, authority;
    if (!p.origin) /* "none" is an address that the user typed */
        return text_is(site, "same-origin") || text_is(site, "none");
    if (!parse_origin(text_of(p.origin), &name, &authority))
        return false;
    bool names_host = text_equals_ignoring_case(authority, host);
    if (has_key && names_host)
        return true;
    if (!text_starts(text_of(p.origin), "https://"))
        return false;
    if (site.size > 0) /* this holds also behind a proxy that rewrites Host */
        return text_is(site, "same-origin");
    /* A page on HTTPS cannot fetch from its own name on plain HTTP, but it can send a form there.
     */
    return names_host && !p.navigates;
}

bool access_can_list(const char *origin)
{
    text name, authority;
    return strcmp(origin, "null") == 0 || parse_origin(text_of(origin), &name, &authority);
}

bool access_allows_host(text host, const char *listed)
{
    text name = split_host(&host);
    if (name.size == 0 || classify(name) != NAMED) /* a browser always names a host */
        return true;
    for (text list = text_of(listed ? listed : ""); list.size > 0;) {
        text entry = next_entry(&list), listed_name, authority;
        if (text_is(entry, "*"))
            return true;
        if (parse_origin(entry, &listed_name, &authority) &&
            text_equals_ignoring_case(listed_name, name))
            return true;
    }
    return false;
}

bool access_check_list(const char *listed, sp_error *error)
{
    for (text list = text_of(listed ? listed : ""); list.size > 0;) {
        text entry = next_entry(&list), name, authority;
        if (entry.size > 0 && !text_is(entry, "*") && !text_is(entry, "null") &&
            !parse_origin(entry, &name, &authority))
            return sp_fail(
                error, SP_VALUE_ERROR, NULL,
                "--cors-origin must be like https://example.com:8443, or *, got \"%.*s\"",
                (int)entry.size, entry.data);
    }
    return true;
}

bool access_has_key(const char *authorization, text key)
{
    static const char scheme[] = "Bearer ";
    if (!authorization || strncasecmp(authorization, scheme, strlen(scheme)) != 0)
        return false;
    text token = text_trim(text_of(authorization + strlen(scheme)));
    volatile size_t difference = token.size ^ key.size;
    for (size_t i = 0; i < token.size; i++)
        difference |= (unsigned char)(token.data[i] ^ key.data[i % key.size]);
    return difference == 0;
}
