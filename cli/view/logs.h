/* Reading a run's logs by cursor. */
#pragma once
#include "proto/client.h"

typedef void logs_visit_t(void *context, int stream, bytes_t chunk);

/* What is stored so far or, with `follow`, everything until the run ends. */
int logs_read(client_t *client, int64_t id, bool follow, logs_visit_t *visit, void *context,
              fault_t *fault);
