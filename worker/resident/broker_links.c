#include "worker/resident/broker_links.h"

#include <sys/eventfd.h>

#include "base/file.h"
#include "base/process.h"
#include "proto/address.h"
#include "worker/resident/resident_table.h"
#include "worker/route.h"

#define ATTACH_RETRY_MS 20
/* While there are residents, their reports are gathered for this long. */
#define TICK_MS 100
#define SYNC_SILENCE_MS 5000
#define SYNC_RETRY_MS 500

typedef struct {
    broker_links_t *links;
    address_t address;
    link_t *link;
    mailbox_t *outbox; /* buffer_t */
    pthread_t thread;

    message_id_t attach_id, sync_id;
    int64_t attach_at_ms, attach_failures;
    bool is_attached, is_syncing;
    int64_t sync_due_ms; /* When to begin the next sync, or to give this one up. */
} broker_link_t;

struct broker_links {
    const settings_t *settings;
    int64_t worker_id;
    resident_table_t *resident_table;
    int stop_fd;
    broker_link_t all[ADDRESSES_MAX];
    size_t count, running;
};

static bool ask(broker_link_t *self, op_t op, packer_t *arguments, message_id_t *ret_id)
{
    CLEANUP(packer_free) packer_t request = {0};
    pack_int(arguments, "worker", self->links->worker_id);
    pack_end(arguments);
    *ret_id = message_id_new();
    message_pack_request(&request, ret_id, op, NULL, packer_bytes(arguments));
    return link_send(self->link, packer_bytes(&request));
}

static void attach(broker_link_t *self, int64_t now_ms)
{
    CLEANUP(packer_free) packer_t arguments = {0};
    pack_map(&arguments, NULL);
    pack_int(&arguments, "capacity", resident_table_capacity(self->links->resident_table));
    /* If there is no connection, this is tried again whenever the thread wakes. */
    if (ask(self, OP_resident_attach, &arguments, &self->attach_id))
        self->attach_at_ms = now_ms + ATTACH_EVERY_MS;
}

static void end_sync(broker_link_t *self, wire_t *reply)
{
    if (self->is_syncing)
        resident_table_end_sync(self->links->resident_table, reply);
    self->is_syncing = false;
    self->sync_due_ms = clock_ms() + (reply ? TICK_MS : SYNC_RETRY_MS);
}

static void sync_if_due(broker_link_t *self, int64_t now_ms)
{
    if (now_ms < self->sync_due_ms)
        return;
    if (self->is_syncing) {
        end_sync(self, NULL);
        return;
    }
    CLEANUP(packer_free) packer_t arguments = {0};
    pack_map(&arguments, NULL);
    self->is_syncing = self->is_attached &&
                       resident_table_begin_sync(self->links->resident_table, &arguments, now_ms);
    self->sync_due_ms = now_ms + (self->is_syncing ? SYNC_SILENCE_MS : TICK_MS);
    if (self->is_syncing && !ask(self, OP_resident_sync, &arguments, &self->sync_id))
        end_sync(self, NULL);
}

static void handle_event(broker_link_t *self, link_event_t event)
{
    if (event.dropped) {
        end_sync(self, NULL);
        self->is_attached = false;
        self->attach_at_ms = self->attach_failures = 0;
    }
    if (event.message && message_is_order(event.message)) {
        resident_table_take_order(self->links->resident_table, event.message, self->outbox);
        return;
    }
    if (event.message && message_answers(event.message, &self->sync_id))
        end_sync(self, message_body(event.message));
    if (event.message && message_answers(event.message, &self->attach_id)) {
        self->is_attached = message_body(event.message);
        self->attach_failures = self->is_attached ? 0 : self->attach_failures + 1;
        if (!self->is_attached)
            self->attach_at_ms =
                clock_ms() + (ATTACH_RETRY_MS << MIN(self->attach_failures - 1, 6));
    }
    message_destroy(&event.message);
}

/* An answer that cannot be sent now is dropped, since the client will ask for it again. */
static void send_answers(broker_link_t *self)
{
    for (buffer_t *answer; (answer = mailbox_take(self->outbox)); free(answer)) {
        if (self->link)
            link_send(self->link, buffer_bytes(answer));
        buffer_free(answer);
    }
}

static void *run(void *argument)
{
    broker_link_t *self = argument;
    const int fds[] = {self->links->stop_fd, mailbox_fd(self->outbox)};
    while (!mailbox_is_closed(self->outbox)) {
        int64_t now_ms = clock_ms();
        send_answers(self);
        if (now_ms >= self->attach_at_ms)
            attach(self, now_ms);
        sync_if_due(self, now_ms);
        int64_t wake_ms =
            self->attach_at_ms > now_ms ? self->attach_at_ms : now_ms + ATTACH_EVERY_MS;
        int64_t quiet_ms = resident_table_quiet_until_ms(self->links->resident_table);
        wake_ms = MIN(wake_ms, MAX(self->sync_due_ms, quiet_ms));
        handle_event(self, link_wait(self->link, fds, ARRAY_LEN(fds), wake_ms - now_ms));
    }
    return NULL;
}

static int start(broker_links_t *self, fault_t *fault)
{
    route_t route = worker_route(self->settings);
    address_t addresses[ADDRESSES_MAX];
    int count = address_parse_list(route.addresses, addresses, fault);
    for (; (int)self->count < count; self->count++)
        self->all[self->count] =
            (broker_link_t){self, addresses[self->count], .outbox = mailbox_new()};
    for (broker_link_t *each = self->all; each < self->all + self->count; each++, self->running++) {
        route.addresses = each->address.text;
        if (link_new(&route, &each->link, fault) < 0 ||
            process_start_thread(&each->thread, run, each, fault) < 0)
            return fault_code(fault);
    }
    return MIN(count, 0);
}

int broker_links_new(const host_t *host, int64_t worker_id, broker_links_t **ret_links,
                     fault_t *fault)
{
    broker_links_t *self = memory_new(1, sizeof(*self));
    *self = (broker_links_t){host->settings, worker_id, resident_table_new(host, worker_id),
                             eventfd(0, EFD_CLOEXEC)};
    int r = start(self, fault);
    if (r < 0)
        broker_links_destroy(&self);
    *ret_links = self;
    return r;
}

bool broker_links_hand_over(broker_links_t *self)
{
    return resident_table_hand_over(self->resident_table);
}

void broker_links_destroy(broker_links_t **self_p)
{
    broker_links_t *self = *self_p;
    if (!self)
        return;
    for (size_t i = 0; i < self->count; i++)
        mailbox_close(self->all[i].outbox);
    eventfd_write(self->stop_fd, 1);
    for (size_t i = 0; i < self->running; i++)
        pthread_join(self->all[i].thread, NULL);
    resident_table_destroy(&self->resident_table);
    for (broker_link_t *each = self->all; each < self->all + self->count; each++) {
        send_answers(each);
        link_destroy(&each->link);
        mailbox_destroy(&each->outbox);
    }
    fd_close(&self->stop_fd);
    memory_free(self_p);
}
