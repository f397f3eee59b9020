#include "worker/grants/proxy/policy.h"

#include <ctype.h>
#include <curl/curl.h>

/* A URL stays well-formed when its password is overwritten with this. */
#define MASK 'x'

/* The headers that belong to one connection. Host is among them so that a request cannot name a
 * second site behind a listed host's address. */
static const char hop_by_hop[] =
    "connection content-length expect host keep-alive proxy-authenticate proxy-authorization "
    "proxy-connection te trailer transfer-encoding upgrade";
/* A set-up sends only these. Some servers let other headers replace the method or the path. */
static const char for_downloads[] =
    "accept cache-control if-modified-since if-none-match pragma user-agent";
/* With these a response would be compressed or in parts, and so could not be masked. */
static const char for_downloads_without_secrets[] =
    "accept-encoding authorization content-encoding content-type git-protocol if-range range";
/* Only these come back from a request with secrets. A cookie would be as good as the password. */
static const char beside_secrets[] = "cache-control content-disposition content-encoding "
                                     "content-type etag last-modified location retry-after";
static const char package_endings[] =
    ".whl .whl.metadata .tar.gz .zip .tgz .crate /download .jar .conda .tar.bz2";

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static bool ends_with(bytes_t text, bytes_t end)
{
    return text.size >= end.size &&
           bytes_equal(bytes_slice(text, text.size - end.size, SIZE_MAX), end);
}

static void make_lower(char *text)
{
    for (; *text; text++)
        *text = (char)tolower((unsigned char)*text);
}

static bool has_controls(const char *text)
{
    for (; *text; text++)
        if (iscntrl((unsigned char)*text) && *text != '\t')
            return true;
    return false;
}

static void text_free(char **text)
{
    curl_free(*text);
}

static char *part_of(CURLU *url, CURLUPart part)
{
    char *text = NULL;
    curl_url_get(url, part, &text, CURLU_DEFAULT_PORT);
    return text;
}

static bool read_parts(target_t *self, CURLU *url)
{
    CLEANUP(text_free) char *scheme = part_of(url, CURLUPART_SCHEME);
    CLEANUP(text_free) char *host = part_of(url, CURLUPART_HOST);
    CLEANUP(text_free) char *port = part_of(url, CURLUPART_PORT);
    CLEANUP(text_free) char *path = part_of(url, CURLUPART_PATH);
    CLEANUP(text_free) char *query = part_of(url, CURLUPART_QUERY);
    if (!host || !port || !path || path[0] != '/')
        return false;
    make_lower(host);
    self->is_tls = string_is(scheme, "https");
    self->port = (int)strtol(port, NULL, 10);
    if ((!self->is_tls && !string_is(scheme, "http")) || !self->port ||
        !host_is_well_formed(bytes_of(host)))
        return false;
    memcpy(self->host, host, strlen(host) + 1);
    self->url = string_format("%s://%s:%d%s%s%s", scheme, host, self->port, path, query ? "?" : "",
                              query ? query : "");
    self->path = strchr(self->url + strlen("https://"), '/');
    return true;
}

bool target_parse(target_t *self, const char *url)
{
    target_free(self);
    CURLU *parts = curl_url();
    bool is_good = !has_controls(url) && curl_url_set(parts, CURLUPART_URL, url, 0) == CURLUE_OK &&
                   read_parts(self, parts);
    curl_url_cleanup(parts);
    return is_good;
}

bool target_parse_connect(target_t *self, bytes_t head)
{
    bytes_t method, authority;
    if (!bytes_split(&head, ' ', &method) || !bytes_is(method, "CONNECT") ||
        !bytes_split(&head, ' ', &authority) || !bytes_is(bytes_slice(head, 0, 7), "HTTP/1."))
        return false;
    CLEANUP(memory_free) char *text = bytes_string(authority);
    CLEANUP(memory_free) char *url = string_format("https://%s/", text);
    return strlen(text) == authority.size && !strpbrk(text, "/@?#\\") && target_parse(self, url);
}

void target_free(target_t *self)
{
    free(self->url);
    *self = (target_t){0};
}

static const char *text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static bytes_t path_without_query(const target_t *target)
{
    return (bytes_t){target->path, strcspn(target->path, "?")};
}

/* Whether a server could take the path for another than it seems to be. */
static bool is_ambiguous(const target_t *target)
{
    bytes_t written = path_without_query(target);
    int size = 0;
    CLEANUP(text_free)
    char *path = curl_easy_unescape(NULL, written.data, (int)written.size, &size);
    return !path || strlen(path) != (size_t)size || has_controls(path) || strstr(path, "/..") ||
           strstr(path, "/./") || strpbrk(path, ";\\%?#");
}

/* `endings` are separated by spaces. */
static bool has_ending(const target_t *target, const char *endings)
{
    for (bytes_t rest = bytes_of(endings), ending; bytes_split(&rest, ' ', &ending);)
        if (ends_with(path_without_query(target), ending))
            return true;
    return false;
}

/* An npm registry has the pages of accounts and tokens under "-/". `path` follows its URL. */
static bool is_account_page(const char *path)
{
    return path[0] == '-' || path[0] == '/' || strncasecmp(path, "%2d", 3) == 0 ||
           strncasecmp(path, "%2f", 3) == 0;
}

static size_t shared_size(const char *a, const char *b)
{
    size_t size = 0;
    while (a[size] && a[size] == b[size])
        size++;
    return size;
}

