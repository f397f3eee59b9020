#include "rules/project/project.h"

#include <arpa/inet.h>
#include <ctype.h>

#define HOST_BYTES_MAX 253

static bool has_control(const char *text)
{
    while (*text && !iscntrl((unsigned char)*text))
        text++;
    return *text;
}

static bool ends_with(bytes_t text, const char *end)
{
    return text.size >= strlen(end) &&
           bytes_is(bytes_slice(text, text.size - strlen(end), SIZE_MAX), end);
}

/* Returns what follows the scheme, or NULL if the URL has another. */
static const char *after_scheme(const char *url, const char *scheme)
{
    return strncasecmp(url, scheme, strlen(scheme)) == 0 ? url + strlen(scheme) : NULL;
}

/* A password may itself hold a slash, so a colon anywhere before the last at sign counts. */
static bool has_password(const char *rest)
{
    const char *at = strrchr(rest, '@');
    return at && memchr(rest, ':', at - rest);
}

int project_check_url(bytes_t url, fault_t *fault)
{
    CLEANUP(memory_free) char *text = bytes_string(url);
    const char *web = after_scheme(text, "https://"), *rest = NULL;
    web = web ? web : after_scheme(text, "http://");
    const char *const others[] = {web, after_scheme(text, "ssh://"), after_scheme(text, "git://")};
    for (size_t i = 0; i < ARRAY_LEN(others) && !rest; i++)
        rest = others[i];
    /* To git, HOST:PATH means SSH, and NAME::ADDRESS means a program of that name. */
    size_t before_colon = strcspn(text, ":/");
    if (!rest && text[before_colon] == ':' && !strstr(text, "://") && !strstr(text, "::"))
        rest = text;

    /* Over HTTP, a token often stands in the place of the user, or in the query. */
    if ((rest && has_password(rest)) ||
        (web && (web[strcspn(web, "@/")] == '@' || strchr(web, '?'))))
        return fault_set(fault, -EINVAL,
                         "a project's URL must have no password, and over HTTP no user or query "
                         "either, since every operator can read it; leave those out");
    bool is_path = text[0] == '/' || after_scheme(text, "file:///");
    bool has_host = rest && (isalnum((unsigned char)rest[0]) || rest[0] == '[') &&
                    !strstr(rest, "@-") && !strchr(rest, ' ');
    if (has_control(text) || !(is_path || has_host))
        return fault_set(fault, -EINVAL,
                         "a project's URL is written as https://HOST/PATH, ssh://USER@HOST/PATH, "
                         "USER@HOST:PATH or an absolute path");
    return 0;
}

const char *project_url_path(const char *url)
{
    return url[0] == '/' ? url : after_scheme(url, "file://");
}

transport_t project_url_transport(const char *url)
{
    if (project_url_path(url))
        return TRANSPORT_PATH;
    if (after_scheme(url, "http://"))
        return TRANSPORT_HTTP;
    if (after_scheme(url, "https://"))
        return TRANSPORT_HTTPS;
    return after_scheme(url, "git://") ? TRANSPORT_GIT : TRANSPORT_SSH;
}

bool project_url_is_loopback(const char *url)
{
    const char *rest = after_scheme(url, "http://");
    if (!rest && !(rest = after_scheme(url, "https://")))
        return false;
    size_t size = rest[0] == '[' ? strcspn(rest, "]") + 1 : strcspn(rest, ":/");
    CLEANUP(memory_free) char *host = bytes_string(bytes_slice(bytes_of(rest), 0, size));
    struct in_addr address;
    return string_is(host, "localhost") || string_is(host, "[::1]") ||
           (inet_pton(AF_INET, host, &address) == 1 &&
            ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET);
}

bool project_secret_is_for_git(const char *name)
{
    return bytes_has_word(bytes_of("GIT_TOKEN GIT_SSH_KEY GIT_KNOWN_HOSTS"), bytes_of(name));
}

int project_check_branch(bytes_t branch, fault_t *fault)
{
    CLEANUP(memory_free) char *text = bytes_string(branch);
    bool is_valid = text[0] && text[0] != '-' && !has_control(text) &&
                    !strpbrk(text, " ~^:?*[\\") && !strstr(text, "..") && !strstr(text, "@{") &&
                    !ends_with(branch, "/") && !ends_with(branch, ".") && !string_is(text, "@") &&
                    !string_is(text, "HEAD");
    for (bytes_t rest = branch, part; is_valid && bytes_split(&rest, '/', &part);)
        is_valid = part.size > 0 && part.data[0] != '.' && !ends_with(part, ".lock");
    if (is_valid)
        return 0;
    return fault_set(fault, -EINVAL, "git allows no branch named '%s'; name one such as main",
                     text);
}

static bool is_port(const char *text)
{
    char *end;
    long port = strtol(text, &end, 10);
    return isdigit((unsigned char)text[0]) && !*end && port > 0 && port <= UINT16_MAX;
}

int project_check_host(bytes_t host, fault_t *fault)
{
    CLEANUP(memory_free) char *text = bytes_string(host);
    const char *end = text;
    while (isalnum((unsigned char)*end) || (end > text && (*end == '.' || *end == '-')))
        end++;
    if (end > text && end - text <= HOST_BYTES_MAX && !strstr(text, "..") &&
        (!*end || (*end == ':' && is_port(end + 1))))
        return 0;
    return fault_set(fault, -EINVAL,
                     "'%s' is not a host; write HOST or HOST:PORT, as in api.example.com",
                     strchr(text, '@') ? "...@..." : text);
}
