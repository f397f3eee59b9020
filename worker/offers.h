/* A worker's offers are what its operator lets jobs have: the main memory, packages, programs, the
 * network and the model. main.c reads them from the settings at start-up. The dispatcher lists them
 * in each sync, and the broker leases only jobs whose needs are among them. */
#pragma once
#include "base/account.h"
#include "base/bytes.h"
#include "worker/grants/indexes.h"
#include "worker/grants/networks.h"

/* Starts as {0}. Each path is NULL unless its setting is given. */
typedef struct {
    char *production, *runtimes, *work, *wheels; /* folders, as the worker's user can reach them */
    const char *index;                           /* REFLEX_WHEELS, if that is a URL */
    indexes_t *indexes;
    int production_lock_fd;
    char **binaries;
    size_t binary_count;
    networks_t private_networks;
    buffer_t private_hosts; /* REFLEX_PRIVATE_HOSTS, as grants/proxy/host_list.h has lists */
    buffer_t toolchains;    /* folders, separated by colons */
    buffer_t list;          /* The offers as the broker is told them, separated by spaces. */
} offers_t;

/* Finds or makes the folders, and reads the package managers' settings. Call it before the worker
 * becomes `owner`, and before any thread exists. */
int offers_take_folders(offers_t *self, const settings_t *settings, account_t owner,
                        fault_t *fault);
/* Builds the list. Call it after the worker has become `owner`. It fails if an offer could not be
 * kept. */
int offers_check(offers_t *self, const settings_t *settings, fault_t *fault);
/* Adds the whole network to the list, if passt is installed. The caller has built a cell with it.
 */
int offers_add_network(offers_t *self, fault_t *fault);
void offers_free(offers_t *self);

/* Returns the path of an offered program, or NULL. */
const char *offers_binary(const offers_t *self, bytes_t name);
