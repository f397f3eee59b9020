#include "broker/ops/sync.h"

#include "base/log.h"
#include "broker/ops/features.h"
#include "broker/ops/secret_lease.h"
#include "broker/reply.h"
#include "store/record.h"

static lease_t lease_of(const call_t *call, wire_t *item)
{
    return (lease_t){wire_int(call->arguments, "worker"), wire_int(item, "job"),
                     wire_int(item, "attempt")};
}

static bytes_t join_warnings(db_t *db, wire_t *result)
{
    if (wire_count(result, "warnings") == 0)
        return BYTES_NONE;
    char *joined = db_alloc(db, wire_count(result, "warnings"), WARNING_BYTES_MAX + 1),
         *end = joined;
    WIRE_EACH (warning, result, "warnings") {
        end = mempcpy(end, wire_as_bytes(warning).data, wire_as_bytes(warning).size);
        *end++ = '\n';
    }
    return (bytes_t){joined, end - joined - 1};
}

static result_t result_of(db_t *db, const call_t *call, wire_t *item)
{
    return (result_t){
        .lease = lease_of(call, item),
        .outcome = outcome_parse(wire_bytes(item, "outcome")),
        .output = wire_bytes(item, "output"),
        .files = wire_bytes(item, "files"),
        .error_type = wire_bytes(item, "error_type"),
        .error_message = wire_bytes(item, "error_message"),
        .traceback = wire_bytes(item, "traceback"),
        .warnings = join_warnings(db, item),
        .pinned = wire_bytes(item, "pinned"),
        .wall_us = wire_int(item, "wall_us"),
        .cpu_us = wire_int(item, "cpu_us"),
        .memory_peak_bytes = wire_int(item, "memory_peak_bytes"),
        .tokens = wire_int(item, "tokens"),
        .core_wait_us = wire_int(item, "core_wait_us"),
    };
}

static worker_t worker_of(db_t *db, const call_t *call, bool may_lease)
{
    wire_t *arguments = call->arguments;
    CLEANUP(buffer_free) buffer_t offers = {0};
    WIRE_EACH (offer, arguments, "offers")
        buffer_join(&offers, " ", wire_as_bytes(offer));
    worker_t worker = {
        .id = wire_int(arguments, "worker"),
        .key_id = call->key_id,
        .sequence = wire_int(arguments, "sequence"),
        .name = wire_bytes(arguments, "name"),
        .slots = wire_int(arguments, "slots"),
        .isolation = wire_bytes(arguments, "isolation"),
        .trouble = wire_bytes(arguments, "trouble"),
        .python = wire_bytes(arguments, "python"),
        .offers = bytes_of(db_format(db, "%s", offers.data ? offers.data : "")),
        .leaving = wire_bool(arguments, "leaving"),
        .held = db_alloc(db, wire_count(arguments, "held"), sizeof(lease_t)),
        .credit = may_lease ? wire_int(arguments, "credit") : 0,
    };
    if (!worker.leaving)
        WIRE_EACH (item, arguments, "held")
            worker.held[worker.held_count++] = lease_of(call, item);
    return worker;
}

/* A refused result counts as a fault of the fleet: the job is tried again, and in the end lost. */
static void record_row_by_row(db_t *db, const log_chunk_t *chunks, size_t chunk_count,
                              const result_t *results, size_t result_count)
{
    fault_t why;
    for (size_t i = 0; i < chunk_count; i++) {
        db_try_begin(db);
        record_logs(db, &chunks[i], 1);
        if (!db_try_end(db, &why))
            log_about((subject_t){chunks[i].lease.job_id}, "error", "log_refused", "%s",
                      why.message);
    }
    for (size_t i = 0; i < result_count; i++) {
        db_try_begin(db);
        record_results(db, &results[i], 1);
        if (db_try_end(db, &why))
            continue;
        fault_prepend(&why, "its result could not be stored");
        log_about((subject_t){results[i].lease.job_id}, "error", "result_refused", "%s",
                  why.message);
        lease_spend(db, results[i].lease, bytes_of(why.message));
    }
}

