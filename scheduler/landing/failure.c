#include "scheduler/landing/failure.h"

#include "base/log.h"
#include "flows/engine.h"
#include "flows/landing_end.h"
#include "rules/landing/reason.h"
#include "scheduler/landing/candidate.h"

/* A search by tests among more commits than this would take over ten runs of the suite. */
#define TESTED_COMMITS_MAX 1024

/* `clash` is the commit that the landing clashes with, or NULL if none is known. */
static void end_locked(flow_t *flow, flow_state_t state, const char *clash)
{
    db_t *db = flow->db;
    row_t row = db_query(db, lander_failure, value_number(flow->id), value_string(clash));
    reason_facts_t facts = {
        .patch_id = row_number(row, "patch_id"),
        .is_revert = row_number(row, "is_revert"),
        .failure = db_json(db, row_bytes(row, "failure")),
        .clash_commit = clash,
        .clash_patch_id = row_number(row, "clash_patch_id"),
        .is_clash_a_revert = row_number(row, "is_clash_a_revert"),
    };
    buffer_t reason = state == FLOW_FAILED ? reason_for_failure(&facts) : reason_for_doubt(&facts);
    landing_end(flow, (landing_outcome_t){state, .reason = arena_keep_buffer(db_arena(db), &reason),
                                          .clash_commit = bytes_of(clash),
                                          .clash_patch_id = facts.clash_patch_id});
}

static int end(const claim_t *claim, int64_t id, flow_state_t state, const char *clash,
               fault_t *fault)
{
    db_t *db = claim_begin(claim);
    flow_t flow;
    if (engine_lock(db, id, &flow))
        end_locked(&flow, state, clash);
    return claim_commit(claim, db, 0, fault);
}

int failure_give_up(const branch_t *branch, const queue_entry_t *entry, fault_t *fault)
{
    return end(branch->claim, entry->id, FLOW_NOT_JUDGED, NULL, fault);
}

int failure_begin(const branch_t *branch, const queue_entry_t *entry, fault_t *fault)
{
    db_t *db = claim_begin(branch->claim);
    flow_t flow;
    if (engine_lock(db, entry->id, &flow) && flow.state == FLOW_RUNNING) {
        row_t row = db_query(db, lander_begin_bisection, value_number(entry->id));
        if (bytes_is(row_bytes(row, "cause"), CAUSE_UNFIT))
            end_locked(&flow, FLOW_FAILED, NULL);
    }
    return claim_commit(branch->claim, db, 0, fault);
}

/* Makes the next probe. Returns 0 if the search is over instead, and then sets `*ret_clash` if it
 * has found the commit. */
static int probe_next(const branch_t *branch, const line_t *line, const queue_entry_t *entry,
                      const probe_t *probe, const char **ret_clash, fault_t *fault)
{
    CLEANUP(memory_free) object_id_t *commits = NULL;
    size_t count;
    if (mirror_list_commits(branch->mirror, probe->good, probe->bad, &commits, &count, fault) < 0)
        return fault_code(fault);
    if (count == 1)
        *ret_clash = probe->bad;
    if (count <= 1 || (probe->needs_tests && count > TESTED_COMMITS_MAX))
        return 0;
    if (candidate_make(branch, line, entry, commits[(count - 1) / 2].text, probe, fault) < 0)
        return fault_code(fault);
    return 1;
}

int failure_bisect(const branch_t *branch, const line_t *line, const queue_entry_t *entry,
                   fault_t *fault)
{
    CLEANUP(buffer_free) buffer_t good = {0}, bad = {0};
    db_t *db = claim_read(branch->claim);
    row_t row = db_query(db, lander_bisection, value_number(entry->id));
    buffer_set(&good, row_bytes(row, "good"));
    buffer_set(&bad, row_bytes(row, "bad"));
    bool has_clashed = entry->stage == QUEUE_FAILING && !row_number(row, "is_other_clash");
    probe_t probe = {has_clashed ? good.data : entry->parent,
                     has_clashed ? entry->parent : bad.data,
                     .needs_tests = !row_bytes(row, "cause").data};
    bool has_answer =
        entry->stage != QUEUE_UNJUDGED && !bytes_is(row_bytes(row, "probe_cause"), CAUSE_UNFIT);
    if (claim_finish(branch->claim, db, fault) < 0)
        return fault_code(fault);

    /* The failure stands whatever becomes of the search, so a search that cannot go on only leaves
     * the clash unnamed. */
    const char *clash = NULL;
    int r = has_answer ? probe_next(branch, line, entry, &probe, &clash, fault) : 0;
    if (r > 0 || r == -EAGAIN || r == -ECANCELED)
        return r;
    if (r < 0)
        log_about((subject_t){entry->id}, "warning", "bisection_failed", "%s", fault->message);
    return end(branch->claim, entry->id, FLOW_FAILED, clash, fault);
}
