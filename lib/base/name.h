/* The one rule for what a reflex, a bot or a service may be called. The broker applies it to every
 * such name in a request. */
#pragma once
#include "base/bytes.h"
#include "base/fault.h"

#define NAME_BYTES_MAX 128

/* Returns -EINVAL unless `name` is safe as a file name, as a command's argument and as the front of
 * NAME@VERSION. `whose` is the noun for the message, such as "reflex". */
int name_check(bytes_t name, const char *whose, fault_t *fault);
