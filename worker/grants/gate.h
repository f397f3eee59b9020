/* Which of a cell's Ethernet frames may leave it. Pure.
 *
 * A cell can put any destination on a frame, whatever its routes say, and passt would then connect
 * there from the host. So the host is kept out of reach here. */
#pragma once
#include <netinet/in.h>

#include "base/bytes.h"

/* Only ARP and IPv4 pass. Of IPv4: name queries to the cell's gateway, and whatever goes neither to
 * one of the host's addresses nor to a loopback, link-local, multicast or reserved one. */
bool gate_allows(bytes_t frame, const in_addr_t *host_addresses, size_t count);
