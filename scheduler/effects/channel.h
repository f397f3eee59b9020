/* The ways of reaching the admin. */
#pragma once
#include "store/db.h"
#include "transfer/transfer.h"

typedef struct {
    const char *name;
    /* Whether the settings ask for it. Fails if they do so by halves. */
    int (*check)(const settings_t *settings, bool *ret_in_use, fault_t *fault);
    /* `letter` is a row of delivery_claim.sql. */
    int (*send)(const settings_t *settings, row_t letter, const stop_t *stop, fault_t *fault);
} channel_t;

extern const channel_t channel_webhook, channel_mail;
