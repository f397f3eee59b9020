#include "worker/resident/resident_table.h"

#include <czmq.h>
#include <pthread.h>

#include "base/log.h"

#define CHUNKS_BYTES_MAX (128 * MIB)
#define DESCRIPTORS_A_RESIDENT 12
/* A worker with no residents syncs too, to take over the services that wait for a worker. */
#define SYNC_EVERY_MS 1000

struct resident_table {
    resident_shared_t shared;
    cache_path_t cache;
    chunk_store_t chunks;

    pthread_mutex_t lock;
    zhashx_t *residents; /* by id */
    zlistx_t *reports;   /* The reports of the sync that is under way, or that failed. */
    bool is_syncing, is_worker_leaving;
    int64_t synced_ms;
};

static void report_destroy(void **report_p)
{
    packer_free(&((resident_sync_item_t *)*report_p)->item);
    memory_free(report_p);
}

resident_table_t *resident_table_new(const host_t *host, int64_t worker_id)
{
    resident_table_t *self = memory_new(1, sizeof(*self));
    *self = (resident_table_t){{host->settings, zygote_pool_new(host), calls_new(), &self->chunks,
                                mailbox_new(), worker_id},
                               {cache_new(CHUNKS_BYTES_MAX)},
                               cache_store(&self->cache),
                               PTHREAD_MUTEX_INITIALIZER,
                               zhashx_new(),
                               zlistx_new()};
    zhashx_set_destructor(self->residents, (zhashx_destructor_fn *)resident_destroy);
    zlistx_set_destructor(self->reports, report_destroy);
    return self;
}

void resident_table_destroy(resident_table_t **self_p)
{
    resident_table_t *self = *self_p;
    if (!self)
        return;
    TABLE_EACH (resident_t, resident, self->residents)
        resident_stop(resident, true);
    zhashx_destroy(&self->residents);
    for (void *report; (report = mailbox_take(self->shared.reports));)
        report_destroy(&report);
    zlistx_destroy(&self->reports);
    mailbox_destroy(&self->shared.reports);
    calls_destroy(&self->shared.calls);
    zygote_pool_destroy(&self->shared.zygote_pool);
    cache_destroy(&self->cache.cache);
    memory_free(self_p);
}

/* Answers an order to store or fetch a chunk. Returns false for any other order. */
static bool serve_chunk(resident_table_t *self, wire_t *order)
{
    bool puts = bytes_is(wire_bytes(order, "op"), operations[OP_resident_put].name);
    if (!puts && !bytes_is(wire_bytes(order, "op"), operations[OP_resident_get].name))
        return false;
    wire_t *arguments = wire_get(order, "args");
    CLEANUP(buffer_free) buffer_t chunk = {0};
    fault_t fault;
    int r = puts ? self->chunks.put(&self->cache, wire_bytes(arguments, "chunk"), &fault)
                 : self->chunks.get(&self->cache, wire_bytes(arguments, "hash"), &chunk, &fault);
    calls_answer(self->shared.calls, resident_call_name(order),
                 (answer_t){r < 0 ? &fault : NULL, .data = buffer_bytes(&chunk)});
    return true;
}

static int add(resident_table_t *self, int64_t id, resident_kind_t kind, resident_t **ret_resident,
               fault_t *fault)
{
    if (resident_new(&self->shared, id, kind, ret_resident, fault) < 0)
        return fault_code(fault);
    zhashx_insert(self->residents, digits_of(id).text, *ret_resident);
    return 0;
}

static int give(resident_table_t *self, message_t *order, fault_t *fault)
{
    int64_t id = wire_int(order->envelope, "resident");
    resident_t *resident = zhashx_lookup(self->residents, digits_of(id).text);
    wire_t *refusal = wire_get(order->envelope, "refusal");
    if (refusal)
        return fault_set(fault, -ENOENT, "%.*s", BYTES_FORMAT(wire_as_bytes(refusal)));
    if (!resident && !wire_get(order->envelope, "start"))
        return fault_set(fault, -ENOTCONN, "its worker no longer has it");
    bool is_box = bytes_is(wire_bytes(wire_get(order->envelope, "start"), "kind"), "box");
    if (!resident && add(self, id, is_box ? RESIDENT_BOX : RESIDENT_SERVICE, &resident, fault) < 0)
        return fault->code = -EOWNERDEAD;
    resident_give(resident, order);
    return 0;
}

static void stop(resident_table_t *self, int64_t id)
{
    resident_t *resident = zhashx_lookup(self->residents, digits_of(id).text);
    if (resident)
        resident_stop(resident, false);
}

