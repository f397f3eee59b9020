#include "broker/edge/sockets.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>

#include "proto/bounds.h"

/* ZeroMQ queues this many messages for or from one peer. Every peer but a gateway sends one request
 * at a time. */
#define PEER_QUEUE_MAX 16
#define KEEPALIVE_S 10
#define BACKLOG 1024

static int numeric(const struct sockaddr *socket_address, int port, address_t *ret_address)
{
    char host[NI_MAXHOST];
    int r = getnameinfo(socket_address, sizeof(struct sockaddr_in6), host, sizeof(host), NULL, 0,
                        NI_NUMERICHOST);
    if (r == 0)
        *ret_address = address_of_host(host, port);
    return r;
}

/* Returns the host's first IPv4 address that is not on loopback, or 127.0.0.1 if there is none. */
static address_t first_interface(int port)
{
    address_t address = address_of_host("127.0.0.1", port);
    struct ifaddrs *all = NULL;
    getifaddrs(&all);
    for (const struct ifaddrs *each = all; each; each = each->ifa_next)
        if (each->ifa_addr && each->ifa_addr->sa_family == AF_INET &&
            (each->ifa_flags & (IFF_UP | IFF_LOOPBACK)) == IFF_UP &&
            numeric(each->ifa_addr, port, &address) == 0)
            break;
    freeifaddrs(all);
    return address;
}

int sockets_advertised(const settings_t *settings, address_t *ret_address, fault_t *fault)
{
    if (address_parse_own(settings->advertise ? settings->advertise : settings->listen, ret_address,
                          fault) < 0)
        return fault_wrap(fault, settings->advertise ? "REFLEX_ADVERTISE" : "REFLEX_LISTEN");
    if (address_is_everywhere(ret_address))
        *ret_address = first_interface(ret_address->port);
    return 0;
}

/* ZeroMQ cannot bind to a host name, so the name is resolved here. It resolves to IPv4, which is
 * how peers connect to a name. */
static int resolve(address_t *address, fault_t *fault)
{
    struct addrinfo wanted = {.ai_family = address_is_ipv6(address) ? AF_INET6 : AF_INET}, *found;
    int r = getaddrinfo(address->host, NULL, &wanted, &found);
    if (r != 0)
        return fault_set(fault, -EINVAL, "cannot find the host %s: %s", address->host,
                         gai_strerror(r));
    numeric(found->ai_addr, address->port, address);
    freeaddrinfo(found);
    return 0;
}

static void secure(zsock_t *socket, const address_t *address, const curve_key_t *secret_key)
{
    zmq_socket_monitor(zsock_resolve(socket), SOCKETS_ARRIVALS, ZMQ_EVENT_ACCEPTED);
    zsock_set_zap_domain(socket, "reflex");
    zsock_set_curve_server(socket, 1);
    zsock_set_curve_secretkey_bin(socket, secret_key->bytes);
    zsock_set_ipv6(socket, address_is_ipv6(address));
    zsock_set_tcp_keepalive(socket, 1);
    zsock_set_tcp_keepalive_idle(socket, KEEPALIVE_S);
    zsock_set_tcp_keepalive_intvl(socket, 1);
    zsock_set_tcp_maxrt(socket, UNACKNOWLEDGED_MS_MAX);
}

static int bind_to(const address_t *address, const curve_key_t *secret_key, zsock_t **ret_socket,
                   fault_t *fault)
{
    zsock_t *socket = *ret_socket = zsock_new(ZMQ_ROUTER);
    if (!socket)
        return fault_errno(fault, "cannot make a socket");
    zsock_set_linger(socket, 0);
    zsock_set_backlog(socket, BACKLOG);
    zsock_set_router_mandatory(socket, 1);
    zsock_set_maxmsgsize(socket, MESSAGE_BYTES_MAX);
    zsock_set_sndhwm(socket, PEER_QUEUE_MAX);
    zsock_set_rcvhwm(socket, PEER_QUEUE_MAX);
    if (address_is_tcp(address))
        secure(socket, address, secret_key);
    if (zsock_bind(socket, "%s", address->text) < 0)
        return fault_errno(fault, "cannot listen on %s", address->text);
    return 0;
}

static int open_unix(const char *text, zsock_t **ret_socket, fault_t *fault)
{
    address_t address;
    if (address_parse(bytes_of(text), &address, fault) < 0)
        return fault_code(fault);
    if (address_is_tcp(&address))
        return fault_set(fault, -EINVAL, "it must be ipc://PATH; REFLEX_LISTEN is for TCP");
    return bind_to(&address, NULL, ret_socket, fault);
}

int sockets_open(const settings_t *settings, const curve_key_t *secret_key,
                 zsock_t *sockets[SOCKET_COUNT], fault_t *fault)
{
    address_t address;
    if (!settings->listen && !settings->client_endpoint && !settings->worker_endpoint)
        return fault_set(fault, -EINVAL, "set REFLEX_LISTEN to the address to listen on");
    if (settings->listen &&
        (address_parse_own(settings->listen, &address, fault) < 0 || resolve(&address, fault) < 0 ||
         bind_to(&address, secret_key, &sockets[SOCKET_REMOTE], fault) < 0))
        return fault_wrap(fault, "REFLEX_LISTEN");
    if (settings->client_endpoint &&
        open_unix(settings->client_endpoint, &sockets[SOCKET_CLIENTS], fault) < 0)
        return fault_wrap(fault, "REFLEX_CLIENT_ENDPOINT");
    if (settings->worker_endpoint &&
        open_unix(settings->worker_endpoint, &sockets[SOCKET_WORKERS], fault) < 0)
        return fault_wrap(fault, "REFLEX_WORKER_ENDPOINT");
    return 0;
}

void sockets_close(zsock_t *sockets[SOCKET_COUNT])
{
    if (sockets[SOCKET_REMOTE])
        zmq_socket_monitor(zsock_resolve(sockets[SOCKET_REMOTE]), NULL, 0);
    for (socket_kind_t kind = 0; kind < SOCKET_COUNT; kind++)
        zsock_destroy(&sockets[kind]);
}
