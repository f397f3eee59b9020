/* The proxy is the only way out of a set-up's cell, and of tests or a reflex that have named hosts.
 * It admits listed host names only. A slot starts one for each such cell, after opening the cell
 * and before sending it the job.
 *
 * The proxy runs on threads of the worker, but it listens on the cell's own loopback, through a
 * socket that the cell made before it had a job (CELL_SOCKET). So the cell needs only
 * NETWORK_LOOPBACK. The proxy describes itself in the cell's /sandbox/network.json, which
 * reflex_cell/proxy.py turns into variables for the cell's programs.
 *
 * One thread accepts connections, and each connection has a thread (proxy/connection.h). */
#pragma once
#include "worker/host.h"
#include "worker/job.h"

typedef struct proxy proxy_t;

/* The functions that start a proxy borrow `host`, and `cell_fds`, which are the descriptors of
 * CONTROL_READY. */

/* Every set-up gets a proxy, since that is how REFLEX_WHEELS reaches it. With `has_network`, the
 * set-up may also download from the hosts of REFLEX_SETUP_HOSTS. */
int proxy_for_setup(const host_t *host, bool has_network, const int *cell_fds, proxy_t **ret_proxy,
                    fault_t *fault);

/* The cell that installs a reflex's packages gets REFLEX_WHEELS, and the hosts that
 * REFLEX_SETUP_HOSTS names, in case that index keeps its files elsewhere. */
int proxy_for_runtime(const host_t *host, const int *cell_fds, proxy_t **ret_proxy, fault_t *fault);

/* Lets a job's tests connect to `hosts`, which are separated by spaces. It returns -EINVAL if one
 * of them is not a host's name. */
int proxy_for_tests(const host_t *host, bytes_t hosts, const int *cell_fds, proxy_t **ret_proxy,
                    fault_t *fault);

/* Lets a reflex's job send HTTP requests to the hosts that the reflex declares. A job that has not
 * been granted those gets a proxy too, which refuses each and says how to grant it. This borrows
 * `job`. */
int proxy_for_reflex(const host_t *host, const job_t *job, const int *cell_fds, proxy_t **ret_proxy,
                     fault_t *fault);

/* Stops the proxy, once its cell has ended. For each of the first few hosts that it refused or
 * could not reach, this appends a line that says why and names the setting that would admit the
 * host. The lines are separated by newlines. `self` may be NULL. */
void proxy_finish(proxy_t *self, buffer_t *warnings);
/* Returns whether an admitted host was out of reach, failed, or refused the worker's credentials.
 */
bool proxy_has_met_outage(const proxy_t *self);
/* If a reflex was refused a host that it declares, for want of something that an operator must do,
 * says what. Call it after proxy_finish(). */
bytes_t proxy_lacked_grant(const proxy_t *self);
void proxy_destroy(proxy_t **self_p);
