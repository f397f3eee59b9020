#include "broker/ops/sync.h"

#include "base/log.h"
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
    };
}

static int renew(db_t *db, call_t *call)
{
    wire_t *arguments = call->arguments;
    array_t *offers = db_array(db, TYPE_TEXT);
    WIRE_EACH (offer, arguments, "offers")
        array_add(offers, value_text(wire_as_bytes(offer)));
    worker_t worker = {
        .id = wire_int(arguments, "worker"),
        .key_id = call->key_id,
        .sequence = wire_int(arguments, "sequence"),
        .name = wire_bytes(arguments, "name"),
        .slots = wire_int(arguments, "slots"),
        .isolation = wire_bytes(arguments, "isolation"),
        .trouble = wire_bytes(arguments, "trouble"),
        .python = wire_bytes(arguments, "python"),
        .offers = offers,
        .leaving = wire_bool(arguments, "leaving"),
    };
    call->renewal = lease_renew(db, &worker);
    if (!call->renewal.stands)
        return fault_set(&call->fault, -EEXIST,
                         "a later sync of this worker came first, or its id is another's");
    return 0;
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

int worker_sync_record(db_t *db, call_t **calls, size_t count, bool row_by_row)
{
    size_t chunk_count = 0, result_count = 0;
    for (size_t i = 0; i < count; i++) {
        int r = renew(db, calls[i]);
        if (r < 0)
            return r;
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
    return 0;
}

int op_worker_sync(call_t *call)
{
    lease_t *held = db_alloc(call->db, wire_count(call->arguments, "held"), sizeof(*held));
    size_t held_count = 0;
    WIRE_EACH (item, call->arguments, "held")
        held[held_count++] = lease_of(call, item);

    /* Nothing would ever expire the leases of a worker that has left. */
    bool leaving = wire_bool(call->arguments, "leaving");
    int64_t credit = leaving || call->renewal.is_drained ? 0 : wire_int(call->arguments, "credit");
    call->worker_id = wire_int(call->arguments, "worker");
    lease_changes_t changes =
        lease_exchange(call->db, call->worker_id, held, leaving ? 0 : held_count, credit);
    call->credit_left = credit - (int64_t)rows_count(changes.granted);

    packer_t *out = &call->reply;
    pack_int(out, "lease_ms", db_settings(call->db)->lease_ms);
    pack_bool(out, "drained", call->renewal.is_drained);
    reply_rows(out, "jobs", changes.granted);
    pack_array(out, "revoked");
    for (size_t i = 0; i < changes.revoked_count; i++) {
        pack_map(out, NULL);
        pack_int(out, "job", changes.revoked[i].job_id);
        pack_int(out, "attempt", changes.revoked[i].attempt);
        pack_end(out);
    }
    pack_end(out);
    return 0;
}

void worker_sync_log(const call_t *call)
{
    subject_t subject = {.worker = wire_bytes(call->arguments, "name"),
                         .peer = bytes_of(call->peer.is_remote ? call->peer.address : NULL)};
    if (wire_bool(call->arguments, "leaving"))
        log_about(subject, "info", "worker_left", "it has stopped, and holds no job");
    else if (call->renewal.is_new)
        log_about(subject, "info", "worker_joined", "it has %" PRId64 " slots",
                  wire_int(call->arguments, "slots"));
}
