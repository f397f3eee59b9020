/* A gateway's listening socket. A local fleet's supervisor holds it, so it outlasts a restart. */
#pragma once
#include "proto/address.h"

/* Port 0 is any that is free. Returns the descriptor. */
int port_open(const address_t *address, fault_t *fault);
bool port_is_listening(int fd);
/* Where it is bound. */
address_t port_address(int fd);
/* At which this host reaches it, by the name in `setting` if there is one, since a certificate
 * is for a name. The caller frees it. */
char *port_url(int fd, const char *setting, bool has_tls);