/* Credentials go to the paths under their index, and to its kind of package elsewhere on its host.
 * The rest of the host may have pages that show or make tokens. The nearest index counts. */
static const char *authorization_for(const policy_t *self, const target_t *target)
{
    if (is_ambiguous(target))
        return NULL;
    const char *nearest = NULL;
    size_t place, to_beat = target->path - target->url;
    const json_t *credential;
    json_array_foreach (json_object_get(self->indexes, "credentials"), place, credential) {
        const char *url = text_at(credential, "url"), *value = text_at(credential, "authorization");
        size_t size = shared_size(url, target->url);
        if (!url[size])
            return is_account_page(target->url + size) ? NULL : value;
        if (size > to_beat && has_ending(target, text_at(credential, "endings"))) {
            nearest = value;
            to_beat = size;
        }
    }
    return nearest;
}

/* Replaces the URL by which the cell knows an index with the real one. Returns whether it did. */
static bool follow_alias(const policy_t *self, target_t *target)
{
    size_t place;
    const json_t *alias;
    json_array_foreach (json_object_get(self->indexes, "aliases"), place, alias) {
        const char *shown = text_at(alias, "shown");
        if (starts_with(target->url, shown) && !is_ambiguous(target)) {
            CLEANUP(memory_free)
            char *url = string_format("%s%s", text_at(alias, "real"), target->url + strlen(shown));
            target_parse(target, url);
            return true;
        }
    }
    return false;
}

/* Git downloads with a POST. It changes nothing, and never gets credentials. */
static bool is_git_fetch(const target_t *target, const char *method, const char *content_type)
{
    return string_is(method, "POST") && !strchr(target->path, '?') && !is_ambiguous(target) &&
           ends_with(bytes_of(target->path), bytes_of("/git-upload-pack")) &&
           string_is(content_type, "application/x-git-upload-pack-request");
}

static decision_t decide(const policy_t *self, const char *method, const char *content_type,
                         forwarding_t *forwarding)
{
    target_t *target = &forwarding->target;
    bool is_read = string_is(method, "GET") || string_is(method, "HEAD");
    if (self->indexes && string_is(target->host, WHEELS_HOST))
        return is_read ? DECISION_WHEELS : DECISION_NOT_A_DOWNLOAD;
    forwarding->has_secrets = is_read && follow_alias(self, target);
    if (!target->url)
        return DECISION_MALFORMED;
    if (!host_list_admits(buffer_bytes(&self->hosts), target->host, target->port))
        return DECISION_UNLISTED;
    if (self->indexes && !is_read && !is_git_fetch(target, method, content_type))
        return DECISION_NOT_A_DOWNLOAD;
    if (is_read && (forwarding->authorization = authorization_for(self, target)))
        forwarding->has_secrets = true;
    return DECISION_FORWARD;
}

void policy_decide(const policy_t *self, const char *method, const char *url,
                   const char *content_type, forwarding_t *ret_forwarding)
{
    *ret_forwarding = (forwarding_t){DECISION_MALFORMED};
    if (method[0] && !method[strspn(method, "ABCDEFGHIJKLMNOPQRSTUVWXYZ-")] &&
        !string_is(method, "CONNECT") && target_parse(&ret_forwarding->target, url))
        ret_forwarding->decision = decide(self, method, content_type, ret_forwarding);
}

bool policy_admits_connect(const policy_t *self, const target_t *target)
{
    return (self->indexes && ends_with(bytes_of(target->host), bytes_of(OWN_DOMAIN))) ||
           host_list_admits(buffer_bytes(&self->hosts), target->host, target->port);
}

static bool is_among(const char *names, const char *name)
{
    CLEANUP(memory_free) char *lower = string_format("%s", name);
    make_lower(lower);
    return bytes_has_word(bytes_of(names), bytes_of(lower));
}

bool policy_sends_header(const policy_t *self, const forwarding_t *forwarding, const char *name,
                         const char *value)
{
    if (!name[0] || has_controls(name) || strpbrk(name, " \t:;") || has_controls(value))
        return false;
    if (!self->indexes)
        return !is_among(hop_by_hop, name);
    return is_among(for_downloads, name) ||
           (!forwarding->has_secrets && is_among(for_downloads_without_secrets, name));
}

bool policy_returns_header(const forwarding_t *forwarding, const char *name)
{
    return forwarding->has_secrets ? is_among(beside_secrets, name) : !is_among(hop_by_hop, name);
}

bool policy_masks_body(const forwarding_t *forwarding, const char *content_type)
{
    return forwarding->has_secrets && !has_ending(&forwarding->target, package_endings) &&
           (!content_type || strcasestr(content_type, "text/") ||
            strcasestr(content_type, "json") || strcasestr(content_type, "xml"));
}

size_t policy_mask(const policy_t *self, buffer_t *text, size_t start)
{
    size_t place, held = 0;
    const json_t *secret;
    json_array_foreach (json_object_get(self->indexes, "secrets"), place, secret) {
        size_t size = json_string_length(secret);
        if (size == 0 || text->size == 0)
            continue;
        held = MAX(held, size - 1);
        for (char *at = text->data + start, *end = text->data + text->size;
             (at = memmem(at, end - at, json_string_value(secret), size)); at += size)
            memset(at, MASK, size);
    }
    return MIN(held, text->size - start);
}
