#include "broker/ops/resident/handover.h"

#include "broker/ops/resident/residents.h"

/* A worker takes only a few services in each sync, so that a dead worker's are shared out. */
#define CLAIMS_MAX 8

static row_t find_waiting(call_t *call)
{
    return db_query(call->db, service_waiting, call_number(call, "worker"),
                    value_number(CLAIMS_MAX));
}

/* The service had a place before, so its token's share does not count against it. */
static bool has_place(call_t *call, row_t waiting)
{
    array_t *ids = db_array(call->db, TYPE_BIGINT), *capacities = db_array(call->db, TYPE_BIGINT);
    array_add(ids, call_number(call, "worker"));
    array_add(capacities, call_number(call, "capacity"));
    return row_number(db_query(call->db, resident_place, value_array(ids), value_array(capacities),
                               row_value(waiting, "needs"), row_value(waiting, "token_id"),
                               value_number(false)),
                      "worker_id");
}

void handover_claim(call_t *call)
{
    if (wire_int(call->arguments, "capacity") == 0 || !row_exists(find_waiting(call)))
        return;
    residents_take_turn(call);
    ROWS_EACH (waiting, find_waiting(call))
        if (has_place(call, waiting))
            resident_resume(call->db, row_number(waiting, "id"),
                            wire_int(call->arguments, "worker"));
}

static int not_its_own(call_t *call)
{
    return fault_set(&call->fault, -ENOENT, "the fleet does not have that service on this worker");
}

int op_resident_save(call_t *call)
{
    if (residents_check_worker(call) < 0)
        return fault_code(&call->fault);
    row_t stored = db_query(call->db, service_state_put, call_number(call, "resident"),
                            call_number(call, "worker"), call_number(call, "number"),
                            value_binary(wire_bytes(call->arguments, "data")));
    return row_exists(stored) ? 0 : not_its_own(call);
}

/* The reply has the form of the order that service.start would have sent. */
int op_resident_resume(call_t *call)
{
    if (residents_check_worker(call) < 0)
        return fault_code(&call->fault);
    row_t start = db_query(call->db, service_start_get, call_number(call, "resident"),
                           call_number(call, "worker"));
    if (!row_exists(start))
        return not_its_own(call);
    row_t version = db_query(call->db, service_version_get, row_value(start, "version_id"));
    packer_t *out = &call->reply;
    pack_string(out, "op", operations[OP_service_start].name);
    pack_binary(out, "extra", row_bytes(version, "extra"));
    pack_binary(out, "data", row_bytes(version, "files"));
    pack_int(out, "timeout_ms", FORWARD_USUAL_TIMEOUT_MS);
    pack_int(out, "pieces", row_number(start, "pieces"));
    pack_map(out, "start");
    pack_string(out, "kind", "service");
    pack_int(out, "memory_mb", row_number(start, "memory_mb"));
    pack_end(out);
    return 0;
}

int op_resident_load(call_t *call)
{
    if (residents_check_worker(call) < 0)
        return fault_code(&call->fault);
    row_t piece = db_query(call->db, service_state_get, call_number(call, "resident"),
                           call_number(call, "worker"), call_number(call, "number"));
    if (!row_exists(piece))
        return not_its_own(call);
    pack_binary(&call->reply, "data", row_bytes(piece, "data"));
    return 0;
}