static void record(db_t *db, call_t **calls, size_t count, bool row_by_row)
{
    size_t chunk_count = 0, result_count = 0;
    for (size_t i = 0; i < count; i++) {
        chunk_count += wire_count(calls[i]->arguments, "logs");
        result_count += wire_count(calls[i]->arguments, "results");
    }

    log_chunk_t *chunks = db_alloc(db, chunk_count, sizeof(*chunks)), *next_chunk = chunks;
    result_t *results = db_alloc(db, result_count, sizeof(*results)), *next_result = results;
    for (size_t i = 0; i < count; i++) {
        WIRE_EACH (item, calls[i]->arguments, "logs")
            *next_chunk++ = (log_chunk_t){lease_of(calls[i], item), wire_int(item, "sequence"),
                                          wire_int(item, "stream"), wire_bytes(item, "data")};
        WIRE_EACH (item, calls[i]->arguments, "results")
            *next_result++ = result_of(db, calls[i], item);
    }
    if (row_by_row) {
        record_row_by_row(db, chunks, chunk_count, results, result_count);
    } else {
        record_logs(db, chunks, chunk_count);
        record_results(db, results, result_count);
    }
}

static const array_t *reported_jobs(db_t *db, call_t **calls, size_t count)
{
    array_t *jobs = db_array(db, TYPE_BIGINT);
    for (size_t i = 0; i < count; i++) {
        WIRE_EACH (item, calls[i]->arguments, "logs")
            array_add(jobs, value_number(wire_int(item, "job")));
        WIRE_EACH (item, calls[i]->arguments, "results")
            array_add(jobs, value_number(wire_int(item, "job")));
    }
    return jobs;
}

static int overtaken(call_t *call)
{
    return fault_set(&call->fault, -EEXIST,
                     "a later sync of this worker came first, or its id is another's");
}

void worker_sync_gather(call_t **calls, size_t *count, call_t *call)
{
    call->worker_id = wire_int(call->arguments, "worker");
    for (call_t **other = calls; other < calls + *count; other++) {
        if ((*other)->worker_id != call->worker_id || (*other)->key_id != call->key_id)
            continue;
        call_t *earlier = call;
        if (wire_int(call->arguments, "sequence") > wire_int((*other)->arguments, "sequence")) {
            earlier = *other;
            *other = call;
        }
        earlier->status = overtaken(earlier);
        return;
    }
    calls[(*count)++] = call;
}

int worker_sync_exchange(db_t *db, call_t **calls, size_t count, bool may_lease, bool row_by_row)
{
    worker_t *workers = db_alloc(db, count, sizeof(*workers));
    for (size_t i = 0; i < count; i++) {
        workers[i] = worker_of(db, calls[i], may_lease);
        calls[i]->worker = &workers[i];
    }
    lease_renew(db, workers, count);
    for (size_t i = 0; i < count; i++)
        if (!workers[i].stands)
            return overtaken(calls[i]);
    lease_hold(db, workers, count, reported_jobs(db, calls, count));
    record(db, calls, count, row_by_row);
    lease_exchange(db, workers, count);
    for (size_t i = 0; i < count; i++) {
        features_withhold_jobs(db, calls[i]->arguments, &workers[i]);
        secret_lease_fill(db, &workers[i]);
    }
    return 0;
}

static void pack_leases(packer_t *out, const char *key, const lease_t *leases, size_t count)
{
    pack_array(out, key);
    for (size_t i = 0; i < count; i++) {
        pack_map(out, NULL);
        pack_int(out, "job", leases[i].job_id);
        pack_int(out, "attempt", leases[i].attempt);
        pack_end(out);
    }
    pack_end(out);
}

int op_worker_sync(call_t *call)
{
    const worker_t *worker = call->worker;
    call->is_new_worker = worker->is_new;
    call->credit_left = worker->credit - (int64_t)worker->granted_count;

    packer_t *out = &call->reply;
    pack_int(out, "lease_ms", db_settings(call->db)->lease_ms);
    pack_bool(out, "drained", worker->is_drained);
    reply_rows_up_to(out, "jobs", worker->granted, worker->granted_count);
    pack_leases(out, "revoked", worker->revoked, worker->revoked_count);
    pack_leases(out, "cancelled", worker->cancelled, worker->cancelled_count);
    return 0;
}

void worker_sync_log(const call_t *call)
{
    subject_t subject = {.worker = wire_bytes(call->arguments, "name"),
                         .peer = bytes_of(call->peer.is_remote ? call->peer.address : NULL)};
    if (wire_bool(call->arguments, "leaving"))
        log_about(subject, "info", "worker_left", "it has stopped, and holds no job");
    else if (call->is_new_worker)
        log_about(subject, "info", "worker_joined", "it has %" PRId64 " slots",
                  wire_int(call->arguments, "slots"));
}
