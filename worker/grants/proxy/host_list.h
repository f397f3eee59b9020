/* A list of the hosts that a proxy admits. It is text, with entries that spaces separate:
 *
 *     pypi.org            any port of that host
 *     mirror.test:8443    that port only
 *     *.cdn.test          any name that ends so
 *
 * These functions are pure. */
#pragma once
#include "base/bytes.h"
#include "base/fault.h"

#define HOST_BYTES_MAX 253

/* Checks the entries of `text`, which commas or white space separate, and appends them to `list` in
 * lower case. */
int host_list_add(buffer_t *list, bytes_t text, fault_t *fault);

/* Whether `name` is a host name or an IPv4 address in lower case, or an IPv6 address in
 * brackets. */
bool host_is_well_formed(bytes_t name);

bool host_list_admits(bytes_t list, const char *name, int port);
/* Whether an entry that is no wildcard admits it. */
bool host_list_names(bytes_t list, const char *name, int port);
