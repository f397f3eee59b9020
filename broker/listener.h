/* A thread that listens for the news of other processes' commits (store/news.h), and puts it in the
 * mailbox that the broker's loop reads. */
#pragma once
#include "base/settings.h"
#include "store/db.h"

typedef struct listener listener_t;

int listener_new(const settings_t *settings, local_news_t local_news, listener_t **ret_listener,
                 fault_t *fault);
void listener_destroy(listener_t **self_p);
