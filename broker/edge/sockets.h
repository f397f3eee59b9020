/* Opens the ZeroMQ sockets that a broker listens on. The settings decide which of the three exist.
 * The broker's loop owns them. */
#pragma once
#include <czmq.h>

#include "base/settings.h"
#include "proto/address.h"
#include "proto/credential.h"

typedef enum {
    SOCKET_WORKERS, /* This and the next are Unix sockets. */
    SOCKET_CLIENTS,
    SOCKET_REMOTE, /* TCP, where a peer's key tells a worker from a client */
    SOCKET_COUNT,
} socket_kind_t;

/* At this endpoint, ZeroMQ's monitor reports each connection that SOCKET_REMOTE accepts. */
#define SOCKETS_ARRIVALS "inproc://arrivals"

/* Gives the address at which other hosts are told to connect. */
int sockets_advertised(const settings_t *settings, address_t *ret_address, fault_t *fault);

/* Opens the sockets that the settings name. The caller must close them after a failure too. */
int sockets_open(const settings_t *settings, const curve_key_t *secret_key,
                 zsock_t *sockets[SOCKET_COUNT], fault_t *fault);
void sockets_close(zsock_t *sockets[SOCKET_COUNT]);
