/* What a broker listens on. Each may be absent. */
#pragma once
#include <czmq.h>

#include "base/settings.h"
#include "proto/address.h"
#include "proto/credential.h"

typedef enum {
    SOCKET_WORKERS, /* these two are Unix sockets */
    SOCKET_CLIENTS,
    SOCKET_REMOTE, /* TCP, where a peer's key says which it is */
    SOCKET_COUNT,
} socket_kind_t;

/* The monitor of SOCKET_REMOTE, which reports each connection that it accepts. */
#define SOCKETS_ARRIVALS "inproc://arrivals"

/* Where other hosts are told to connect. */
int sockets_advertised(const settings_t *settings, address_t *ret_address, fault_t *fault);

/* Fills those of `sockets` that the settings name, even if it then fails. */
int sockets_open(const settings_t *settings, const curve_key_t *secret_key,
                 zsock_t *sockets[SOCKET_COUNT], fault_t *fault);
void sockets_close(zsock_t *sockets[SOCKET_COUNT]);
