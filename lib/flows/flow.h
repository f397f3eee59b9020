/* A flow is work that takes several rounds of jobs: a promotion, a patch, a build, a CI run, a
 * landing, or a check of a version on probation. It is a row of `flow`, with a row of `task` for
 * each job that it has ordered and a row of `verdict` for each answer that it has reached. What is
 * particular to its type is in a table of its own.
 *
 * A flow moves in steps. A step is one transaction under the flow's lock: it reads the finished
 * tasks, and then orders more jobs, waits for a person, or ends the flow. Nothing is kept in memory
 * between steps, so any process may take the next one, and any may be killed. A broker takes the
 * first step as it accepts the request, and the step that follows a person's decision. A scheduler
 * takes the others, whenever none of the flow's jobs or questions is unfinished (engine.h).
 *
 * This module is what the step of every type uses. */
#pragma once
#include "rules/flow/check.h"
#include "store/job.h"

typedef struct flow flow_t;

/* What a person asks of a flow. */
typedef struct {
    int64_t token_id;
    role_t role;
    bool approves;
    bool is_forced; /* It overrules a failure. */
    bytes_t reason;
    class_t class; /* The class that a promoted version is to have, or CLASS_NONE. */
} decision_request_t;

typedef struct {
    const char *name;
    int (*step)(flow_t *flow, fault_t *fault);
    int64_t retries_max; /* How often a lost job is queued again before the flow gives up. */

    /* The rest is for a type that people decide on. See decision.h. */
    const checklist_t *checklist;
    /* Sets the flow's `subject`. Returns 1 if the decision can be taken, or 0 if the flow is void,
     * so that its next step will end it. */
    int (*prepare_decision)(flow_t *flow, const decision_request_t *request, fault_t *fault);
    /* Says why a flow in its present state takes no decision. It may also return 0, and leave the
     * caller to read how the flow has ended. */
    int (*explain_no_decision)(const flow_t *flow, fault_t *fault);
} flow_type_t;

/* A flow that is locked. It lasts as long as the unit. */
struct flow {
    db_t *db;
    const flow_type_t *type;
    int64_t id;
    flow_state_t state;
    job_owner_t owner;
    decision_t decision;

    /* flow_step() sets these for the type's step. The tasks' outputs are not read yet. */
    tasks_t tasks;
    const char *obstacle;      /* If it is set, the step must end the flow as not judged. */
    const task_t *interrupted; /* The lost or cancelled job, if that is the obstacle. */

    /* The type sets this before an audit entry or a notification. An id of 0 is none. */
    struct {
        int64_t reflex_id, version_id, bot_id;
    } subject;
};

const char *flow_state_name(flow_state_t state);

/* Stores a new flow. The caller stores its type's own row, and then takes the first step. */
flow_t flow_add(db_t *db, const flow_type_t *type, job_owner_t owner, audience_t audience);
/* Returns the flow in a row of flow_get.sql. */
flow_t flow_of_row(db_t *db, const flow_type_t *type, row_t row);

/* Takes a step. None of the flow's jobs may be unfinished. */
int flow_step(flow_t *self, fault_t *fault);
/* Ends the flow as not judged, because its step has failed for this cause. */
int flow_give_up(flow_t *self, const fault_t *cause, fault_t *fault);

/* Queues the jobs, as tasks of the check with this name, which may be NULL. Returns their ids. */
const queued_job_t *flow_order(flow_t *self, const char *check, const order_t *orders,
                               size_t count);

/* Stores a verdict. `place` orders the flow's verdicts when they are shown. */
void flow_record(flow_t *self, size_t place, const char *name, const ruling_t *ruling);

/* Has the flow wait, and tells the operators. `predicate` goes on from the subject's name. */
void flow_await_person(flow_t *self, const char *predicate);
/* Ends the flow in this state, and wakes whoever waits for it. */
void flow_end(flow_t *self, flow_state_t state);

/* These write to the audit record and to the outbox. A `token_id` of 0 stands for the fleet. */
void flow_audit(const flow_t *self, int64_t token_id, const char *action, bytes_t detail);
void flow_notify(const flow_t *self, const char *event, const char *predicate);
