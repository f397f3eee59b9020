#include "scheduler/flows/flow.h"

static int take_step(const flow_t *self, db_t *db, int64_t id, const fault_t *trouble,
                     fault_t *fault)
{
    db_begin(db);
    return db_finish(db, self->step(db, id, trouble, fault), fault);
}

static int advance(const flow_t *self, db_t *db, bool sweep, fault_t *fault)
{
    row_t due = self->due(db, sweep);
    size_t count = rows_count(due);
    CLEANUP(memory_free) int64_t *ids = memory_new(count, sizeof(*ids));
    ROWS_EACH (row, due)
        ids[row.index] = row_number(row, "id");
    int r = db_finish(db, 0, fault);
    for (size_t i = 0; i < count && r != -ENOTCONN; i++) {
        fault_t why, unused;
        int step = take_step(self, db, ids[i], NULL, &why);
        if (step < 0)
            r = fault_set(fault, step, "%s %" PRId64 ": %s", self->name, ids[i], why.message);
        if (step < 0 && !db_may_pass(step))
            take_step(self, db, ids[i], &why, &unused);
    }
    return r;
}

int flows_advance(db_t *db, bool sweep, fault_t *fault)
{
    static const flow_t *const flows[] = {&flow_promotion, &flow_patch, &flow_build};
    int r = 0;
    for (size_t i = 0; i < ARRAY_LEN(flows) && r != -ENOTCONN; i++) {
        int own = advance(flows[i], db, sweep, fault);
        r = own < 0 ? own : r;
    }
    return r;
}
