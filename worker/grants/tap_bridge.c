#include "worker/grants/tap_bridge.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/ethernet.h>
#include <netinet/if_ether.h>
#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>

#include "base/file.h"
#include "base/spawn.h"
#include "worker/channel.h"
#include "worker/grants/firewall.h"

#define FRAME_BYTES_MAX (64 * KIB + ETHER_HDR_LEN)
#define START_MS_MAX 10000
/* On the socket, each frame comes after its size, in big-endian order. */
#define PREFIX_BYTES sizeof(uint32_t)

struct tap_bridge {
    int tap_fd, socket_fd, stderr_fd;
    pid_t passt;
    firewall_t firewall;
    firewall_decision_t first_refused; /* Its destination is 0 until there is one. */
    buffer_t outgoing, incoming;
    pthread_t thread;
    bool has_thread;
};

static void add_outgoing(tap_bridge_t *self, bytes_t frame)
{
    buffer_append(&self->outgoing, &(uint32_t){htonl(frame.size)}, PREFIX_BYTES);
    buffer_add(&self->outgoing, frame);
}

static void refuse(tap_bridge_t *self, bytes_t frame, firewall_decision_t decision)
{
    CLEANUP(buffer_free) buffer_t refusal = {0};
    firewall_add_refusal(frame, &refusal);
    if (refusal.size == 0)
        return;
    (void)!write(self->tap_fd, refusal.data, refusal.size);
    if (!self->first_refused.destination)
        self->first_refused = decision;
}

static void read_tap(tap_bridge_t *self)
{
    char data[FRAME_BYTES_MAX];
    for (ssize_t size; self->outgoing.size < FRAME_BYTES_MAX &&
                       (size = read(self->tap_fd, data, sizeof(data))) > 0;) {
        bytes_t frame = {data, size};
        firewall_decision_t decision = firewall_judge(&self->firewall, frame);
        if (decision.reach == REACH_OPEN)
            add_outgoing(self, frame);
        else
            refuse(self, frame, decision);
    }
}

static void write_socket(tap_bridge_t *self)
{
    ssize_t size = send(self->socket_fd, self->outgoing.data, self->outgoing.size,
                        MSG_DONTWAIT | MSG_NOSIGNAL);
    buffer_drop_front(&self->outgoing, MAX(size, 0));
}

/* Returns false once passt has gone. A frame that the cell has no room for is lost, as on a
 * wire. */
static bool read_socket(tap_bridge_t *self)
{
    buffer_t *in = &self->incoming;
    ssize_t size = recv(self->socket_fd, buffer_reserve(in, FRAME_BYTES_MAX), FRAME_BYTES_MAX, 0);
    if (size <= 0)
        return false;
    buffer_resize(in, in->size + size);
    size_t offset = 0;
    for (uint32_t length; offset + PREFIX_BYTES <= in->size; offset += PREFIX_BYTES + length) {
        memcpy(&length, in->data + offset, PREFIX_BYTES);
        length = ntohl(length);
        if (length > FRAME_BYTES_MAX)
            return false;
        if (offset + PREFIX_BYTES + length > in->size)
            break;
        (void)!write(self->tap_fd, in->data + offset + PREFIX_BYTES, length);
    }
    buffer_drop_front(in, offset);
    return true;
}

static void *run(void *argument)
{
    tap_bridge_t *self = argument;
    for (;;) {
        bool has_backlog = self->outgoing.size > 0;
        struct pollfd fds[] = {{self->socket_fd, POLLIN | (has_backlog ? POLLOUT : 0)},
                               {has_backlog ? -1 : self->tap_fd, POLLIN}};
        poll(fds, ARRAY_LEN(fds), -1);
        if (fds[1].revents & ~POLLIN || (fds[0].revents & ~POLLOUT && !read_socket(self)))
            return NULL;
        if (fds[1].revents)
            read_tap(self);
        if (self->outgoing.size > 0)
            write_socket(self);
    }
}

static int list_host_addresses(firewall_t *firewall, fault_t *fault)
{
    struct ifaddrs *all;
    if (getifaddrs(&all) < 0)
        return fault_errno(fault, "cannot list the host's addresses");
    for (const struct ifaddrs *each = all; each; each = each->ifa_next) {
        if (!each->ifa_addr || each->ifa_addr->sa_family != AF_INET)
            continue;
        firewall->host_addresses =
            memory_grow(firewall->host_addresses, firewall->host_address_count, sizeof(in_addr_t));
        firewall->host_addresses[firewall->host_address_count++] =
            ((const struct sockaddr_in *)each->ifa_addr)->sin_addr.s_addr;
    }
    freeifaddrs(all);
    return 0;
}

