#include "flows/engine.h"

#include "flows/build.h"
#include "flows/ci.h"
#include "flows/landing.h"
#include "flows/patch.h"
#include "flows/probation.h"
#include "flows/promotion.h"

/* A step that waits for a lock keeps a thread from the other flows, so it soon gives way. */
#define LOCK_WAIT_MS 500
#define PUT_OFF_MS 1000

static const flow_type_t *const types[] = {&promotion_flow, &patch_flow,   &build_flow,
                                           &ci_flow,        &landing_flow, &probation_flow};

/* The row is read after the lock is taken, so it shows all that the last holder did. */
static bool read_locked(db_t *db, int64_t id, flow_t *ret_flow, bool *ret_is_due)
{
    row_t row = db_query(db, flow_get, value_number(id));
    *ret_is_due = row_number(row, "is_due");
    for (size_t i = 0; i < ARRAY_LEN(types); i++) {
        if (bytes_is(row_bytes(row, "type"), types[i]->name)) {
            *ret_flow = flow_of_row(db, types[i], row);
            return true;
        }
    }
    return false;
}

bool engine_lock(db_t *db, int64_t id, flow_t *ret_flow)
{
    db_send(db, flow_lock, value_number(id));
    return read_locked(db, id, ret_flow, &(bool){false});
}

/* With a `cause`, the step gives the flow up. */
static int take_step(db_t *db, int64_t id, const fault_t *cause, fault_t *fault)
{
    flow_t flow;
    bool is_due;
    int r = 0;
    db_begin(db);
    if (row_exists(db_query(db, flow_try_lock, value_number(id), value_number(LOCK_WAIT_MS))) &&
        read_locked(db, id, &flow, &is_due) && is_due)
        r = cause ? flow_give_up(&flow, cause, fault) : flow_step(&flow, fault);
    return db_finish(db, r, fault);
}

int engine_advance(db_t *db, int64_t id, fault_t *fault)
{
    int r = take_step(db, id, NULL, fault);
    if (r >= 0 || r == -ENOTCONN)
        return r;
    fault_t unused; /* The first failure is the one to report. */
    if (db_may_pass(r) || take_step(db, id, fault, &unused) < 0) {
        db_query(db, flow_put_off, value_number(id), value_number(PUT_OFF_MS));
        db_finish(db, 0, &unused);
    }
    return fault_wrap(fault, "flow %" PRId64, id);
}
