#include "flows/build.h"

#include "base/tree.h"
#include "flows/task.h"
#include "rules/allowance.h"
#include "rules/model/draft.h"
#include "rules/model/prompts.h"
#include "store/chunk.h"
#include "store/question.h"
#include "store/submission.h"

#define PURPOSE "tests"

typedef struct {
    flow_t *flow;
    row_t row;      /* It comes from build_facts.sql, and has the model's latest answer. */
    int64_t number; /* The try that is under way, from 1. It is 0 before the first. */
} build_t;

static const char *try_name(const build_t *self)
{
    return db_format(self->flow->db, "try %" PRId64, self->number);
}

static void finish(const build_t *self, flow_state_t state, const char *detail)
{
    db_send(self->flow->db, build_finish, value_number(self->flow->id), value_string(detail));
    flow_end(self->flow, state);
}

/* `problem` is absent before the first try. */
static void ask_model(const build_t *self, bytes_t problem)
{
    question_ask(self->flow->db, QUESTION_BUILD, self->flow->id,
                 prompt_build(row_bytes(self->row, "reflex"), row_bytes(self->row, "goal"),
                              row_bytes(self->row, "answer"), problem));
}

static void record_try(const build_t *self, verdict_t verdict, bytes_t detail)
{
    CLEANUP(ruling_free) ruling_t ruling = {verdict};
    buffer_add(&ruling.detail, detail);
    flow_record(self->flow, self->number, try_name(self), &ruling);
}

static void fail_try(const build_t *self, bytes_t problem)
{
    record_try(self, VERDICT_FAILED, problem);
    if (self->number < row_number(self->row, "tries_max"))
        ask_model(self, problem);
    else
        finish(self, FLOW_FAILED, "no try passed its tests");
}

static int order_tests(const build_t *self, const draft_t *draft, fault_t *fault)
{
    flow_t *flow = self->flow;
    db_t *db = flow->db;
    bytes_t name = row_bytes(self->row, "reflex");
    program_t program = {name, chunk_keep(db, buffer_bytes(&draft->source))};
    if (submission_resolve(db, &(submission_t){flow->owner.token_id, &program, 1}, fault) < 0)
        return fault_code(fault);
    db_send(db, source_mark, value_number(program.source_id), VALUE_NULL);
    db_send(db, build_keep_draft, value_number(flow->id), value_number(program.source_id),
            value_text(buffer_bytes(&draft->tests)));

    CLEANUP(buffer_free) buffer_t manifest = {0};
    tree_add(&manifest,
             bytes_of(db_format(db, SUITE_FOLDER "/%.*s" SUITE_SUFFIX, BYTES_FORMAT(name))),
             chunk_keep(db, buffer_bytes(&draft->tests)));
    job_spec_t job = {KIND_TEST,
                      {program.reflex_id, program.source_id, .files = buffer_bytes(&manifest)}};
    flow_order(flow, try_name(self), &(order_t){PURPOSE, job, self->number}, 1);
    return 0;
}

static int take_answer(const build_t *self, fault_t *fault)
{
    fault_t why;
    CLEANUP(draft_free) draft_t draft = draft_read(row_bytes(self->row, "answer"));
    if (draft.problem)
        fail_try(self, bytes_of(draft.problem));
    else if (allowance_check_sizes(db_settings(self->flow->db), (int64_t)draft.source.size, 0,
                                   &why) < 0)
        fail_try(self, bytes_of(why.message));
    else
        return order_tests(self, &draft, fault);
    return 0;
}

static void judge(const build_t *self, task_t *tests)
{
    flow_t *flow = self->flow;
    CLEANUP(buffer_free) buffer_t problem = {0};
    task_read_output(flow->db, tests);
    draft_judge(tests, &problem);
    if (problem.size > 0) {
        fail_try(self, buffer_bytes(&problem));
        return;
    }
    record_try(self, VERDICT_PASSED, bytes_of("its tests pass"));
    finish(self, FLOW_PASSED, "its tests pass");
    flow->subject.version_id = row_number(self->row, "version_id");
    flow_notify(
        flow, "built",
        db_format(flow->db,
                  "was written by the model for %.*s, and is auto-generated; read it before "
                  "you promote it",
                  ROW_FORMAT(self->row, "requested_by")));
}

static int step(flow_t *flow, fault_t *fault)
{
    db_t *db = flow->db;
    build_t self = {flow, db_query(db, build_facts, value_number(flow->id))};
    self.number = row_number(self.row, "tries");
    task_t *tests = NULL;
    ITEMS_EACH (task, flow->tasks)
        if (task->round == self.number)
            tests = task;

    if (flow->interrupted && flow->interrupted->outcome == OUTCOME_CANCELLED)
        finish(&self, FLOW_CANCELLED, "its tests were cancelled");
    else if (flow->obstacle)
        finish(&self, FLOW_NOT_JUDGED,
               db_format(db, "could not be judged, so build it again: %s", flow->obstacle));
    else if (self.number == 0)
        ask_model(&self, BYTES_NONE);
    else if (row_bytes(self.row, "left_out").data)
        finish(&self, FLOW_NOT_JUDGED, db_format(db, "%.*s", ROW_FORMAT(self.row, "left_out")));
    else if (tests)
        judge(&self, tests);
    else
        return take_answer(&self, fault);
    return 0;
}

/* A lost job says nothing about the draft, so its retry costs no try. */
const flow_type_t build_flow = {"build", step, .retries_max = 1};
