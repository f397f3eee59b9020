/* The scheduler's thread that delivers the notifications of the outbox (store/journal.h) to the log
 * and to each channel (channel.h). A slow receiver therefore holds up nothing else. Each
 * notification reaches each channel at least once, or is given up after about three days. */
#pragma once
#include "base/settings.h"

typedef struct notifier notifier_t;

/* This fails on settings that can never work. The settings must outlive the notifier. */
int notifier_new(const settings_t *settings, notifier_t **ret_notifier, fault_t *fault);
/* Starts the thread. Call this once the database has been migrated. */
int notifier_start(notifier_t *self, fault_t *fault);
void notifier_destroy(notifier_t **self_p);
