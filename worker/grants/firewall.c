#include "worker/grants/firewall.h"

#include <arpa/inet.h>
#include <net/ethernet.h>
#include <netinet/ip.h>
#include <netinet/ip_icmp.h>
#include <stddef.h>

#include "worker/channel.h"

#define DNS_PORT 53
/* A refusal quotes the longest IP header, and the 8 bytes after it that name the socket. */
#define QUOTED_BYTES_MAX (60 + 8)

/* Returns the big-endian 16-bit number at `offset`, or 0 if the bytes end before it does. */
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

static unsigned type_of(bytes_t frame)
{
    return short_at(frame, offsetof(struct ether_header, ether_type));
}

/* Returns false unless the frame has an IPv4 header. */
static bool read_packet(bytes_t frame, bytes_t *ret_packet, struct iphdr *ret_header)
{
    *ret_packet = bytes_slice(frame, ETHER_HDR_LEN, SIZE_MAX);
    if (type_of(frame) != ETHERTYPE_IP || ret_packet->size < sizeof(*ret_header))
        return false;
    memcpy(ret_header, ret_packet->data, sizeof(*ret_header));
    return true;
}

firewall_decision_t firewall_judge(const firewall_t *self, bytes_t frame)
{
    bytes_t packet;
    struct iphdr header;
    if (!read_packet(frame, &packet, &header))
        return (firewall_decision_t){type_of(frame) == ETHERTYPE_ARP ? REACH_OPEN : REACH_NEVER};
    firewall_decision_t decision = {networks_reach(self->listed, header.daddr), header.daddr};
    if (header.daddr == inet_addr(CELL_GATEWAY) && is_name_query(packet, &header))
        return (firewall_decision_t){REACH_OPEN, header.daddr};
    for (size_t i = 0; i < self->host_address_count; i++)
        if (header.daddr == self->host_addresses[i])
            decision.reach = REACH_NEVER;
    return decision;
}

/* The internet checksum, in the network's byte order. */
static uint16_t checksum_of(const void *data, size_t size)
{
    uint32_t sum = 0;
    for (size_t i = 0; i < size; i++)
        sum += (uint32_t)((const unsigned char *)data)[i] << (i % 2 ? 0 : 8);
    while (sum >> 16)
        sum = (sum & UINT16_MAX) + (sum >> 16);
    return htons((uint16_t)~sum);
}

void firewall_add_refusal(bytes_t frame, buffer_t *out)
{
    bytes_t packet;
    struct iphdr refused;
    if (!read_packet(frame, &packet, &refused) || ntohs(refused.frag_off) & IP_OFFMASK ||
        IN_MULTICAST(ntohl(refused.daddr)) || refused.daddr == INADDR_BROADCAST ||
        (refused.protocol != IPPROTO_TCP && refused.protocol != IPPROTO_UDP))
        return;
    bytes_t quoted = bytes_slice(packet, 0, QUOTED_BYTES_MAX);
    struct {
        struct iphdr ip;
        struct icmphdr icmp;
        char quoted[QUOTED_BYTES_MAX];
    } reply = {.icmp = {.type = ICMP_DEST_UNREACH, .code = ICMP_PKT_FILTERED}};
    size_t icmp_size = sizeof(reply.icmp) + quoted.size;
    memcpy(reply.quoted, quoted.data, quoted.size);
    reply.ip = (struct iphdr){.version = IPVERSION,
                              .ihl = sizeof(reply.ip) / 4,
                              .tot_len = htons(sizeof(reply.ip) + icmp_size),
                              .ttl = IPDEFTTL,
                              .protocol = IPPROTO_ICMP,
                              .saddr = inet_addr(CELL_GATEWAY),
                              .daddr = refused.saddr};
    reply.ip.check = checksum_of(&reply.ip, sizeof(reply.ip));
    reply.icmp.checksum = checksum_of((const char *)&reply + sizeof(reply.ip), icmp_size);

    struct ether_header link = {.ether_type = htons(ETHERTYPE_IP)};
    memcpy(link.ether_dhost, frame.data + ETHER_ADDR_LEN, ETHER_ADDR_LEN);
    memcpy(link.ether_shost, frame.data, ETHER_ADDR_LEN);
    buffer_append(out, &link, sizeof(link));
    buffer_append(out, &reply, sizeof(reply.ip) + icmp_size);
}
