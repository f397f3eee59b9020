/* Decides by its range whether a run with the network may reach an IPv4 address. These functions
 * are pure. */
#pragma once
#include <netinet/in.h>

#include "base/fault.h"

/* A CIDR range. */
typedef struct {
    uint32_t first; /* in the host's byte order */
    int bits;
} cidr_t;

/* The private networks that an operator has listed. Starts as {0}. */
typedef struct {
    cidr_t *ranges;
    size_t count;
} networks_t;

/* Adds ranges such as "10.1.0.0/16, 192.168.5.7". `text` may be NULL. */
int networks_parse(networks_t *self, const char *text, fault_t *fault);
void networks_free(networks_t *self);

typedef enum {
    REACH_OPEN,
    REACH_PRIVATE, /* It is closed, and an operator could list it. */
    REACH_NEVER,
} reach_t;

reach_t networks_reach(const networks_t *self, in_addr_t address);
