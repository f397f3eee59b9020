/* A service's service.yaml. */
#pragma once
#include <jansson.h>

#include "base/bytes.h"
#include "base/fault.h"

bool plan_is_its_file(const char *path);

/* An object with `strategy`, and with any of `name`, `version` and `children`; or NULL. A service
 * without the file has an empty one. */
json_t *plan_read(bytes_t text, fault_t *fault);
