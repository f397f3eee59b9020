/* A channel is a way of sending a notification to the admin. webhook.c and mail.c each define one,
 * and notifier.c calls them on its thread. */
#pragma once
#include "store/db.h"
#include "transfer/transfer.h"

/* This says how far a delivery to several recipients has come. A channel with one recipient leaves
 * it alone. */
typedef struct {
    buffer_t reached; /* the recipients that this attempt reached, separated by spaces */
    bool is_complete; /* The rest were refused for good, so no retry can help. */
} progress_t;

typedef struct {
    const char *name;
    /* Says whether the settings ask for this channel. Fails if its settings are incomplete or
     * wrong. */
    int (*check)(const settings_t *settings, bool *ret_in_use, fault_t *fault);
    /* Sends `delivery`, a row of delivery_claim.sql. This may take twice TRANSFER_MS_MAX. */
    int (*send)(const settings_t *settings, row_t delivery, const stop_t *stop,
                progress_t *progress, fault_t *fault);
} channel_t;

extern const channel_t channel_webhook, channel_mail;
