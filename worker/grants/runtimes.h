/* A runtime is the set of Python packages that some requirements resolve to. This module finds or
 * builds runtimes, with the help of a cell (runtime_cell.h), and remembers the answers. Each slot
 * has one of these, and the residents share another. */
#pragma once
#include "worker/host.h"

typedef struct runtimes runtimes_t;

typedef struct {
    char *folder;   /* The folder of the packages that the system's Python lacks, or NULL. */
    char *versions; /* NAME==VERSION, separated by spaces */
} runtime_t;

runtimes_t *runtimes_new(const host_t *host);
void runtimes_destroy(runtimes_t **self_p);

/* Finds the runtime for these requirements, which are one to a line. If no slot has built it yet,
 * this call does, and gives up when `stop_fd` becomes readable. The result lasts until the next
 * call. */
int runtimes_find(runtimes_t *self, const char *requirements, int stop_fd,
                  const runtime_t **ret_runtime, fault_t *fault);

/* Returns the first digits of a program's SHA-256, since programs have no common way to tell their
 * version. */
const char *runtimes_fingerprint(runtimes_t *self, const char *path);
