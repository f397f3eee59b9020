#include "scheduler/landing/candidate.h"

#include "flows/engine.h"
#include "flows/landing.h"
#include "rules/flow/task.h"
#include "rules/landing/message.h"
#include "rules/landing/reason.h"
#include "rules/repository/export.h"

#define PATHS_MAX 100

static const person_t committer = {"Reflex Fleet", "reflex@" COMMIT_EMAIL_DOMAIN};

/* What a landing's candidate is made from. */
typedef struct {
    int64_t patch_id;
    bool is_revert;
    buffer_t base; /* The commit that the patch was judged on, or that a revert undoes. */
    buffer_t files;
    commit_words_t words;
    int64_t now_s, made_at_s;
} source_t;

static void source_free(source_t *self)
{
    buffer_free(&self->base);
    buffer_free(&self->files);
    commit_words_free(&self->words);
}

static int source_load(source_t *self, const claim_t *claim, int64_t id, fault_t *fault)
{
    db_t *db = claim_read(claim);
    row_t row = db_query(db, lander_source, value_number(id));
    bool is_open = row_exists(row);
    self->patch_id = row_number(row, "patch_id");
    self->is_revert = row_number(row, "is_revert");
    self->now_s = row_number(row, "now_s");
    self->made_at_s = row_number(row, "made_at_s");
    buffer_format(&self->base, "%.*s", ROW_FORMAT(row, "base"));
    buffer_set(&self->files, row_bytes(row, "files"));
    self->words = commit_words_of(&(commit_facts_t){
        .patch_id = self->patch_id,
        .judged_id = row_number(row, "judged_id"),
        .bot = row_bytes(row, "bot"),
        .text = row_bytes(row, "message"),
        .scrutiny = row_bytes(row, "scrutiny"),
        .judged_tree = row_bytes(row, "judged_tree"),
        .approved_by = row_bytes(row, "approved_by"),
        .overruled_by = row_bytes(row, "overruled_by"),
        .requested_by = row_bytes(row, "requested_by"),
        .reverted_commit = self->is_revert ? buffer_bytes(&self->base) : BYTES_NONE,
        .revert_reason = row_bytes(row, "revert_reason"),
    });
    if (claim_finish(claim, db, fault) < 0)
        return fault_code(fault);
    return is_open ? 0 : fault_set(fault, -EAGAIN, "the landing has just ended");
}

/* These are the columns of `landing` that describe a candidate. */
typedef struct {
    queue_stage_t stage;
    const char *parent;
    int64_t time_s;
    object_id_t commit;
    buffer_t parent_tarball, tarball, diff;
    json_t *failure;
} candidate_t;

static void candidate_free(candidate_t *self)
{
    buffer_free(&self->parent_tarball);
    buffer_free(&self->tarball);
    buffer_free(&self->diff);
    json_decref(self->failure);
}

static void set_failing(candidate_t *self, const char *cause, const char *summary, bytes_t paths)
{
    json_t *list = json_array();
    for (bytes_t path; json_array_size(list) < PATHS_MAX && bytes_split(&paths, '\0', &path);)
        json_array_append_new(list, json_stringn(path.data, path.size));
    self->stage = QUEUE_FAILING;
    self->commit = (object_id_t){0};
    self->failure = json_pack("{s:s, s:o, s:[], s:o}", "cause", cause, "summary",
                              evidence_text(bytes_of(summary), SIZE_MAX), "tests", "paths", list);
}

/* The branch is asked and not the mirror, which may still have a commit that the remote dropped. */
static int check_base(const branch_t *branch, const source_t *source, fault_t *fault)
{
    const char *base = source->base.data;
    if (string_is(base, branch->tip.text))
        return 0;
    int r = mirror_is_ancestor(branch->mirror, base, branch->tip.text, fault);
    if (r != 0)
        return r;
    if (source->is_revert)
        return fault_set(fault, -EBADMSG,
                         "the branch no longer has the commit %.12s, so there is nothing to revert",
                         base);
    return fault_set(fault, -EBADMSG,
                     "the branch no longer has the commit %.12s, which the patch was judged on; "
                     "send the patch again, so that it is judged on the tip",
                     base);
}

static int make_change(const branch_t *branch, const source_t *source, object_id_t *ret_change,
                       fault_t *fault)
{
    if (source->is_revert)
        return mirror_make_revert(branch->mirror, source->base.data, ret_change, fault);
    CLEANUP(buffer_free) buffer_t exported = {0};
    chunk_store_t store = claim_chunk_store(branch->claim);
    if (export_load(&store, buffer_bytes(&source->files), &exported, fault) < 0)
        return fault_code(fault);
    return mirror_make_change(branch->mirror, source->base.data, buffer_bytes(&exported),
                              ret_change, fault);
}

