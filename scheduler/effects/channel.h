/* The ways of reaching the admin, and what they share of libcurl. */
#pragma once
#include <curl/curl.h>

#include "base/mailbox.h"
#include "store/db.h"

typedef struct {
    const char *name;
    /* Whether the settings ask for it. Fails if they do so by halves. */
    int (*check)(const settings_t *settings, bool *ret_in_use, fault_t *fault);
    /* `letter` is a row of delivery_claim.sql. Gives up when `stop` is closed. */
    int (*send)(const settings_t *settings, row_t letter, mailbox_t *stop, fault_t *fault);
} channel_t;

extern const channel_t channel_webhook, channel_mail;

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
int transfer_perform(const transfer_t *self, mailbox_t *stop, fault_t *fault);
