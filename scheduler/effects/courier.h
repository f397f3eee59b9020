/* A thread that empties the outbox, so that a slow receiver never holds up the scheduler.
 * Each notification reaches each channel at least once, or is given up after about three days. */
#pragma once
#include "base/settings.h"

typedef struct courier courier_t;

/* Fails on settings that can never work. They must outlive it. */
int courier_new(const settings_t *settings, courier_t **ret_courier, fault_t *fault);
/* Once the schema is there. */
int courier_start(courier_t *self, fault_t *fault);
void courier_destroy(courier_t **self_p);
