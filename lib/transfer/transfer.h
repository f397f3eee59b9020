/* Calls to the outside, by libcurl. */
#pragma once
#include <curl/curl.h>

#include "base/fault.h"

/* Once, before any thread exists. */
int transfer_start(fault_t *fault);

/* Is asked at least once a second whether to give up. */
typedef struct {
    bool (*is_due)(void *context);
    void *context;
} stop_t;

static inline bool stop_is_due(const stop_t *self)
{
    return self->is_due(self->context);
}

#define TRANSFER_MS_MAX ((int64_t)10000)

/* `scheme` or its form with an "s". No message quotes the URL, which may hold a password. */
int transfer_check_url(const char *setting, const char *url, const char *scheme, bool *ret_has_user,
                       fault_t *fault);

typedef struct {
    CURL *curl;
    struct curl_slist *headers;
} transfer_t;

transfer_t transfer_new(const char *url);
void transfer_free(transfer_t *self);
/* Takes `line`, which is from string_format(). */
void transfer_add_header(transfer_t *self, char *line);
int transfer_perform(const transfer_t *self, const stop_t *stop, fault_t *fault);
