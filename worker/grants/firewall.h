/* Decides which of a cell's Ethernet frames may leave it. The tap bridge's thread calls these pure
 * functions for each frame.
 *
 * * A cell can put any destination on a frame, whatever its routes say, and passt would then
 * connect there from the host. So the host and the networks around it are kept out of reach
 * here. */
#pragma once
#include "base/bytes.h"
#include "worker/grants/networks.h"

typedef struct {
    const networks_t *listed;
    in_addr_t *host_addresses;
    size_t host_address_count;
} firewall_t;

typedef struct {
    reach_t reach;
    in_addr_t destination; /* 0 unless the frame is IPv4 */
} firewall_decision_t;

/* Only ARP and IPv4 may pass. An IPv4 frame must be a name query to the cell's gateway, or go to an
 * address that networks_reach() finds open and that is not the host's. */
firewall_decision_t firewall_judge(const firewall_t *self, bytes_t frame);

/* Appends the ICMP frame that tells the cell that `frame` is prohibited, so that a connection fails
 * at once. Appends nothing for a frame that no router would answer. */
void firewall_add_refusal(bytes_t frame, buffer_t *out);
