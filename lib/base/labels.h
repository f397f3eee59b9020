/* Parses labels, such as `gpu` or `region=eu`, which say on which workers a job may run. A job has
 * a list of needs and a worker a list of offers, both of words that spaces separate. A label is
 * stored in those lists as NEED_LABEL followed by the label in lower case. */
#pragma once
#include <jansson.h>

#include "base/bytes.h"
#include "base/fault.h"

#define LABELS_MAX 32

/* Checks the labels in `given`, which commas or spaces separate, and adds those that `needs` does
 * not have yet. */
int labels_add(buffer_t *needs, bytes_t given, fault_t *fault);
/* As labels_add(), for a JSON array of strings, which may be NULL. */
int labels_add_list(buffer_t *needs, const json_t *given, fault_t *fault);
bool need_is_label(bytes_t need);
