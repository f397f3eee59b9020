/* Reads a service's "plan": its service.yaml, which names the service, lists its child modules and
 * chooses how they are restarted. The broker calls this when it is sent a service's files. It is
 * pure. */
#pragma once
#include <jansson.h>

#include "base/bytes.h"
#include "base/fault.h"

/* Whether `path` is the name of the plan's file. */
bool plan_is_its_file(const char *path);

/* Returns an object with `strategy`, and with any of `name`, `version` and `children` that the file
 * gives. Returns NULL on an error. For a service without the file, pass empty text. */
json_t *plan_read(bytes_t text, fault_t *fault);
