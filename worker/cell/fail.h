/* How any process of reflex-cell gives up. */
#pragma once
#include "base/fault.h"

/* Writes the fault to standard error, where the slot looks when a zygote dies, and exits. */
_Noreturn void cell_fail(const fault_t *fault);
