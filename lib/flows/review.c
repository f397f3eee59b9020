#include "flows/review.h"

#include "flows/task.h"

#define NOT_REACHED "not reached"

static const checklist_t *checklist_of(const review_t *self)
{
    return self->flow->type->checklist;
}

static void load_verdicts(review_t *self)
{
    db_t *db = self->flow->db;
    const checklist_t *checklist = checklist_of(self);
    self->facts.verdicts = db_alloc(db, checklist->count, sizeof(stored_verdict_t));
    for (size_t place = 0; place < checklist->count; place++)
        self->facts.verdicts[place].detail = "";
    ROWS_EACH (row, db_query(db, verdict_recall, value_number(self->flow->id)))
        for (size_t place = 0; place < checklist->count; place++)
            if (bytes_is(row_bytes(row, "name"), checklist->checks[place].name))
                self->facts.verdicts[place] = (stored_verdict_t){
                    verdict_parse(row_bytes(row, "verdict")), row_number(row, "is_waived"),
                    db_format(db, "%.*s", ROW_FORMAT(row, "detail")),
                    db_json(db, row_bytes(row, "reasons")),
                    db_json(db, row_bytes(row, "not_checked"))};
}

/* A verdict is the summary of its check's reports, so those are not read again unless later checks
 * share them. */
static bool needs_output(const review_t *self, const task_t *task)
{
    const checklist_t *checklist = checklist_of(self);
    if (!task->is_judged)
        return true;
    if (checklist_next(checklist, &self->facts) == checklist->count)
        return false;
    for (size_t place = 0; place < checklist->count; place++)
        if (checklist->checks[place].shares_reports &&
            bytes_is(task->check, checklist->checks[place].name))
            return true;
    return false;
}

review_t review_open(flow_t *flow)
{
    review_t self = {flow, {flow->tasks, .decision = flow->decision}};
    load_verdicts(&self);
    ITEMS_EACH (task, flow->tasks) {
        if (needs_output(&self, task))
            task_read_output(flow->db, task);
        self.has_news |= !task->is_judged;
    }
    return self;
}

static void record(review_t *self, size_t place, const ruling_t *ruling)
{
    db_t *db = self->flow->db;
    flow_record(self->flow, place, checklist_of(self)->checks[place].name, ruling);
    self->facts.verdicts[place] = (stored_verdict_t){
        ruling->verdict, false, db_format(db, "%.*s", BYTES_FORMAT(ruling->detail)),
        db_json_keep(db, json_incref(ruling->reasons)),
        db_json_keep(db, json_incref(json_object_get(ruling->evidence, "not_checked")))};
}

static void record_words(review_t *self, size_t place, verdict_t verdict, const char *detail)
{
    CLEANUP(ruling_free) ruling_t ruling = {0};
    ruling_give(&ruling, verdict, "%s", detail);
    record(self, place, &ruling);
}

static void skip_the_rest(review_t *self)
{
    for (size_t place = 0; place < checklist_of(self)->count; place++)
        if (!self->facts.verdicts[place].verdict)
            record_words(self, place, VERDICT_SKIPPED, NOT_REACHED);
}

void review_fail(review_t *self, size_t place, const char *detail)
{
    record_words(self, place, VERDICT_FAILED, detail);
    skip_the_rest(self);
}

/* The obstacle is no fault of the candidate's, so the check that it stops is skipped, and none
 * fails.
 */
static void record_obstacle(review_t *self)
{
    const checklist_t *checklist = checklist_of(self);
    size_t place = MIN(checklist_next(checklist, &self->facts), checklist->count - 1);
    CLEANUP(ruling_free) ruling_t ruling = {0};
    ruling_add_reason(&ruling, VERDICT_SKIPPED, "%s%s", checklist->not_judged,
                      self->flow->obstacle);
    record(self, place, &ruling);
    self->has_news = true;
}

/* Returns 1 if the ruling has a verdict or its jobs are queued, or 0 if the flow must wait first.
 */
static int ask(review_t *self, size_t place, ruling_t *ruling, fault_t *fault)
{
    const checklist_t *checklist = checklist_of(self);
    int r = self->before_check ? self->before_check(self, place, ruling, fault) : 1;
    if (r <= 0)
        return r;
    if (!ruling->verdict)
        checklist_ask(checklist, place, &self->facts, ruling);
    if (!ruling->verdict)
        flow_order(self->flow, checklist->checks[place].name, ruling->orders.items,
                   ruling->orders.count);
    return 1;
}

/* A verdict that one of these checks gives now is dropped, since it is asked again in its turn. */
static int start_followers(review_t *self, size_t leader, fault_t *fault)
{
    const checklist_t *checklist = checklist_of(self);
    for (size_t place = leader + 1; place < checklist->count; place++) {
        CLEANUP(ruling_free) ruling_t ruling = {0};
        if (checklist_starts_with(checklist, place, leader, &self->facts) &&
            ask(self, place, &ruling, fault) < 0)
            return fault_code(fault);
    }
    return 0;
}

/* Sets `*state` to FLOW_NOT_JUDGED if the check ends the flow. Returns 1 if the check has its
 * verdict, or 0 if the flow must wait for it. */
static int take_check(review_t *self, size_t place, flow_state_t *state, fault_t *fault)
{
    CLEANUP(ruling_free) ruling_t ruling = {0};
    int r = ask(self, place, &ruling, fault);
    if (r <= 0)
        return r;
    if (!ruling.verdict)
        return start_followers(self, place, fault);
    record(self, place, &ruling);
    if (self->after_check)
        self->after_check(self, place, &ruling);
    self->has_news |= ruling.verdict != VERDICT_SKIPPED || ruling.cannot_be_judged;
    if (ruling.cannot_be_judged)
        *state = FLOW_NOT_JUDGED;
    return 1;
}

int review_run(review_t *self, flow_state_t *ret_state, fault_t *fault)
{
    const checklist_t *checklist = checklist_of(self);
    flow_state_t state = self->flow->obstacle ? FLOW_NOT_JUDGED : FLOW_RUNNING;
    if (self->flow->obstacle)
        record_obstacle(self);
    while (state == FLOW_RUNNING) {
        size_t place = checklist_next(checklist, &self->facts);
        if (place == checklist->count) {
            state = checklist_conclude(checklist, &self->facts);
            break;
        }
        int r = take_check(self, place, &state, fault);
        if (r <= 0) {
            *ret_state = FLOW_RUNNING;
            return r;
        }
    }
    skip_the_rest(self);
    if (state == FLOW_PASSED)
        db_send(self->flow->db, verdict_pass_waiting, value_number(self->flow->id));
    *ret_state = state;
    return 0;
}

size_t review_find_cause(const review_t *self)
{
    size_t place = checklist_of(self)->count - 1;
    for (; place > 0; place--) {
        const stored_verdict_t *stored = &self->facts.verdicts[place];
        if (stored->verdict == VERDICT_FAILED
                ? !stored->is_waived
                : stored->verdict == VERDICT_SKIPPED && stored->reasons)
            break;
    }
    return place;
}

void review_apply_decision(flow_t *flow, bool approves, const char *overruled)
{
    const checklist_t *checklist = flow->type->checklist;
    const char *approval = NULL;
    for (size_t place = 0; place < checklist->count; place++)
        if (checklist->checks[place].is_approval)
            approval = checklist->checks[place].name;
    db_send(flow->db, verdict_reopen, value_number(flow->id), value_string(approval),
            value_string(NOT_REACHED));
    if (approves)
        db_send(flow->db, verdict_waive, value_number(flow->id), value_string(overruled));
}
