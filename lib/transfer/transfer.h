/* Makes blocking HTTP and SMTP requests to servers outside the fleet, through libcurl. The
 * scheduler's threads use it for webhooks and mail, and lib/model/ uses it to reach the model. */
#pragma once
#include <curl/curl.h>

#include "base/settings.h"

/* Initialises libcurl. Call it once, before any thread exists. */
int transfer_start(fault_t *fault);

/* Lets another thread cancel a request. `is_due` is called at least once a second, and the request
 * is given up when it returns true. */
typedef struct {
    bool (*is_due)(void *context);
    void *context;
} stop_t;

static inline bool stop_is_due(const stop_t *self)
{
    return self->is_due(self->context);
}

#define TRANSFER_MS_MAX ((int64_t)10000)

/* What a URL says about who could read the traffic. */
typedef struct {
    bool is_tls;      /* its scheme ends in "s" */
    bool is_loopback; /* its host is `localhost`, in 127.0.0.0/8, or ::1 */
    bool has_user;
} transfer_url_t;

/* Checks that `url` has the scheme `scheme`, or that scheme with an "s" for TLS. `setting` is the
 * name for the error message, which never quotes the URL because the URL may hold a password. */
int transfer_check_url(const char *setting, const char *url, const char *scheme,
                       transfer_url_t *ret_url, fault_t *fault);
/* As transfer_check_url() for HTTP. It also refuses a URL that would send a key or a password to
 * another host without TLS, unless REFLEX_ALLOW_HTTP is set. */
int transfer_check_http(const settings_t *settings, const char *setting, const char *url,
                        bool sends_key, fault_t *fault);

typedef struct {
    CURL *curl;
    struct curl_slist *headers;
} transfer_t;

/* Prepares a request that discards its reply and times out after TRANSFER_MS_MAX. The caller may
 * set further options on `curl`. */
transfer_t transfer_new(const char *url);
void transfer_free(transfer_t *self);
/* Adds a header, and frees `line`, which must come from string_format(). */
void transfer_add_header(transfer_t *self, char *line);
/* Makes the request, and returns 0 for a 2xx status. Otherwise it returns -ETIMEDOUT, or -EPROTO if
 * the server has no TLS or an untrusted certificate, or else -EIO. */
int transfer_perform(const transfer_t *self, const stop_t *stop, fault_t *fault);
