/* The worker's main thread: its one conversation with a broker, whichever of its list that is.
 *
 * It has at most one worker.sync under way. Each tells all that the worker holds, carries the logs
 * and results that have gathered, and asks for as many jobs as there is room for. A report is kept
 * until a reply acknowledges it, so a sync can always be sent again. */
#pragma once
#include "base/bytes.h"
#include "base/mailbox.h"
#include "base/settings.h"

typedef struct dispatcher dispatcher_t;

typedef struct {
    const settings_t *settings;
    int64_t slots;
    const char *isolation;
    bytes_t offers;     /* separated by spaces */
    mailbox_t *jobs;    /* job_t, to the slots */
    mailbox_t *updates; /* job_update_t, from them */
} dispatcher_options_t;

int dispatcher_new(const dispatcher_options_t *options, dispatcher_t **ret_dispatcher,
                   fault_t *fault);
/* After the slots have stopped. */
void dispatcher_destroy(dispatcher_t **self_p);

/* By which the fleet knows this start of the worker. */
int64_t dispatcher_id(const dispatcher_t *self);

/* Until a signal. SIGTERM lets the running jobs finish. SIGINT, or a second signal, kills them and
 * hands them back. A broker that does not know its key also ends it, with a fault. */
int dispatcher_run(dispatcher_t *self, int signals_fd, fault_t *fault);
