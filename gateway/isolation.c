#include "gateway/isolation.h"

#include "base/text.h"

/* This policy allows all that a page may usually do, except allow-same-origin. */
#define SANDBOX \
    "sandbox allow-scripts allow-forms allow-modals allow-downloads allow-popups " \
    "allow-popups-to-escape-sandbox allow-pointer-lock allow-top-navigation-by-user-activation"

static bool is_named(bytes_t name, const char *wanted)
{
    name = text_trim(name);
    return name.size == strlen(wanted) && strncasecmp(name.data, wanted, name.size) == 0;
}

static bool is_under_prefix(const isolation_t *self, bytes_t path, const char *separators)
{
    size_t size = strlen(self->prefix);
    return bytes_is(bytes_slice(path, 0, size), self->prefix) &&
           (path.size == size || strchr(separators, path.data[size]));
}

void isolation_add_own_headers(const isolation_t *self, buffer_t *out)
{
    buffer_format(out, "Referrer-Policy:same-origin\n");
    if (self->prefix[0])
        buffer_format(out, "Content-Security-Policy:" SANDBOX "\n");
    /* This header keeps two boxes from becoming one origin through document.domain. */
    else
        buffer_format(out, "Origin-Agent-Cluster:?1\n");
    /* To a sandboxed page, even its own server is another origin. A browser honours "*" only for a
     * request with no cookies, which whoever has the URL could make anyway. */
    if (self->is_from_sandbox)
        buffer_format(out, "Access-Control-Allow-Origin:*\nAccess-Control-Expose-Headers:*\n");
}

static void add_cookie_path(const isolation_t *self, bytes_t path, buffer_t *out)
{
    if (path.size == 0 || path.data[0] != '/')
        return;
    buffer_format(out, "; Path=%s%.*s", is_under_prefix(self, path, "/") ? "" : self->prefix,
                  BYTES_FORMAT(bytes_is(path, "/") ? BYTES_NONE : path));
}

static void add_cookie(const isolation_t *self, bytes_t cookie, buffer_t *out)
{
    bytes_t pair = BYTES_NONE;
    bytes_split(&cookie, ';', &pair);
    buffer_format(out, "Set-Cookie:%.*s", BYTES_FORMAT(pair));
    /* This Path is only a default: the cookie's own comes later, and replaces it. */
    if (self->is_at_prefix)
        buffer_format(out, "; Path=%s", self->prefix);
    for (bytes_t attribute; bytes_split(&cookie, ';', &attribute);) {
        bytes_t value = attribute, name = BYTES_NONE;
        bytes_split(&value, '=', &name);
        if (self->prefix[0] && is_named(name, "Path"))
            add_cookie_path(self, text_trim(value), out);
        else if (!is_named(name, "Domain"))
            buffer_format(out, ";%.*s", BYTES_FORMAT(attribute));
    }
    buffer_format(out, "\n");
}

static bool is_dropped(const isolation_t *self, bytes_t name)
{
    return is_named(name, "Service-Worker-Allowed") || is_named(name, "Origin-Agent-Cluster") ||
           (self->prefix[0] && is_named(name, "Clear-Site-Data")) ||
           (self->is_from_sandbox && is_named(name, "Access-Control-Allow-Origin"));
}

void isolation_add_header(const isolation_t *self, bytes_t name, bytes_t value, buffer_t *out)
{
    /* A header with a NUL is dropped: the text after the NUL would be checked here but not sent. */
    if (memchr(name.data, 0, name.size) || (value.size && memchr(value.data, 0, value.size)) ||
        is_dropped(self, name))
        return;
    if (is_named(name, "Set-Cookie")) {
        add_cookie(self, value, out);
        return;
    }
    /* A browser gives a saved password to any page of the origin that names the same realm, so
     * each box gets a realm of its own. */
    if (self->prefix[0] && is_named(name, "WWW-Authenticate") &&
        is_named(bytes_slice(value, 0, strlen("Basic ")), "Basic")) {
        buffer_format(out, "WWW-Authenticate:Basic realm=\"%s\"\n", self->prefix);
        return;
    }
    bool leaves_prefix = is_named(name, "Location") && bytes_is(bytes_slice(value, 0, 1), "/") &&
                         !bytes_is(bytes_slice(value, 1, 1), "/") &&
                         !is_under_prefix(self, value, "/?#");
    buffer_format(out, "%.*s:%s%.*s\n", BYTES_FORMAT(name), leaves_prefix ? self->prefix : "",
                  BYTES_FORMAT(value));
}

const char *isolation_localhost_port(const char *host)
{
    static const char *const names[] = {"127.0.0.1", "localhost", "[::1]"};
    for (size_t i = 0; host && i < ARRAY_LEN(names); i++) {
        if (strncmp(host, names[i], strlen(names[i])) != 0)
            continue;
        const char *port = host + strlen(names[i]);
        if (!port[0] || (port[0] == ':' && !port[1 + strspn(port + 1, "0123456789")]))
            return port;
    }
    return NULL;
}
