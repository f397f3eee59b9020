#include "worker/grants/gate.h"

#include <arpa/inet.h>
#include <net/ethernet.h>
#include <netinet/ip.h>
#include <stddef.h>

#include "worker/channel.h"

#define DNS_PORT 53

static const struct {
    uint32_t network;
    int bits;
} closed[] = {
    {0x00000000, 8},  /* "this host" */
    {0x7f000000, 8},  /* loopback */
    {0xa9fe0000, 16}, /* link-local, where clouds keep a host's credentials */
    {0xe0000000, 3},  /* multicast, reserved and broadcast */
};

/* 0 if the bytes end before it does. */
static unsigned short_at(bytes_t bytes, size_t offset)
{
    const unsigned char *at = (const unsigned char *)bytes.data;
    return offset + 2 <= bytes.size ? at[offset] << 8 | at[offset + 1] : 0;
}

static bool is_name_query(bytes_t packet, const struct iphdr *header)
{
    return header->protocol == IPPROTO_UDP && !(ntohs(header->frag_off) & (IP_MF | IP_OFFMASK)) &&
           header->ihl >= 5 && short_at(packet, 4 * (size_t)header->ihl + 2) == DNS_PORT;
}

bool gate_allows(bytes_t frame, const in_addr_t *host_addresses, size_t count)
{
    unsigned type = short_at(frame, offsetof(struct ether_header, ether_type));
    bytes_t packet = bytes_slice(frame, ETHER_HDR_LEN, SIZE_MAX);
    struct iphdr header;
    if (type != ETHERTYPE_IP || packet.size < sizeof(header))
        return type == ETHERTYPE_ARP;
    memcpy(&header, packet.data, sizeof(header));
    if (header.daddr == inet_addr(CELL_GATEWAY))
        return is_name_query(packet, &header);
    for (size_t i = 0; i < ARRAY_LEN(closed); i++)
        if ((ntohl(header.daddr) ^ closed[i].network) >> (32 - closed[i].bits) == 0)
            return false;
    for (size_t i = 0; i < count; i++)
        if (header.daddr == host_addresses[i])
            return false;
    return true;
}
