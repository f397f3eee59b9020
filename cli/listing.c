#include "cli/listing.h"

/* Returns whether there are more pages. The first field of a page's last item is the cursor for the
 * next page. */
static int fetch_page(listing_t *self, session_t *session, op_t op, listing_filter_t *filter,
                      const void *context, fault_t *fault)
{
    const field_t *list = field_of_type(operations[op].reply, FIELD_PAGE);
    wire_t *last = self->count ? self->items[self->count - 1] : NULL;
    CLEANUP(packer_free) packer_t arguments = {0};
    pack_map(&arguments, NULL);
    filter(context, &arguments);
    pack_value(&arguments, "after", wire_get(last, list->inner->inner->name));
    pack_end(&arguments);
    message_t *page;
    int r = session_call(session, op, &arguments, &page, fault);
    if (r < 0)
        return r;
    self->pages = memory_grow(self->pages, self->page_count, sizeof(message_t *));
    self->pages[self->page_count++] = page;
    WIRE_EACH (item, message_body(page), list->name) {
        self->items = memory_grow(self->items, self->count, sizeof(wire_t *));
        self->items[self->count++] = item;
    }
    return wire_bool(message_body(page), "more");
}

int listing_fetch_some(listing_t *self, session_t *session, op_t op, listing_filter_t *filter,
                       const void *context, size_t count_max, fault_t *fault)
{
    int more = 1;
    while (more > 0 && self->count < count_max)
        more = fetch_page(self, session, op, filter, context, fault);
    self->count = MIN(self->count, count_max);
    return MIN(more, 0);
}

static void by_name(const void *name, packer_t *arguments)
{
    pack_text(arguments, "name", *(const bytes_t *)name);
}

static void by_prefix(const void *prefix, packer_t *arguments)
{
    pack_text(arguments, "prefix", *(const bytes_t *)prefix);
}

int listing_fetch(listing_t *self, session_t *session, op_t op, bytes_t name, size_t count_max,
                  fault_t *fault)
{
    return listing_fetch_some(self, session, op, op == OP_service_list ? by_prefix : by_name, &name,
                              count_max, fault);
}

void listing_free(listing_t *self)
{
    for (size_t i = 0; i < self->page_count; i++)
        message_destroy(&self->pages[i]);
    free(self->pages);
    free(self->items);
}
