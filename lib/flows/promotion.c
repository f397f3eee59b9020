#include "flows/promotion.h"

#include "base/source_files.h"
#include "flows/consultation.h"
#include "flows/promotion_facts.h"
#include "flows/review.h"
#include "flows/task.h"
#include "rules/access.h"
#include "rules/promotion/reports.h"
#include "rules/promotion/retag.h"
#include "store/catalog.h"
#include "store/chunk.h"
#include "store/ledger.h"
#include "store/probation.h"

/* The first job, which belongs to no stage. Its admission gives the source its version. */
#define PURPOSE_PREPARE "prepare"

typedef struct {
    flow_t *flow;
    row_t row; /* It comes from promotion_facts.sql. */
    promotion_facts_t version;
    review_t review;
} promotion_t;

static row_t lock_reflex(flow_t *flow)
{
    db_send(flow->db, promotion_lock, value_number(flow->id));
    row_t row = db_query(flow->db, promotion_facts, value_number(flow->id));
    flow->subject.reflex_id = row_number(row, "reflex_id");
    flow->subject.version_id = row_number(row, "version_id");
    return row;
}

/* Whether `reflex promote --force` has asked to skip the stage. Even then, a person must give a
 * class to a version that is auto-generated. */
static bool is_skipped(const promotion_t *self, stage_t stage)
{
    if (stage == STAGE_approval &&
        (self->flow->decision.kind != DECISION_NONE ||
         class_parse(row_bytes(self->row, "classification")) == CLASS_AUTO_GENERATED))
        return false;
    return self->version.skips[stage];
}

static int before_stage(review_t *review, size_t place, ruling_t *ruling, fault_t *fault)
{
    promotion_t *self = review->context;
    bool skips = is_skipped(self, place);
    if (skips)
        ruling_give(ruling, VERDICT_SKIPPED, "forced by %.*s: %.*s",
                    ROW_FORMAT(self->row, "requested_by"), ROW_FORMAT(self->row, "force_reason"));
    /* The model costs tokens, so it is not asked before the tests have passed. */
    if (place == STAGE_edge_cases)
        return consultation_hold(self->flow->db, self->row, skips, &self->version.proposed, fault);
    if (place == STAGE_replay &&
        promotion_facts_load_replay(&self->version, self->flow->db, self->row, fault) < 0)
        return fault_code(fault);
    if (place >= STAGE_static && place < STAGE_approval && !self->version.evidence_files.data &&
        promotion_facts_load_evidence_files(&self->version, self->flow->db, self->row, fault) < 0)
        return fault_code(fault);
    return 1;
}

/* Fixes the terms that the verdict is bound to, unless an earlier wait has fixed them. */
static void settle(const promotion_t *self, bool is_refused, bool has_verified, bytes_t summary)
{
    db_send(self->flow->db, promotion_settle, value_number(self->flow->id),
            value_number(is_refused), value_number(has_verified), value_text(summary));
}

static void end_unpromoted(promotion_t *self, flow_state_t state, bool is_refused)
{
    flow_t *flow = self->flow;
    size_t stage = review_find_cause(&self->review);
    const char *cause = flow->obstacle ? flow->obstacle : self->review.facts.verdicts[stage].detail;
    settle(self, is_refused, false, BYTES_NONE);
    flow_end(flow, state);
    flow_audit(
        flow, 0, state == FLOW_FAILED ? "promotion_failed" : "promotion_not_judged",
        bytes_of(db_format(flow->db, "%s: %s", promotion_checklist.checks[stage].name, cause)));
}

static int verify(const promotion_t *self, const prepare_report_t *prepared, fault_t *fault)
{
    flow_t *flow = self->flow;
    db_t *db = flow->db;
    row_t row = self->row;
    int64_t version_id = flow->subject.version_id;
    bytes_t source, declared = row_bytes(row, "declared_version");
    const char *label =
        catalog_promoted_label(db, flow->subject.reflex_id, row_bytes(row, "version"), declared);
    chunk_store_t store = chunk_store(db);
    CLEANUP(source_files_free) source_files_t files = {0};
    if (chunk_read(db, row_bytes(row, "content"), &source, fault) < 0 ||
        source_files_fetch(&files, &store, row_bytes(row, "files"), fault) < 0)
        return fault_code(fault);
    CLEANUP(buffer_free) buffer_t alias = {0};
    bool keeps_label = declared.data && bytes_is(row_bytes(row, "version"), label);
    retag(&alias, source, keeps_label ? prepared->tag_edits : prepared->tag_and_version_edits,
          label);
    source_digest_t digest = source_files_digest(&files, buffer_bytes(&alias));

    bytes_t summary = row_bytes(row, "summary");
    if (summary.size == 0)
        summary = bytes_of(prepared->outline);
    settle(self, false, true, summary);
    flow_end(flow, FLOW_PASSED);
    db_send(db, version_verify, value_number(version_id), value_string(label),
            row_value(row, "classification"), value_binary(chunk_keep(db, buffer_bytes(&alias))),
            value_number(flow->id), value_binary(source_digest_bytes(digest)));
    db_news(db)->catalog++;
    db_send(db, reflex_serve, row_value(row, "reflex_id"), value_number(version_id));
    ledger_promote(db, version_id);
    probation_begin(db, flow->subject.reflex_id, version_id, self->version.serving_source_id);
    flow_audit(flow, 0, "promoted",
               bytes_of(db_format(db, "as %.*s", ROW_FORMAT(row, "classification"))));
    flow_notify(flow, "promoted",
                db_format(db, "is promoted as %.*s, at the request of %.*s: %.*s",
                          ROW_FORMAT(row, "classification"), ROW_FORMAT(row, "requested_by"),
                          BYTES_FORMAT(summary)));
    return 0;
}

