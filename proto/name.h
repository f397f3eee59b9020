/* What a reflex may be called. */
#pragma once
#include "base/bytes.h"
#include "base/fault.h"

/* A name becomes a file name, a command's argument and the front of NAME@VERSION. */
int name_check(bytes_t name, fault_t *fault);
