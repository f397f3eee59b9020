#include "transfer/transfer.h"

#include <arpa/inet.h>

int transfer_start(fault_t *fault)
{
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK || atexit(curl_global_cleanup) != 0)
        return fault_set(fault, -EIO, "cannot start libcurl");
    return 0;
}

/* libcurl resolves `localhost` itself, without DNS, and has already normalised a numeric
 * address. */
static bool is_loopback(const char *host)
{
    struct in_addr address;
    return strcasecmp(host, "localhost") == 0 || string_is(host, "[::1]") ||
           (inet_pton(AF_INET, host, &address) == 1 &&
            ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET);
}

/* Fills `ret_url` and returns the scheme, which the caller frees. Returns NULL if `url` is not a
 * URL. */
static char *read_url(const char *url, transfer_url_t *ret_url)
{
    CURLU *parts = curl_url();
    char *scheme = NULL, *user = NULL, *host = NULL;
    if (curl_url_set(parts, CURLUPART_URL, url, 0) == CURLUE_OK) {
        curl_url_get(parts, CURLUPART_SCHEME, &scheme, 0);
        curl_url_get(parts, CURLUPART_USER, &user, 0);
        curl_url_get(parts, CURLUPART_HOST, &host, 0);
    }
    *ret_url = (transfer_url_t){.is_tls = scheme && scheme[strlen(scheme) - 1] == 's',
                                .is_loopback = host && is_loopback(host),
                                .has_user = user};
    char *copy = scheme ? string_format("%s", scheme) : NULL;
    curl_free(scheme);
    curl_free(user);
    curl_free(host);
    curl_url_cleanup(parts);
    return copy;
}

int transfer_check_url(const char *setting, const char *url, const char *scheme,
                       transfer_url_t *ret_url, fault_t *fault)
{
    CLEANUP(memory_free) char *found = read_url(url, ret_url);
    CLEANUP(memory_free) char *secure = string_format("%ss", scheme);
    if (string_is(found, scheme) || string_is(found, secure))
        return 0;
    return fault_set(fault, -EINVAL, "%s must be a URL that begins with %s:// or %s://", setting,
                     scheme, secure);
}

int transfer_check_http(const settings_t *settings, const char *setting, const char *url,
                        bool sends_key, fault_t *fault)
{
    transfer_url_t parts;
    if (transfer_check_url(setting, url, "http", &parts, fault) < 0)
        return fault_code(fault);
    if (parts.is_tls || parts.is_loopback || settings->allow_http || !(sends_key || parts.has_user))
        return 0;
    return fault_set(fault, -EINVAL,
                     "%s would send its %s to another host in clear; use https://, or set "
                     "REFLEX_ALLOW_HTTP=True if nobody else can read that network",
                     setting, sends_key ? "key" : "password");
}

static size_t discard(const char *data, size_t size, size_t count, void *context)
{
    (void)data, (void)context;
    return size * count;
}

static int should_stop(void *stop, curl_off_t a, curl_off_t b, curl_off_t c, curl_off_t d)
{
    (void)a, (void)b, (void)c, (void)d;
    return stop_is_due(stop);
}

transfer_t transfer_new(const char *url)
{
    CURL *curl = curl_easy_init();
    assert(curl);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "reflex-fleet/" REFLEX_VERSION);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)TRANSFER_MS_MAX);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, discard);
    /* A proxy named in the environment would send a loopback request off this host unencrypted, so
     * loopback requests bypass it. */
    transfer_url_t parts;
    free(read_url(url, &parts));
    if (parts.is_loopback)
        curl_easy_setopt(curl, CURLOPT_PROXY, "");
    return (transfer_t){curl};
}

void transfer_free(transfer_t *self)
{
    curl_easy_cleanup(self->curl);
    curl_slist_free_all(self->headers);
}

void transfer_add_header(transfer_t *self, char *line)
{
    self->headers = curl_slist_append(self->headers, line);
    free(line);
}

int transfer_perform(const transfer_t *self, const stop_t *stop, fault_t *fault)
{
    curl_easy_setopt(self->curl, CURLOPT_HTTPHEADER, self->headers);
    curl_easy_setopt(self->curl, CURLOPT_XFERINFOFUNCTION, should_stop);
    curl_easy_setopt(self->curl, CURLOPT_XFERINFODATA, stop);
    curl_easy_setopt(self->curl, CURLOPT_NOPROGRESS, 0L);
    CURLcode code = curl_easy_perform(self->curl);
    long status = 0;
    curl_easy_getinfo(self->curl, CURLINFO_RESPONSE_CODE, &status);
    /* HTTP and SMTP agree on what a success looks like. */
    if (code == CURLE_OK && status / 100 == 2)
        return 0;
    if (code == CURLE_USE_SSL_FAILED || code == CURLE_PEER_FAILED_VERIFICATION ||
        code == CURLE_SSL_CACERT_BADFILE)
        return fault_set(fault, -EPROTO, "%s", curl_easy_strerror(code));
    if (status >= 300)
        return fault_set(fault, -EIO, "the receiver answered %ld", status);
    return fault_set(fault, code == CURLE_OPERATION_TIMEDOUT ? -ETIMEDOUT : -EIO, "%s",
                     curl_easy_strerror(code));
}
