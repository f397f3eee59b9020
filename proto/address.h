/* Parses the addresses of brokers and gateways, as settings give them. Clients and workers use it
 * for the brokers that they connect to, and daemons for the address that they listen on. Nothing
 * here resolves a name or opens a socket. */
#pragma once
#include "base/bytes.h"
#include "base/fault.h"

#define ADDRESS_USUAL_PORT 7450
#define ADDRESS_HTTP_PORT 7451
#define ADDRESS_LOOPBACK "127.0.0.1"
#define ADDRESSES_MAX 16

typedef struct {
    char text[288]; /* the whole address, as ZeroMQ takes it */
    char host[256]; /* without brackets; empty for a Unix socket */
    int port;
} address_t;

static inline bool address_is_tcp(const address_t *self)
{
    return self->host[0];
}

bool address_is_ipv6(const address_t *self);
/* Whether the host is a wildcard, which listens on every interface. */
bool address_is_everywhere(const address_t *self);
/* Only a numeric host counts as loopback, because a name can resolve to anything. */
bool address_is_loopback(const address_t *self);
address_t address_of_host(const char *host, int port);

/* Parses a broker's address: ipc://PATH or tcp://HOST[:PORT]. */
int address_parse(bytes_t given, address_t *ret_address, fault_t *fault);
/* Parses addresses that commas separate into `out`, which has room for ADDRESSES_MAX. Returns how
 * many there are. */
int address_parse_list(const char *text, address_t *out, fault_t *fault);
/* Parses an address that a broker listens on or advertises: [tcp://]HOST[:PORT], or [:]PORT for
 * every interface. */
int address_parse_own(const char *text, address_t *ret_address, fault_t *fault);
/* As address_parse_own(), for a gateway. Here a PORT alone means that port on the loopback
 * interface. */
int address_parse_http(const char *text, address_t *ret_address, fault_t *fault);
