/* What the handlers of project.* share with those of secret.*. */
#pragma once
#include "broker/call.h"

/* Locks the project with this name. If there is none, the call's fault suggests one. */
int project_lock(call_t *call, bytes_t name, int64_t *ret_id);
