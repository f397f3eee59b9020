/* What one slot knows of the packages and programs that reflexes pin. */
#pragma once
#include "worker/host.h"

typedef struct runtimes runtimes_t;

typedef struct {
    char *folder;   /* of the packages that the system's Python lacks; or NULL */
    char *versions; /* NAME==VERSION, separated by spaces */
} runtime_t;

runtimes_t *runtimes_new(const host_t *host);
void runtimes_destroy(runtimes_t **self_p);

/* The runtime for these requirements, a line each. If no slot has built it yet this one does,
 * unless `stop_fd` becomes readable. What it returns lasts until the next call. */
int runtimes_find(runtimes_t *self, const char *requirements, int stop_fd,
                  const runtime_t **ret_runtime, fault_t *fault);

/* The front of a program's SHA-256, since programs have no common way to tell their version. */
const char *runtimes_fingerprint(runtimes_t *self, const char *path);
