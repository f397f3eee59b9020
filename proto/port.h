/* Opens and inspects a gateway's listening TCP socket. A gateway can open the socket itself. In a
 * local fleet the supervisor opens it and passes it on, so that connections wait while the gateway
 * restarts. */
#pragma once
#include "base/settings.h"
#include "proto/address.h"

/* Listens on `address`, and returns the descriptor. Port 0 means any free port. */
int port_open(const address_t *address, fault_t *fault);
bool port_is_listening(int fd);
/* Refuses a listener on which secrets would cross a network unencrypted: one that is not on
 * loopback, and has neither a certificate nor a proxy that terminates TLS. `setting` is the name
 * for the error message. */
int port_check_tls(int fd, const char *setting, const settings_t *settings, fault_t *fault);
/* Returns the address that the socket is bound to. */
address_t port_address(int fd);
/* Returns the URL at which this host reaches the socket, which the caller frees. `setting` is the
 * configured address, or NULL. Its host name is preferred to the bound address, because a
 * certificate is issued for a name. */
char *port_url(int fd, const char *setting, bool has_tls);