static int start_passt(tap_bridge_t *self, fault_t *fault)
{
    char *arguments[] = {"passt",       "--foreground",
                         "--quiet",     "--stderr",
                         "--fd",        "0",
                         "--ipv4-only", "--no-map-gw",
                         "--no-dhcp",   "--address",
                         CELL_ADDRESS,  "--netmask",
                         CELL_NETMASK,  "--gateway",
                         CELL_GATEWAY,  "--dns-forward",
                         CELL_GATEWAY,  "--mtu",
                         "1500",        NULL};
    int sockets[2] = {-1, -1}, errors[2] = {-1, -1};
    int r = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) < 0 ||
                    pipe2(errors, O_CLOEXEC | O_NONBLOCK) < 0
                ? -errno
                : spawn(arguments[0], arguments, (char *[]){NULL},
                        (int[]){sockets[1], errors[1], errors[1]}, &self->passt);
    self->socket_fd = sockets[0];
    self->stderr_fd = errors[0];
    fd_close(&sockets[1]);
    fd_close(&errors[1]);
    return r < 0 ? fault_set(fault, r, "cannot start passt: %s", strerror(-r)) : 0;
}

/* Sends passt an ARP request for the gateway's address and waits for the reply, so that no run
 * starts on a network that is not there. */
static int await_passt(tap_bridge_t *self, fault_t *fault)
{
    struct {
        struct ether_header header;
        struct ether_arp arp;
    } request = {
        {.ether_dhost = {255, 255, 255, 255, 255, 255},
         .ether_shost = {2},
         .ether_type = htons(ETHERTYPE_ARP)},
        {{htons(ARPHRD_ETHER), htons(ETHERTYPE_IP), ETHER_ADDR_LEN, sizeof(in_addr_t),
          htons(ARPOP_REQUEST)},
         .arp_sha = {2}},
    };
    inet_pton(AF_INET, CELL_ADDRESS, request.arp.arp_spa);
    inet_pton(AF_INET, CELL_GATEWAY, request.arp.arp_tpa);
    add_outgoing(self, (bytes_t){(const char *)&request, sizeof(request)});
    write_socket(self);
    if (poll(&(struct pollfd){self->socket_fd, POLLIN}, 1, START_MS_MAX) > 0 && read_socket(self))
        return 0;
    CLEANUP(buffer_free) buffer_t said = {0};
    fd_read_all(self->stderr_fd, MIB, &said);
    buffer_trim_newlines(&said);
    return fault_set(fault, -ECHILD, "passt did not start: %.*s", BYTES_FORMAT(said));
}

int tap_bridge_new(int tap_fd, const networks_t *listed, tap_bridge_t **ret_bridge, fault_t *fault)
{
    tap_bridge_t *self = memory_new(1, sizeof(*self));
    *self = (tap_bridge_t){tap_fd, -1, -1, .firewall = {listed}};
    if (list_host_addresses(&self->firewall, fault) == 0 && start_passt(self, fault) == 0 &&
        await_passt(self, fault) == 0) {
        self->has_thread = (errno = pthread_create(&self->thread, NULL, run, self)) == 0;
        if (!self->has_thread)
            fault_write_errno(fault, "cannot start a thread");
    }
    if (!self->has_thread) {
        tap_bridge_destroy(&self);
        return fault->code = -ECHILD;
    }
    *ret_bridge = self;
    return 0;
}

static void stop(tap_bridge_t *self)
{
    spawn_end(&self->passt);
    if (self->has_thread) {
        shutdown(self->socket_fd, SHUT_RDWR);
        pthread_join(self->thread, NULL);
    }
    self->has_thread = false;
}

void tap_bridge_finish(tap_bridge_t *self, buffer_t *warning)
{
    stop(self);
    if (!self->first_refused.destination)
        return;
    char address[INET_ADDRSTRLEN];
    inet_ntop(AF_INET, &self->first_refused.destination, address, sizeof(address));
    buffer_format(warning, "a connection to %s was refused: %s", address,
                  self->first_refused.reach == REACH_PRIVATE
                      ? "that is a private address; an operator can list its network in the "
                        "worker's REFLEX_PRIVATE_NETWORKS"
                      : "no run may reach the worker's own host, or a link-local address");
}

void tap_bridge_destroy(tap_bridge_t **self_p)
{
    tap_bridge_t *self = *self_p;
    if (!self)
        return;
    stop(self);
    fd_close(&self->socket_fd);
    fd_close(&self->stderr_fd);
    buffer_free(&self->outgoing);
    buffer_free(&self->incoming);
    free(self->firewall.host_addresses);
    memory_free(self_p);
}
