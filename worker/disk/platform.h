/* The platform is all of the host that a set-up may have built on: the system's programs, the
 * toolchains and REFLEX_WHEELS. It is a part of the key of each layer and build cache, so these are
 * made anew when an operator changes it, with no restart. */
#pragma once
#include "worker/offers.h"

/* Appends a text that changes whenever the platform does. It costs a few calls of stat(). */
void platform_describe(const offers_t *offers, buffer_t *out);
