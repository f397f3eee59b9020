/* The dispatcher is the worker's main thread. It talks to one broker of the worker's list at a
 * time, passes the leased jobs to the slots, and sends back their logs and results.
 *
 * It has at most one worker.sync request under way. Each sync lists every job that the worker holds
 * (held_jobs.h), carries the logs and results that have gathered, and asks for more jobs
 * (credit.h). A log or result is kept until a reply acknowledges it, so a sync can always be sent
 * again. */
#pragma once
#include "base/bytes.h"
#include "base/mailbox.h"
#include "base/settings.h"
#include "worker/resident/broker_links.h"

typedef struct dispatcher dispatcher_t;

typedef struct {
    const settings_t *settings;
    int64_t slots;
    const char *isolation;
    bytes_t offers;     /* The worker's offers, separated by spaces. */
    mailbox_t *jobs;    /* job_t, to the slots */
    mailbox_t *updates; /* job_update_t, from the slots */
} dispatcher_options_t;

int dispatcher_new(const dispatcher_options_t *options, dispatcher_t **ret_dispatcher,
                   fault_t *fault);
/* Call this after the slots have stopped. */
void dispatcher_destroy(dispatcher_t **self_p);

/* Returns the random id by which the fleet knows this start of the worker. */
int64_t dispatcher_id(const dispatcher_t *self);

/* Runs until a signal comes. SIGTERM lets the running jobs finish. SIGINT, or a second signal,
 * kills them and hands them back. Either way the services of `links` are handed over first. If a
 * broker does not know the worker's key, this returns a fault. */
int dispatcher_run(dispatcher_t *self, broker_links_t *links, int signals_fd, fault_t *fault);
