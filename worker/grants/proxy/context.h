/* What the threads of one proxy share. proxy.c fills it in before the first connection, and after
 * that only the members from `has_met_outage` on change. */
#pragma once
#include <pthread.h>
#include <stdatomic.h>

#include "worker/grants/networks.h"
#include "worker/grants/proxy/authority.h"
#include "worker/grants/proxy/policy.h"

typedef struct {
    policy_t policy;
    authority_t *authority; /* With it the proxy ends the cell's TLS. Tests' proxies have none. */
    bool is_offline;        /* The set-up was not given the network. */
    json_t *certificates;   /* The authorities that the worker trusts, from indexes_read(). */
    const networks_t *private_networks;
    /* Only a reflex's proxy has these. Its policy has the declared hosts once they are granted. */
    const char *reflex; /* its name */
    bytes_t declared_hosts, private_hosts;
    int stop_fd; /* This becomes readable when the proxy is to stop. */

    atomic_bool has_met_outage;
    pthread_mutex_t lock;
    buffer_t warnings; /* a line each */
    int warning_count;
    buffer_t lacked; /* see proxy_lacked_grant() */
} proxy_context_t;

/* Keeps `text` as a warning for the job, unless it is a repeat or there are enough. Returns `text`,
 * which the caller still owns. */
char *proxy_context_warn(proxy_context_t *self, char *text);
/* As proxy_context_warn(), and notes that a reflex lacked a grant. */
char *proxy_context_lack(proxy_context_t *self, char *text);
/* Warns that a host is not listed, and returns the text, which the caller frees. */
char *proxy_context_refuse(proxy_context_t *self, const target_t *target);
