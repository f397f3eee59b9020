/* Labels say where a job may run. They travel among its needs and a worker's offers. */
#pragma once
#include <jansson.h>

#include "base/bytes.h"
#include "base/fault.h"

#define LABELS_MAX 32

/* Adds each of `given`, which commas or spaces separate, to the words of `needs`: in lower case,
 * and after NEED_LABEL. */
int labels_add(buffer_t *needs, bytes_t given, fault_t *fault);
/* The same for a JSON array of strings, which may be NULL. */
int labels_add_list(buffer_t *needs, const json_t *given, fault_t *fault);
bool need_is_label(bytes_t need);
