#include "flows/build.h"

#include "base/text.h"
#include "flows/suite.h"
#include "flows/task.h"
#include "rules/allowance.h"
#include "rules/model/draft.h"
#include "rules/model/prompts.h"
#include "store/chunk.h"
#include "store/question.h"
#include "store/submission.h"

#define PURPOSE "tests"
#define USUAL_TRIES 4

typedef struct {
    flow_t *flow;
    row_t row;      /* It comes from build_facts.sql, and has the model's latest answer. */
    row_t base;     /* It comes from revision_facts.sql, and is all null for a new reflex. */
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
                              row_bytes(self->base, "material"), row_bytes(self->row, "answer"),
                              problem));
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

/* Gives a revision's draft the tests and the files that the model has left out. */
static int complete_revision(const build_t *self, draft_t *draft, fault_t *fault)
{
    db_t *db = self->flow->db;
    chunk_store_t store = chunk_store(db);
    CLEANUP(source_files_free) source_files_t files = {0};
    bytes_t before;
    if (chunk_read(db, row_bytes(self->base, "content"), &before, fault) < 0 ||
        source_files_fetch(&files, &store, row_bytes(self->base, "files"), fault) < 0)
        return fault_code(fault);
    if (row_number(self->base, "run_id") && draft->files.count == 0 &&
        bytes_equal(text_trim(before), text_trim(buffer_bytes(&draft->source))))
        draft->problem = "the module has not changed, so the run would fail again";
    fault_t unused;
    ITEMS_EACH (file, files)
        if (!source_files_find(&draft->files, file->path).data &&
            source_files_add(&draft->files, file->path, buffer_bytes(&file->content), &unused) < 0)
            draft->problem = "it has too many files, or they are too large";

    revision_sign(&draft->source, arena_keep_buffer(db_arena(db), &draft->source), self->flow->id);
    revision_join_tests(&draft->tests, row_bytes(self->base, "base_tests"),
                        arena_keep_buffer(db_arena(db), &draft->tests),
                        row_bytes(self->base, "run_test"));
    return 0;
}

/* A draft that the catalog does not take costs a try, and the model is told why. */
static int order_tests(const build_t *self, const draft_t *draft, fault_t *fault)
{
    flow_t *flow = self->flow;
    db_t *db = flow->db;
    chunk_store_t store = chunk_store(db);
    bytes_t name = row_bytes(self->row, "reflex");
    CLEANUP(buffer_free) buffer_t files = {0};
    if (source_files_store(&draft->files, &store, &files, fault) < 0)
        return fault_code(fault);
    program_t program = {name, chunk_keep(db, buffer_bytes(&draft->source)),
                         .source_files = buffer_bytes(&files)};
    fault_t why;
    if (allowance_check_sizes(db_settings(db), (int64_t)draft->source.size, 0, &why) < 0 ||
        submission_resolve(db, &(submission_t){flow->owner.token_id, &program, 1}, &why) < 0) {
        fail_try(self, bytes_of(why.message));
        return 0;
    }
    db_send(db, source_mark, value_number(program.source_id), VALUE_NULL);
    db_send(db, build_keep_draft, value_number(flow->id), value_number(program.source_id),
            value_text(buffer_bytes(&draft->tests)));

    job_spec_t job = {KIND_TEST,
                      {program.reflex_id, program.source_id,
                       .environment = row_bytes(self->base, "environment"),
                       .environment_files = row_bytes(self->base, "environment_files")}};
    if (suite_replace(db, row_bytes(self->base, "suite"), name, buffer_bytes(&draft->tests),
                      &job.mounts.files, fault) < 0)
        return fault_code(fault);
    flow_order(flow, try_name(self), &(order_t){PURPOSE, job, self->number}, 1);
    return 0;
}

static int take_answer(const build_t *self, fault_t *fault)
{
    CLEANUP(draft_free) draft_t draft = draft_read(row_bytes(self->row, "answer"));
    if (!draft.problem && row_exists(self->base) && complete_revision(self, &draft, fault) < 0)
        return fault_code(fault);
    if (!draft.problem)
        return order_tests(self, &draft, fault);
    fail_try(self, bytes_of(draft.problem));
    return 0;
}

static void take_baseline(build_t *self, task_t *baseline)
{
    db_t *db = self->flow->db;
    int64_t run_id = row_number(self->base, "run_id");
    CLEANUP(buffer_free) buffer_t problem = {0};
    task_read_output(db, baseline);
    draft_judge(baseline, &problem);
    const char *doubt =
        run_id ? revision_doubt(baseline, run_id, row_bytes(self->base, "run_error")) : NULL;
    const char *warning = doubt ? db_format(db,
                                            "the test of run %" PRId64 " %s (job %" PRId64
                                            "), so it may not show that the failure is mended",
                                            run_id, doubt, baseline->job_id)
                                : NULL;
    CLEANUP(memory_free) char *more = prompt_baseline(buffer_bytes(&problem));
    db_send(db, revision_note_baseline, value_number(self->flow->id), value_string(more),
            value_string(warning));
    self->base = db_query(db, revision_facts, value_number(self->flow->id));
}

/* Before the first try, the only job is a revision's baseline. */
static void begin(build_t *self, task_t *baseline)
{
    if (baseline)
        take_baseline(self, baseline);
    ask_model(self, BYTES_NONE);
}

static void judge(const build_t *self, task_t *tests)
{
    flow_t *flow = self->flow;
    CLEANUP(buffer_free) buffer_t problem = {0};
    task_read_output(flow->db, tests);
    draft_judge(tests, &problem);
    int64_t run_id = row_number(self->base, "run_id");
    if (problem.size == 0 && run_id && !revision_is_mended(tests, run_id))
        buffer_format(&problem, "the test of run %" PRId64 " was skipped, and must pass", run_id);
    if (problem.size > 0) {
        fail_try(self, buffer_bytes(&problem));
        return;
    }
    record_try(self, VERDICT_PASSED, bytes_of("its tests pass"));
    finish(self, FLOW_PASSED, "its tests pass");
    flow->subject.version_id = row_number(self->row, "version_id");
    flow_notify(flow, "built",
                db_format(flow->db,
                          "was %s by the model for %.*s, and is auto-generated; read it before "
                          "you promote it",
                          row_exists(self->base) ? "revised" : "written",
                          ROW_FORMAT(self->row, "requested_by")));
}

static int step(flow_t *flow, fault_t *fault)
{
    db_t *db = flow->db;
    build_t self = {flow, db_query(db, build_facts, value_number(flow->id)),
                    db_query(db, revision_facts, value_number(flow->id))};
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
        begin(&self, tests);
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

flow_t build_add(db_t *db, int64_t token_id, int64_t reflex_id, bytes_t goal, int64_t tries)
{
    flow_t flow = flow_add(db, &build_flow, (job_owner_t){token_id}, (audience_t){AUDIENCE_OWNER});
    db_send(db, build_add, value_number(flow.id), value_number(reflex_id), value_text(goal),
            value_number(tries ? tries : USUAL_TRIES));
    flow.subject.reflex_id = reflex_id;
    flow_audit(&flow, token_id, "build", BYTES_NONE);
    return flow;
}