/* Sets the candidate's commit, or else its failure. */
static int merge(const branch_t *branch, const source_t *source, made_t *made, candidate_t *self,
                 fault_t *fault)
{
    CLEANUP(pick_free) pick_t pick = {0};
    if (check_base(branch, source, fault) < 0 ||
        (!made->change.text[0] && make_change(branch, source, &made->change, fault) < 0) ||
        mirror_pick(branch->mirror, made->change.text, self->parent, &pick, fault) < 0)
        return fault_code(fault);
    if (pick.outcome == PICK_CONFLICTS || pick.outcome == PICK_AMBIGUOUS) {
        set_failing(self, pick.outcome == PICK_CONFLICTS ? CAUSE_CONFLICT : CAUSE_AMBIGUOUS,
                    "it conflicts", buffer_bytes(&pick.paths));
        return 0;
    }
    if (pick.outcome == PICK_EMPTY) {
        set_failing(self, CAUSE_PRESENT, "the branch already has this change", BYTES_NONE);
        return 0;
    }
    commit_spec_t spec = {
        .tree = pick.tree.text,
        .parent = self->parent,
        .author = {source->words.author.data, source->words.email.data},
        .committer = committer,
        .time_s = self->time_s,
        .message = buffer_bytes(&source->words.message),
    };
    if (mirror_commit(branch->mirror, &spec, &self->commit, fault) < 0)
        return fault_code(fault);
    made->candidate = self->commit;
    return 0;
}

/* Returns 1 if the fault is the patch's own, and has become the candidate's failure. */
static int blame_patch(candidate_t *self, const fault_t *fault)
{
    if (fault->code != -EBADMSG && fault->code != -EFBIG && fault->code != -ENODATA)
        return fault_code(fault);
    set_failing(self, CAUSE_UNFIT, fault->message, BYTES_NONE);
    return 1;
}

/* Stores what the candidate's jobs need. A parent that cannot be packed is no fault of the patch.
 */
static int pack(const branch_t *branch, candidate_t *self, fault_t *fault)
{
    if (branch_tarball(branch, self->parent, &self->parent_tarball, fault) < 0)
        return fault_code(fault);
    CLEANUP(buffer_free) buffer_t diff = {0};
    chunk_store_t store = claim_chunk_store(branch->claim);
    if (mirror_diff(branch->mirror, self->parent, self->commit.text, &diff, fault) < 0 ||
        payload_make(&store, buffer_bytes(&diff), &self->diff, fault) < 0 ||
        mirror_pack(branch->mirror, self->commit.text, buffer_bytes(&self->parent_tarball), &store,
                    &self->tarball, fault) < 0)
        return blame_patch(self, fault);
    return 0;
}

/* Locks the landing and stops the judging of its candidate. Returns false if it has ended. */
static bool start_over(db_t *db, int64_t id)
{
    flow_t flow;
    if (!engine_lock(db, id, &flow) || flow.state != FLOW_RUNNING)
        return false;
    landing_start_over(db, id);
    return true;
}

static int store(const claim_t *claim, int64_t id, const candidate_t *self, const probe_t *probe,
                 fault_t *fault)
{
    db_t *db = claim_begin(claim);
    if (start_over(db, id)) {
        db_send(db, lander_set_candidate, value_number(id),
                value_string(line_stage_name(self->stage)), value_string(self->parent),
                value_binary(buffer_bytes(&self->parent_tarball)),
                value_string(self->commit.text[0] ? self->commit.text : NULL),
                value_binary(buffer_bytes(&self->tarball)), value_binary(buffer_bytes(&self->diff)),
                value_id(self->time_s), value_text(db_json_text(db, self->failure)),
                value_string(probe ? probe->good : NULL), value_string(probe ? probe->bad : NULL));
        db_news(db)->flows += self->stage == QUEUE_TESTING;
    }
    return claim_commit(claim, db, 0, fault);
}

int candidate_make(const branch_t *branch, const line_t *line, const queue_entry_t *entry,
                   const char *parent, const probe_t *probe, fault_t *fault)
{
    CLEANUP(source_free) source_t source = {0};
    if (source_load(&source, branch->claim, entry->id, fault) < 0)
        return fault_code(fault);
    CLEANUP(candidate_free)
    candidate_t self = {probe && !probe->needs_tests ? QUEUE_PASSED : QUEUE_TESTING, parent,
                        source.now_s};
    if ((merge(branch, &source, line_made(line, entry), &self, fault) < 0 &&
         blame_patch(&self, fault) < 0) ||
        (self.stage == QUEUE_TESTING && pack(branch, &self, fault) < 0))
        return fault_wrap(fault, "cannot make the commit of patch %" PRId64, source.patch_id);
    return store(branch->claim, entry->id, &self, probe, fault);
}

int candidate_restore(const branch_t *branch, const line_t *line, const queue_entry_t *entry,
                      fault_t *fault)
{
    CLEANUP(source_free) source_t source = {0};
    if (source_load(&source, branch->claim, entry->id, fault) < 0)
        return fault_code(fault);
    CLEANUP(candidate_free) candidate_t self = {entry->stage, entry->parent, source.made_at_s};
    if (merge(branch, &source, line_made(line, entry), &self, fault) < 0 &&
        blame_patch(&self, fault) < 0)
        return fault_wrap(fault, "cannot make the commit of patch %" PRId64, source.patch_id);
    return string_is(self.commit.text, entry->candidate) ? 0
                                                         : candidate_discard(branch, entry, fault);
}

int candidate_discard(const branch_t *branch, const queue_entry_t *entry, fault_t *fault)
{
    return store(branch->claim, entry->id, &(candidate_t){QUEUE_READY}, NULL, fault);
}

/* The pause is counted in leases, since that is how long the fleet takes to notice a lost worker.
 */
int candidate_retry(const branch_t *branch, const queue_entry_t *entry, fault_t *fault)
{
    db_t *db = claim_begin(branch->claim);
    if (start_over(db, entry->id))
        db_send(db, lander_retry, value_number(entry->id),
                value_number((entry->setbacks + 1) * branch->claim->settings->lease_ms));
    return claim_commit(branch->claim, db, 0, fault);
}