/* Returns whether it has failed the promotion, for a cause that no stage looks for. */
static bool fail_before_stages(promotion_t *self, const task_t *prepare)
{
    db_t *db = self->flow->db;
    bytes_t why_void = row_bytes(self->row, "void");
    if (prepare->report && !why_void.data)
        return false;
    if (!prepare->report)
        review_fail(&self->review, 0,
                    db_format(db, "%.*s", BYTES_FORMAT(task_why_no_report(prepare))));
    else
        review_fail(&self->review, STAGE_approval,
                    db_format(db, "the request is void, because %.*s; promote it again",
                              BYTES_FORMAT(why_void)));
    end_unpromoted(self, FLOW_FAILED, prepare->outcome == OUTCOME_REFUSED);
    return true;
}

static int step(flow_t *flow, fault_t *fault)
{
    promotion_t self = {flow, .review = review_open(flow)};
    self.row = lock_reflex(flow);
    self.version = promotion_facts_load(flow->db, self.row, self.review.facts.verdicts);
    self.review.facts.promotion = &self.version;
    self.review.before_check = before_stage;
    self.review.context = &self;

    const task_t *prepare = tasks_find(&flow->tasks, PURPOSE_PREPARE);
    if (!flow->obstacle && !prepare) {
        order_t order = {PURPOSE_PREPARE, promotion_job(&self.version, KIND_PREPARE, BYTES_NONE)};
        flow_order(flow, NULL, &order, 1);
        return 0;
    }
    if (!flow->obstacle && fail_before_stages(&self, prepare))
        return 0;

    flow_state_t state;
    if (review_run(&self.review, &state, fault) < 0)
        return fault_code(fault);
    if (state == FLOW_PASSED && prepare)
        return verify(&self, prepare->report, fault);
    if (state == FLOW_AWAITING_APPROVAL) {
        settle(&self, false, false, BYTES_NONE);
        flow_await_person(flow, db_format(flow->db, "is up for promotion, and %s",
                                          self.review.facts.verdicts[STAGE_approval].detail));
    } else if (state != FLOW_RUNNING) {
        end_unpromoted(&self, state, false);
    }
    return 0;
}

static bool was_prepared(const flow_t *flow)
{
    tasks_t tasks = task_load_all(flow->db, flow->id);
    const task_t *prepare = tasks_find(&tasks, PURPOSE_PREPARE);
    return prepare && prepare->outcome == OUTCOME_OK;
}

static int prepare_decision(flow_t *flow, const decision_request_t *request, fault_t *fault)
{
    row_t row = lock_reflex(flow);
    bytes_t why_void = row_bytes(row, "void");
    if (flow->state == FLOW_FAILED &&
        (row_number(row, "refused") || !flow->subject.version_id || !was_prepared(flow)))
        return fault_set(fault, -EEXIST,
                         "promotion %" PRId64 " was refused before any stage, so there is no "
                         "verdict to overrule; mend the cause, and promote it again",
                         flow->id);
    if (flow->state == FLOW_FAILED && why_void.data)
        return fault_set(fault, -EEXIST,
                         "promotion %" PRId64 " can no longer be overruled, because %.*s; promote "
                         "it again",
                         flow->id, BYTES_FORMAT(why_void));
    if (why_void.data)
        return 0;
    if (request->approves &&
        access_to_approve(request->role, row_number(row, "admin_only"),
                          class_parse(row_bytes(row, "classification")), request->class, fault) < 0)
        return fault_code(fault);
    if (request->class)
        db_send(flow->db, promotion_give_class, value_number(flow->id),
                value_string(class_name(request->class)));
    return 1;
}

static int explain_no_decision(const flow_t *flow, fault_t *fault)
{
    /* It may have become void a moment ago. The caller goes on to read why it failed. */
    if (flow->state == FLOW_FAILED && flow->decision.kind == DECISION_NONE)
        return 0;
    const char *why = flow->state == FLOW_PASSED ? "it is promoted" : "it is running";
    if (flow->state == FLOW_NOT_JUDGED)
        why = "it could not be judged; `reflex promote` asks again";
    if (flow->state == FLOW_FAILED)
        why = db_format(flow->db, "it was %s already, and has failed; `reflex promote` asks again",
                        flow->decision.kind == DECISION_DENIED ? "denied" : "approved");
    return fault_set(fault, -EEXIST, "promotion %" PRId64 " waits for nobody: %s", flow->id, why);
}

/* A lost job has had all its attempts, and may be what kills its workers. So it gets one retry. */
const flow_type_t promotion_flow = {
    "promotion", step, 1, &promotion_checklist, prepare_decision, explain_no_decision};
