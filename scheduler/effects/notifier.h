/* A thread that empties the outbox, so that a slow receiver never holds up the scheduler.
 * Each notification reaches each channel at least once, or is given up after about three days. */
#pragma once
#include "base/settings.h"

typedef struct notifier notifier_t;

/* Fails on settings that can never work. They must outlive it. */
int notifier_new(const settings_t *settings, notifier_t **ret_notifier, fault_t *fault);
/* Once the schema is there. */
int notifier_start(notifier_t *self, fault_t *fault);
void notifier_destroy(notifier_t **self_p);
