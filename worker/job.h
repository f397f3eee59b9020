/* A job that a broker has leased to this worker, and the updates that a slot sends about it. The
 * dispatcher creates and destroys a job, and one slot reads it in between. */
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
    bool verified;      /* The job is a `reflex run`, not a sandbox run. */
    buffer_t variables; /* a JSON object */
    buffer_t secrets;   /* a JSON object, which must reach nothing but the job's own cell */
    buffer_t setup;     /* a JSON object that describes its layer */
    buffer_t hosts;     /* the names that its tests may reach, separated by spaces */
    /* These are the names that its reflex declares, separated by spaces. It has been granted the
     * hosts if it has NEED_HOSTS, and the secrets if it has `secrets`. */
    buffer_t declared_hosts, declared_secrets;
    buffer_t source_files; /* the payload of the tree of files that its source declares */
    int64_t timeout_ms;
    int64_t memory_mb;
    int64_t processes_max; /* 0 leaves it to the worker's settings. */
    int revoked_fd;        /* Becomes readable when the job is to stop. */
    int dropped_fd;        /* Becomes readable when nobody wants its result either. */

    /* Only the dispatcher's thread uses these. */
    int64_t received_ms;
    bool started;
    bool finished;
    bool reported; /* Its result is in the sync that is under way. */
} job_t;

/* Makes a job from an entry of a sync reply's `jobs`. Returns NULL when the process is out of
 * descriptors. */
job_t *job_new(wire_t *entry);
void job_destroy(job_t **self_p);

/* Reads the job's inputs, with a command's variables and secrets as their member `variables`.
 * A secret takes the place of a variable of the same name. */
int job_read_inputs(const job_t *self, const chunk_store_t *store, buffer_t *out, fault_t *fault);

/* Both stop the job. A cancelled job is still reported, with its log and its files. A dropped job
 * is not. */
void job_cancel(job_t *self);
void job_drop(job_t *self);
bool job_is_revoked(const job_t *self);
bool job_is_dropped(const job_t *self);

/* Opens a map, and names the job's lease in it. */
void job_begin_item(const job_t *self, packer_t *out);

/* A piece of a job's log, or its result, on its way from a slot to the dispatcher. The result comes
 * last, and the slot does not touch the job after that. */
typedef struct {
    job_t *job;
    bool is_result;
    /* An item of a sync's `logs` or `results`. It is empty for a job that is handed back. */
    packer_t item;
    char *trouble; /* Why this worker can start no cell, or NULL. */
} job_update_t;

void job_update_destroy(job_update_t **self_p);
