#include "cli/listing.h"

static const char *const keys[OP_COUNT] = {
    [OP_run_list] = "runs",           [OP_reflex_list] = "reflexes",
    [OP_reflex_history] = "versions", [OP_changelog_list] = "entries",
    [OP_approval_list] = "requests",  [OP_regression_list] = "pins",
    [OP_token_list] = "tokens",       [OP_worker_list] = "workers",
};

static int fetch_page(listing_t *self, session_t *session, op_t op, bytes_t name, fault_t *fault)
{
    wire_t *last = self->count ? self->items[self->count - 1] : NULL;
    CLEANUP(packer_free) packer_t arguments = {0};
    pack_map(&arguments, NULL);
    pack_text(&arguments, "name", name);
    if (op == OP_reflex_list)
        pack_text(&arguments, "after", wire_bytes(last, "name"));
    else
        pack_int(&arguments, "after", wire_int(last, "id"));
    pack_end(&arguments);
    message_t *page;
    int r = session_call(session, op, &arguments, &page, fault);
    if (r < 0)
        return r;
    self->pages = memory_grow(self->pages, self->page_count, sizeof(message_t *));
    self->pages[self->page_count++] = page;
    WIRE_EACH (item, message_body(page), keys[op]) {
        self->items = memory_grow(self->items, self->count, sizeof(wire_t *));
        self->items[self->count++] = item;
    }
    return 0;
}

int listing_fetch(listing_t *self, session_t *session, op_t op, bytes_t name, size_t count_max,
                  fault_t *fault)
{
    assert(keys[op]);
    for (size_t before = SIZE_MAX; self->count != before && self->count < count_max;) {
        before = self->count;
        if (fetch_page(self, session, op, name, fault) < 0)
            return fault_code(fault);
    }
    self->count = MIN(self->count, count_max);
    return 0;
}

void listing_free(listing_t *self)
{
    for (size_t i = 0; i < self->page_count; i++)
        message_destroy(&self->pages[i]);
    free(self->pages);
    free(self->items);
}
