#include "flows/probation.h"

#include "flows/sealed.h"
#include "store/catalog.h"
#include "store/journal.h"
#include "store/probation.h"

#define NAME "probation"

typedef struct {
    flow_t *flow;
    row_t row;     /* It comes from probation_check_facts.sql. */
    row_t earlier; /* The version that `reflex rollback` would go back to. */
} check_step_t;

static void settle(const check_step_t *self, const char *state, value_t suspects,
                   const char *detail)
{
    db_send(self->flow->db, probation_settle, row_value(self->row, "version_id"),
            value_string(state), suspects, value_string(detail));
}

static void record(const check_step_t *self, flow_state_t state, const ruling_t *ruling)
{
    flow_record(self->flow, 0, NAME, ruling);
    flow_end(self->flow, state);
}

static void cancel(const check_step_t *self, const char *why)
{
    CLEANUP(ruling_free) ruling_t ruling = {0};
    ruling_give(&ruling, VERDICT_SKIPPED, "%s", why);
    record(self, FLOW_CANCELLED, &ruling);
}

static void roll_back(const check_step_t *self, const ruling_t *ruling, value_t counted)
{
    flow_t *flow = self->flow;
    db_t *db = flow->db;
    int64_t earlier_id = row_number(self->earlier, "id");
    const char *detail = db_format(db, "%s, so %.*s serves again", ruling->detail.data,
                                   ROW_FORMAT(self->earlier, "label"));
    record(self, FLOW_FAILED, ruling);
    settle(self, "failed", counted, detail);
    catalog_roll_back(db, flow->subject.reflex_id, earlier_id);
    flow_audit(flow, 0, "probation_failed", buffer_bytes(&ruling->detail));
    journal_audit(db, (audit_t){0, "rollback", earlier_id, flow->id,
                                bytes_of("the version after it failed its probation")});
    flow_notify(flow, "rolled_back", db_format(db, "has failed its probation: %s", detail));
}

/* The version goes on serving, and the runs that have ended meanwhile are counted. Operators hear
 * of a probation's first doubt only, since a version that goes on failing would raise many. */
static void go_on(const check_step_t *self, const ruling_t *ruling, value_t counted)
{
    flow_t *flow = self->flow;
    bool has_doubt = ruling->verdict == VERDICT_WAITING;
    record(self, has_doubt ? FLOW_NOT_JUDGED : FLOW_PASSED, ruling);
    settle(self, "open", counted, has_doubt ? ruling->detail.data : NULL);
    if (has_doubt && !row_number(self->row, "has_doubt")) {
        flow_audit(flow, 0, "probation_doubt", buffer_bytes(&ruling->detail));
        flow_notify(flow, "probation_doubt",
                    db_format(flow->db,
                              "is on probation and still serves, but a person should decide on "
                              "`reflex rollback`: %s",
                              ruling->detail.data));
    }
    probation_advance(flow->db, flow->subject.version_id);
}

static int load_facts(const check_step_t *self, probation_facts_t *facts, fault_t *fault)
{
    flow_t *flow = self->flow;
    db_t *db = flow->db;
    if (sealed_load(db, flow->subject.version_id, &facts->version, fault) < 0 ||
        sealed_load(db, row_number(self->earlier, "id"), &facts->earlier, fault) < 0)
        return fault_code(fault);
    row_t runs = db_query(db, probation_check_runs, value_number(flow->id),
                          value_number(db_settings(db)->timeout_s * 1000));
    facts->runs.items = db_alloc(db, rows_count(runs), sizeof(failed_run_t));
    ROWS_EACH (run, runs)
        facts->runs.items[facts->runs.count++] = (failed_run_t){
            .id = row_number(run, "id"),
            .inputs = row_bytes(run, "inputs"),
            .timeout_ms = row_number(run, "timeout_ms"),
            .outcome = outcome_parse(row_bytes(run, "outcome")),
            .error_type = row_bytes(run, "error_type"),
            .error_message = row_bytes(run, "error_message"),
        };
    facts->tasks = flow->tasks;
    return 0;
}

static int judge(const check_step_t *self, fault_t *fault)
{
    flow_t *flow = self->flow;
    CLEANUP(ruling_free) ruling_t ruling = {0};
    suspects_t counted = {0};
    probation_facts_t facts = {0};
    if (flow->obstacle)
        ruling_give(&ruling, VERDICT_WAITING, "its failed runs could not be checked: %s",
                    flow->obstacle);
    else if (load_facts(self, &facts, fault) < 0)
        return fault_code(fault);
    else
        probation_judge(&facts, &ruling, &counted);

    if (!ruling.verdict) {
        db_send(flow->db, probation_check_begin, value_number(flow->id),
                row_value(self->earlier, "id"));
        flow_order(flow, NAME, ruling.orders.items, ruling.orders.count);
    } else if (ruling.verdict == VERDICT_FAILED) {
        roll_back(self, &ruling, probation_suspects(flow->db, &counted));
    } else {
        go_on(self, &ruling, probation_suspects(flow->db, &counted));
    }
    return 0;
}

static int step(flow_t *flow, fault_t *fault)
{
    db_t *db = flow->db;
    db_send(db, probation_check_lock, value_number(flow->id));
    check_step_t self = {flow, db_query(db, probation_check_facts, value_number(flow->id))};
    flow->subject.reflex_id = row_number(self.row, "reflex_id");
    flow->subject.version_id = row_number(self.row, "version_id");
    self.earlier = db_query(db, version_before, value_number(flow->subject.version_id));
    int64_t tried_id = row_number(self.row, "earlier_id");

    if (!row_number(self.row, "is_wanted")) {
        cancel(&self, "the probation had ended");
    } else if (!row_exists(self.earlier)) {
        const char *why = "no earlier version is left that could serve";
        cancel(&self, why);
        settle(&self, "ended", row_value(self.row, "run_ids"), why);
    } else if (tried_id && tried_id != row_number(self.earlier, "id")) {
        cancel(&self, "another version has become the earlier one, and is tried instead");
        settle(&self, "open", row_value(self.row, "run_ids"), NULL);
        probation_advance(db, flow->subject.version_id);
    } else {
        return judge(&self, fault);
    }
    return 0;
}

const flow_type_t probation_flow = {NAME, step, .retries_max = 1};
