#include "transfer/transfer.h"

int transfer_start(fault_t *fault)
{
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK || atexit(curl_global_cleanup) != 0)
        return fault_set(fault, -EIO, "cannot start libcurl");
    return 0;
}

int transfer_check_url(const char *setting, const char *url, const char *scheme, bool *ret_has_user,
                       fault_t *fault)
{
    CURLU *parts = curl_url();
    char *found = NULL, *user = NULL;
    if (curl_url_set(parts, CURLUPART_URL, url, 0) == CURLUE_OK) {
        curl_url_get(parts, CURLUPART_SCHEME, &found, 0);
        curl_url_get(parts, CURLUPART_USER, &user, 0);
    }
    CLEANUP(memory_free) char *secure = string_format("%ss", scheme);
    bool fits = string_is(found, scheme) || string_is(found, secure);
    *ret_has_user = user;
    curl_free(found);
    curl_free(user);
    curl_url_cleanup(parts);
    return fits ? 0
                : fault_set(fault, -EINVAL, "%s must be a URL that begins with %s:// or %s://",
                            setting, scheme, secure);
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
    if (status >= 300)
        return fault_set(fault, -EIO, "the receiver answered %ld", status);
    return fault_set(fault, code == CURLE_OPERATION_TIMEDOUT ? -ETIMEDOUT : -EIO, "%s",
                     curl_easy_strerror(code));
}
