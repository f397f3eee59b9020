/* What a reflex or a bot may be called. */
#pragma once
#include "base/bytes.h"
#include "base/fault.h"

#define NAME_BYTES_MAX 128

/* A name becomes a file name, a command's argument and the front of NAME@VERSION. */
int name_check(bytes_t name, const char *whose, fault_t *fault);
