/* A thread that hears the news of every commit, this broker's own included. */
#pragma once
#include "base/mailbox.h"
#include "base/settings.h"

typedef struct listener listener_t;

/* Puts each news_t in `news`, for the receiver to free. */
int listener_new(const settings_t *settings, mailbox_t *news, listener_t **ret_listener,
                 fault_t *fault);
void listener_destroy(listener_t **self_p);