void resident_table_take_order(resident_table_t *self, message_t *order, mailbox_t *outbox)
{
    call_name_t name = resident_call_name(order->envelope);
    bool ends = wire_bool(order->envelope, "ends");
    if (ends || (calls_begin(self->shared.calls, name, outbox, clock_ms()) &&
                 !serve_chunk(self, order->envelope))) {
        fault_t fault;
        pthread_mutex_lock(&self->lock);
        if (ends)
            stop(self, name.resident_id);
        else if (give(self, order, &fault) == 0)
            order = NULL;
        else
            calls_answer(self->shared.calls, name, (answer_t){&fault});
        pthread_mutex_unlock(&self->lock);
    }
    message_destroy(&order);
}

static void gather_reports(resident_table_t *self)
{
    size_t size = 0;
    LIST_EACH (resident_sync_item_t, report, self->reports)
        size += report->item.buffer.size;
    for (resident_sync_item_t *report;
         size < MESSAGE_BYTES_FULL / 2 && zlistx_size(self->reports) < SYNC_ITEMS_MAX &&
         (report = mailbox_take(self->shared.reports));
         size += report->item.buffer.size)
        zlistx_add_end(self->reports, report);
}

bool resident_table_begin_sync(resident_table_t *self, packer_t *out, int64_t now_ms)
{
    pthread_mutex_lock(&self->lock);
    if (!self->is_syncing)
        gather_reports(self);
    bool begins = !self->is_syncing &&
                  (zlistx_size(self->reports) > 0 || now_ms >= self->synced_ms + SYNC_EVERY_MS);
    if (begins) {
        self->is_syncing = true;
        self->synced_ms = now_ms;
        pack_int(out, "capacity", self->is_worker_leaving ? 0 : resident_table_capacity(self));
        pack_array(out, "held");
        TABLE_EACH (resident_t, resident, self->residents)
            pack_int(out, NULL, resident_id(resident));
        pack_end(out);
        pack_array(out, "reports");
        LIST_EACH (resident_sync_item_t, report, self->reports)
            pack_encoded(out, NULL, packer_bytes(&report->item));
        pack_end(out);
    }
    pthread_mutex_unlock(&self->lock);
    return begins;
}

/* Returns whether there is any service. */
static bool hand_over_all(resident_table_t *self)
{
    bool has_service = false;
    TABLE_EACH (resident_t, resident, self->residents) {
        resident_hand_over(resident);
        has_service |= resident_is_service(resident);
    }
    return has_service;
}

/* If that fails, the next sync names the service again. */
static void take_over(resident_table_t *self, int64_t id)
{
    resident_t *resident;
    fault_t fault;
    if (!zhashx_lookup(self->residents, digits_of(id).text) &&
        add(self, id, RESIDENT_RESUMED_SERVICE, &resident, &fault) < 0)
        log_warning("service_not_resumed", "%s", fault.message);
}

void resident_table_end_sync(resident_table_t *self, wire_t *reply)
{
    pthread_mutex_lock(&self->lock);
    self->is_syncing = false;
    WIRE_EACH (id, reply, "ended")
        stop(self, wire_as_int(id));
    WIRE_EACH (id, reply, "resumes")
        take_over(self, wire_as_int(id));
    if (wire_bool(reply, "drained"))
        hand_over_all(self);
    for (resident_sync_item_t *report; reply && (report = zlistx_first(self->reports));
         zlistx_delete(self->reports, NULL)) {
        resident_acknowledge(report->resident);
        if (report->is_last)
            zhashx_delete(self->residents, digits_of(resident_id(report->resident)).text);
    }
    pthread_mutex_unlock(&self->lock);
}

int64_t resident_table_quiet_until_ms(resident_table_t *self)
{
    pthread_mutex_lock(&self->lock);
    int64_t until_ms = zhashx_size(self->residents) == 0 ? self->synced_ms + SYNC_EVERY_MS : 0;
    pthread_mutex_unlock(&self->lock);
    return until_ms;
}

int64_t resident_table_capacity(const resident_table_t *self)
{
    int64_t spare = sysconf(_SC_OPEN_MAX) / 2;
    return MIN(self->shared.settings->residents, spare / DESCRIPTORS_A_RESIDENT);
}

bool resident_table_hand_over(resident_table_t *self)
{
    pthread_mutex_lock(&self->lock);
    self->is_worker_leaving = true;
    bool has_service = hand_over_all(self);
    pthread_mutex_unlock(&self->lock);
    return has_service;
}
