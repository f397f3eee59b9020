/* What the threads of one proxy share. proxy.c fills it in before the first connection, and after
 * that only the warnings and `has_met_outage` change. */
#pragma once
#include <pthread.h>
#include <stdatomic.h>

#include "worker/grants/networks.h"
#include "worker/grants/proxy/authority.h"
#include "worker/grants/proxy/policy.h"

typedef struct {
    policy_t policy;
    authority_t *authority; /* Only a set-up's proxy has one. */
    bool is_offline;        /* The set-up was not given the network. */
    const networks_t *private_networks;
    int stop_fd; /* This becomes readable when the proxy is to stop. */

    atomic_bool has_met_outage;
    pthread_mutex_t lock;
    buffer_t warnings; /* a line each */
    int warning_count;
} proxy_context_t;

/* Keeps `text` as a warning for the job, unless it is a repeat or there are enough. Returns `text`,
 * which the caller still owns. */
char *proxy_context_warn(proxy_context_t *self, char *text);
/* Warns that a host is not listed, and returns the text, which the caller frees. */
char *proxy_context_refuse(proxy_context_t *self, const target_t *target);
