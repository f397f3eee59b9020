/* The paths at which a local fleet keeps its files, and the lock and the state file by which a
 * command finds its supervisor. Commands and the supervisor both use this module.
 *
 *     DATA/                SANDBOX_DATA_DIR, or .reflex in the workspace
 *         postgres/        the cluster
 *         production/      the main memory, if the cluster is here and no setting says otherwise
 *         runtimes/        the packages that reflexes have pinned, unless a setting does
 *         work/            repositories' trees, layers and running jobs, unless a setting does
 *         mirrors/         the scheduler's copies of projects' branches, unless a setting does
 *         fleet.log, postgres.log
 *         fleet.lock       locked by the supervisor while it lives
 *         spare            room that is given up when the disk is full
 *         restore.new/     a backup, while it is being restored
 *         state.json       its processes
 *         http-port        the gateway's, unless a setting gives one
 *         dashboard.html   leads a browser to the dashboard, with a ticket
 *         uses-a-server    there once it has been up with REFLEX_DATABASE_URL
 *     /tmp/reflex-UID-HASH/   sockets, whose paths must be short
 *         private/         PostgreSQL's and the clients'; closed to the worker and to other users
 *         workers/         the workers'
 */
#pragma once
#include <jansson.h>

#include "base/account.h"

typedef struct {
    char *data, *cluster, *cluster_draft, *log, *postgres_log, *lock, *state, *moved;
    char *production, *work, *mirrors, *spare, *unpacked;
    char *sockets, *private_sockets, *worker_sockets;
    char *client_endpoint, *worker_endpoint, *database_url;
} layout_t;

/* Works out the paths. It changes nothing on disk. */
int layout_init(layout_t *self, const char *root, const char *data_dir, fault_t *fault);
void layout_free(layout_t *self);

int layout_make_data(const layout_t *self, fault_t *fault);
/* Makes the folders of the sockets. `daemons` is the user that runs PostgreSQL and the broker. */
int layout_make_sockets(const layout_t *self, account_t daemons, account_t worker, fault_t *fault);

/* Makes the folder of the mirrors, for the user that runs the scheduler. */
int layout_make_mirrors(const layout_t *self, account_t daemons, fault_t *fault);

/* Locks the data folder, so that only one command at a time starts the fleet or cleans up after it.
 * Returns the descriptor that holds the lock, or -1. */
int layout_lock_data(const layout_t *self);

/* Whether the data folder was copied by hard links, as `cp -l` does, from a fleet that is up. It
 * then shares that fleet's lock and database files. */
bool layout_is_linked_copy(const layout_t *self);
/* Returns the supervisor's process id, or 0 if none is running. */
pid_t layout_supervisor(const layout_t *self);
/* Returns the state file of the running supervisor, or NULL. */
json_t *layout_read_state(const layout_t *self);
