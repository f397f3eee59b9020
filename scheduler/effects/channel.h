/* The ways of reaching the admin. */
#pragma once
#include "store/db.h"
#include "transfer/transfer.h"

/* How far a delivery to several recipients has come. A channel with one leaves this alone. */
typedef struct {
    buffer_t reached; /* those that this attempt reached, separated by spaces */
    bool is_complete; /* though it failed, since the others were refused for good */
} progress_t;

typedef struct {
    const char *name;
    /* Whether the settings ask for it. Fails if they do so by halves. */
    int (*check)(const settings_t *settings, bool *ret_in_use, fault_t *fault);
    /* `delivery` is a row of delivery_claim.sql. This may take twice TRANSFER_MS_MAX. */
    int (*send)(const settings_t *settings, row_t delivery, const stop_t *stop,
                progress_t *progress, fault_t *fault);
} channel_t;

extern const channel_t channel_webhook, channel_mail;
