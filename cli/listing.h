/* Fetches the pages of an operation that lists, one request for each, and keeps their items in one
 * array. Every command that prints a list uses it. */
#pragma once
#include "cli/session.h"

/* Starts as {0}. */
typedef struct {
    wire_t **items;
    size_t count;
    message_t **pages;
    size_t page_count;
} listing_t;

/* Fetches at most `count_max` items. `name` is the reflex, or the prefix, for an operation that
 * takes one. */
int listing_fetch(listing_t *self, session_t *session, op_t op, bytes_t name, size_t count_max,
                  fault_t *fault);
/* A filter adds the operation's own arguments to the open map of each page's request. */
typedef void listing_filter_t(const void *context, packer_t *arguments);
/* Does what listing_fetch() does, with the arguments that `filter` adds. */
int listing_fetch_some(listing_t *self, session_t *session, op_t op, listing_filter_t *filter,
                       const void *context, size_t count_max, fault_t *fault);
void listing_free(listing_t *self);
