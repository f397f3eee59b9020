#include "flows/flow.h"

#include "flows/task.h"
#include "store/journal.h"

static const char *const states[FLOW_STATE_COUNT] = {
    [FLOW_RUNNING] = "running",       [FLOW_AWAITING_APPROVAL] = "awaiting_approval",
    [FLOW_PASSED] = "passed",         [FLOW_FAILED] = "failed",
    [FLOW_NOT_JUDGED] = "not_judged", [FLOW_CANCELLED] = "cancelled",
};

const char *flow_state_name(flow_state_t state)
{
    return states[state];
}

flow_t flow_add(db_t *db, const flow_type_t *type, job_owner_t owner, audience_t audience)
{
    row_t added = db_query(db, flow_add, value_string(type->name), value_number(owner.token_id),
                           value_text(owner.labels), job_audience(audience));
    return (flow_t){db, type, row_number(added, "id"), FLOW_RUNNING, owner};
}

flow_t flow_of_row(db_t *db, const flow_type_t *type, row_t row)
{
    flow_t self = {db, type, row_number(row, "id"), FLOW_STATE_COUNT - 1,
                   .owner = {row_number(row, "token_id"), row_bytes(row, "labels")}};
    while (self.state != FLOW_RUNNING && !bytes_is(row_bytes(row, "state"), states[self.state]))
        self.state--;
    bytes_t decision = row_bytes(row, "decision");
    if (decision.data)
        self.decision =
            (decision_t){bytes_is(decision, "approved") ? DECISION_APPROVED : DECISION_DENIED,
                         row_bytes(row, "decided_by"), row_bytes(row, "reason")};
    return self;
}

int flow_step(flow_t *self, fault_t *fault)
{
    self->tasks = task_load_all(self->db, self->id);
    const task_t *job = tasks_find_interrupted(&self->tasks, self->type->retries_max);
    if (job && task_may_be_retried(job, self->type->retries_max)) {
        task_retry_lost(self->db, self->id, self->owner);
        return 0;
    }
    self->interrupted = job;
    if (job)
        self->obstacle = db_format(self->db, "job %" PRId64 " was %s: %.*s", job->job_id,
                                   outcome_name(job->outcome), BYTES_FORMAT(job->error_message));
    return self->type->step(self, fault);
}

/* The tasks are left unread, since reading them may be what failed. */
int flow_give_up(flow_t *self, const fault_t *cause, fault_t *fault)
{
    self->obstacle = db_format(self->db, "the fleet could not go on: %s", cause->message);
    return self->type->step(self, fault);
}

const queued_job_t *flow_order(flow_t *self, const char *check, const order_t *orders, size_t count)
{
    return task_add_all(self->db, self->id, self->owner, check, orders, count);
}

void flow_record(flow_t *self, size_t place, const char *name, const ruling_t *ruling)
{
    json_auto_t *evidence = ruling->evidence ? json_copy(ruling->evidence) : json_object();
    if (ruling->reasons)
        json_object_set(evidence, "reasons", ruling->reasons);
    CLEANUP(memory_free) char *text = json_dumps(evidence, JSON_COMPACT | JSON_REAL_PRECISION(6));
    db_send(self->db, verdict_put, value_number(self->id), value_number((int64_t)place),
            value_string(name), value_string(verdict_name(ruling->verdict)),
            value_string(ruling->detail.data ? ruling->detail.data : ""), value_string(text));
}

static void set_state(flow_t *self, flow_state_t state)
{
    self->state = state;
    db_send(self->db, flow_set_state, value_number(self->id), value_string(states[state]));
    news_add_job(db_news(self->db), self->id);
}

void flow_await_person(flow_t *self, const char *predicate)
{
    set_state(self, FLOW_AWAITING_APPROVAL);
    flow_notify(self, "approval_needed",
                db_format(self->db, "%s; see `reflex approvals %" PRId64 "`", predicate, self->id));
}

void flow_end(flow_t *self, flow_state_t state)
{
    assert(state != FLOW_RUNNING && state != FLOW_AWAITING_APPROVAL);
    set_state(self, state);
}

void flow_audit(const flow_t *self, int64_t token_id, const char *action, bytes_t detail)
{
    journal_audit(self->db, (audit_t){token_id, action, self->subject.version_id, self->id, detail,
                                      self->subject.reflex_id, self->subject.bot_id});
}

void flow_notify(const flow_t *self, const char *event, const char *predicate)
{
    if (self->subject.bot_id)
        journal_notify_of_bot(self->db, event, self->subject.bot_id, self->id, predicate);
    else
        journal_notify(self->db, event, self->subject.version_id, self->id, predicate);
}
