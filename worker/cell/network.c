#include "worker/cell/network.h"

#include <arpa/inet.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <net/route.h>
#include <sys/ioctl.h>

#include "base/file.h"

#define DEVICE "tap0"

static struct sockaddr address_of(const char *text)
{
    union {
        struct sockaddr_in internet;
        struct sockaddr any;
    } address = {{.sin_family = AF_INET, .sin_addr = {inet_addr(text)}}};
    return address.any;
}

static int open_tap(int socket_fd, int *ret_fd, fault_t *fault)
{
    struct ifreq device = {.ifr_name = DEVICE, .ifr_flags = IFF_TAP | IFF_NO_PI};
    struct ifreq address = {.ifr_name = DEVICE, .ifr_addr = address_of(CELL_ADDRESS)};
    struct ifreq mask = {.ifr_name = DEVICE, .ifr_netmask = address_of(CELL_NETMASK)};
    struct ifreq up = {.ifr_name = DEVICE, .ifr_flags = IFF_UP};
    struct rtentry route = {.rt_dst = address_of("0.0.0.0"),
                            .rt_gateway = address_of(CELL_GATEWAY),
                            .rt_genmask = address_of("0.0.0.0"),
                            .rt_flags = RTF_UP | RTF_GATEWAY};
    CLEANUP(fd_close) int fd = open("/dev/net/tun", O_RDWR | O_NONBLOCK);
    if (fd < 0 || ioctl(fd, TUNSETIFF, &device) < 0 ||
        ioctl(socket_fd, SIOCSIFADDR, &address) < 0 ||
        ioctl(socket_fd, SIOCSIFNETMASK, &mask) < 0 || ioctl(socket_fd, SIOCSIFFLAGS, &up) < 0 ||
        ioctl(socket_fd, SIOCADDRT, &route) < 0)
        return fault_errno(fault, "cannot make the cell's network device");
    *ret_fd = fd_take(&fd);
    return 0;
}

int network_raise(network_t network, network_fds_t *ret_fds, fault_t *fault)
{
    if (network == NETWORK_NONE)
        return 0;
    CLEANUP(fd_close) int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct ifreq loopback = {.ifr_name = "lo", .ifr_flags = IFF_UP};
    if (ioctl(fd, SIOCSIFFLAGS, &loopback) < 0)
        return fault_errno(fault, "cannot raise loopback");
    if (network == NETWORK_EXTERNAL && open_tap(fd, &ret_fds->tap_fd, fault) < 0)
        return fault_code(fault);
    ret_fds->socket_fd = fd_take(&fd);
    return 0;
}
