/* A leased job, and what a slot reports of it. */
#pragma once
#include "base/payload.h"
#include "proto/wire.h"

typedef struct {
    int64_t id;
    int64_t attempt;
    buffer_t kind, name, entry, preload, environment, model;
    buffer_t needs;                                             /* separated by spaces */
    buffer_t requires;                                          /* a line each */
    buffer_t source, inputs, files, environment_files, tarball; /* payloads */
    bool verified;                                              /* it runs in production */
    buffer_t variables;                                         /* a JSON object */
    int64_t timeout_ms;
    int64_t memory_mb;
    int64_t processes_max; /* 0: as the settings say */
    int revoked_fd;        /* readable once the job is to stop */
    int dropped_fd;        /* readable once nobody wants its report either */

    /* The dispatcher's own. */
    int64_t received_ms;
    bool started;
    bool finished;
    bool reported; /* its result is in the sync that is under way */
} job_t;

/* From an entry of a sync reply's `jobs`. NULL when the process is out of descriptors. */
job_t *job_new(wire_t *entry);
void job_destroy(job_t **self_p);

/* Reads the job's inputs, with its variables as their member `variables` if it has any. */
int job_read_inputs(const job_t *self, const chunk_store_t *store, buffer_t *out, fault_t *fault);

/* Both stop the job. A cancelled job is still reported, with its log and its files. */
void job_cancel(job_t *self);
void job_drop(job_t *self);
bool job_is_revoked(const job_t *self);
bool job_is_dropped(const job_t *self);

/* Opens a map, and names the job's lease in it. */
void job_begin_item(const job_t *self, packer_t *out);

/* From a slot to the dispatcher. A job's last is its result, after which the slot leaves it be. */
typedef struct {
    job_t *job;
    bool is_result;
    packer_t item; /* for a sync's `logs` or `results`; empty for a job that is handed back */
    char *trouble; /* why this worker can start no cell; or NULL */
} job_update_t;

void job_update_destroy(job_update_t **self_p);
