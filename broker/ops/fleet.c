/* The handlers of fleet.* and notification.list, which tell of the fleet as a whole: its status,
 * its metrics and its charts. */
#include "broker/capacity.h"
#include "broker/ops/joining.h"
#include "broker/reply.h"
#include "rules/trust.h"

#define ACTIVITY_STEPS 60
/* The table `tally` counts results in steps of this many seconds. */
#define TALLY_STEP_S 10

int op_fleet_status(call_t *call)
{
    reply_columns(&call->reply, db_query(call->db, fleet_summary));
    reply_columns(&call->reply, joining_brokers(call));
    fault_t why;
    pack_array(&call->reply, "troubles");
    if (capacity_check_disk(db_settings(call->db), &why) < 0)
        pack_string(&call->reply, NULL, why.message);
    ROWS_EACH (stalled, db_query(call->db, fleet_stalled))
        pack_text(&call->reply, NULL, row_bytes(stalled, "why"));
    pack_end(&call->reply);
    reply_rows(&call->reply, "workers", db_query(call->db, worker_list_heard));
    return 0;
}

static value_t outcomes(db_t *db, bool only_failures)
{
    array_t *names = db_array(db, TYPE_TEXT);
    for (outcome_t outcome = OUTCOME_OK; outcome < OUTCOME_COUNT; outcome++)
        if (!only_failures || trust_delta(outcome) < 0)
            array_add(names, value_string(outcome_name(outcome)));
    return value_array(names);
}

/* Bots read the figures, so those leave out the jobs of these kinds. */
static value_t hidden_kinds(db_t *db)
{
    array_t *names = db_array(db, TYPE_TEXT);
    for (kind_t kind = KIND_NONE + 1; kind < KIND_COUNT; kind++)
        if (kinds[kind].is_hidden)
            array_add(names, value_string(kinds[kind].name));
    return value_array(names);
}

int op_fleet_metrics(call_t *call)
{
    db_t *db = call->db;
    reply_rows(&call->reply, "queue", db_query(db, figures_queue));
    reply_rows(&call->reply, "workers", db_query(db, figures_workers));
    reply_rows(&call->reply, "approvals", db_query(db, figures_approvals));
    reply_rows(&call->reply, "landings", db_query(db, figures_landings));
    reply_rows(&call->reply, "projects", db_query(db, figures_projects));
    reply_rows(&call->reply, "outcomes",
               db_query(db, figures_outcomes, outcomes(db, false), hidden_kinds(db)));
    reply_rows(&call->reply, "wall", db_query(db, figures_histogram, value_number(false)));
    reply_rows(&call->reply, "wait", db_query(db, figures_histogram, value_number(true)));
    return 0;
}

int op_fleet_activity(call_t *call)
{
    int64_t step_s = MAX(wire_int(call->arguments, "step_s") / TALLY_STEP_S, 1) * TALLY_STEP_S;
    pack_int(&call->reply, "step_s", step_s);
    reply_rows(&call->reply, "steps",
               db_query(call->db, figures_activity, value_number(step_s),
                        value_number(ACTIVITY_STEPS), outcomes(call->db, true),
                        hidden_kinds(call->db)));
    return 0;
}

int op_notification_list(call_t *call)
{
    call_reply_page(call,
                    db_query(call->db, notification_list, call_cursor(call), call_page_rows(call)));
    return 0;
}
