/* Takes patches to their verdicts: asks the judge, and queues what it orders. */
#include "store/patch.h"
#include "base/labels.h"
#include "base/tree.h"
#include "scheduler/flows/flow.h"
#include "store/chunk.h"
#include "store/repository.h"

typedef struct {
    db_t *db;
    row_t patch; /* of patch_lock.sql */
    case_t known;
} step_t;

static json_t *read_report(db_t *db, row_t job)
{
    fault_t unused; /* the judge says that it cannot be read */
    chunk_store_t store = chunk_store(db);
    CLEANUP(buffer_free) buffer_t text = {0};
    if (payload_read(&store, row_bytes(job, "output"), &text, &unused) < 0)
        return NULL;
    return db_json(db, buffer_bytes(&text));
}

/* False if one is unfinished: another scheduler has been here before we had the lock. */
static bool load_jobs(step_t *self)
{
    row_t first = db_query(self->db, patch_job_list, row_value(self->patch, "id"));
    ROWS_EACH (row, first)
        if (!row_bytes(row, "outcome").data)
            return false;
    case_job_t *jobs = db_alloc(self->db, rows_count(first), sizeof(*jobs));
    ROWS_EACH (row, first) {
        purpose_t purpose = purpose_parse(row_bytes(row, "purpose"));
        if (purpose == PURPOSE_COUNT)
            return false; /* a later release's scheduler has it in hand */
        json_t *report = read_report(self->db, row);
        jobs[row.index] = (case_job_t){
            .id = row_number(row, "id"),
            .purpose = purpose,
            .round = row_number(row, "round"),
            .cached = row_number(row, "cached"),
            .outcome = outcome_parse(row_bytes(row, "outcome")),
            .error_message = row_bytes(row, "error_message"),
            .warnings = row_bytes(row, "warnings"),
            .runtime = row_bytes(row, "runtime"),
            .report = report,
            .tests = db_json_keep(self->db, case_take_tests(report, purpose)),
        };
    }
    self->known.jobs = jobs;
    self->known.job_count = rows_count(first);
    return true;
}

static int give_bytecode(void *manifest, const char *path, bytes_t payload, fault_t *fault)
{
    (void)fault;
    if (string_is(path, "bytecode"))
        tree_add(manifest, bytes_of(GIVEN_FOLDER "bytecode"), payload);
    return 0;
}

/* The patch; and what the base's suite compiled, if that has finished. */
static void list_files(const step_t *self, const case_order_t *order, buffer_t *manifest)
{
    const purpose_traits_t *traits = &purposes[order->purpose];
    if (traits->is_patched)
        tree_add(manifest, bytes_of(GIVEN_FOLDER "patch"), row_bytes(self->patch, "diff"));
    if (traits->kind != KIND_COMMAND || order->purpose == PURPOSE_BASE)
        return;
    row_t base = db_query(self->db, patch_kept_files, row_value(self->patch, "id"),
                          value_string(purposes[PURPOSE_BASE].name));
    bytes_t kept;
    fault_t unused; /* without it the job is only slower */
    if (chunk_read(self->db, row_bytes(base, "files"), &kept, &unused) == 0)
        tree_each(kept, give_bytecode, manifest, &unused);
}

static int64_t limit(const step_t *self, const char *key)
{
    return json_integer_value(json_object_get(self->known.terms, key));
}

/* Returns whether an earlier job stands in for it. */
static bool queue(const step_t *self, const case_order_t *order)
{
    const purpose_traits_t *traits = &purposes[order->purpose];
    CLEANUP(buffer_free) buffer_t manifest = {0};
    list_files(self, order, &manifest);
    fault_t unused; /* they were checked when they were set */
    CLEANUP(buffer_free) buffer_t labels = {0};
    labels_add_list(&labels, json_object_get(self->known.terms, "labels"), &unused);
    repository_job_t job = {
        .token_id = row_number(self->patch, "token_id"),
        .kind = traits->kind,
        .tarball = row_bytes(self->patch, "tarball"),
        .requires = bytes_of(
            json_string_value(case_reported(&self->known, PURPOSE_SURVEY_BASE, "requires"))),
        .inputs = order->inputs,
        .files = buffer_bytes(&manifest),
        .allowance = {limit(self, "timeout_s") * 1000, limit(self, "memory_mb")},
        .processes_max = limit(self, "processes_max"),
        .labels = buffer_bytes(&labels),
    };
    bool cached = false;
    int64_t id = traits->is_shared
                     ? repository_share(self->db, &job, order->is_stale ? 0 : order->round,
                                        order->is_stale, &cached)
                     : repository_enqueue(self->db, &job);
    db_query(self->db, patch_job_add, row_value(self->patch, "id"), value_string(traits->name),
             value_number(order->round), value_number(id), value_number(cached));
    return cached;
}

static int step(db_t *db, int64_t id, const fault_t *trouble, fault_t *fault)
{
    (void)fault;
    row_t patch = db_query(db, patch_lock, value_number(id));
    step_t self = {db,
                   patch,
                   {db_json(db, row_bytes(patch, "terms")), row_real(patch, "roi_before"),
                    row_real(patch, "roi_after")}};
    if (!row_exists(patch) || row_bytes(patch, "verdict").data || (!trouble && !load_jobs(&self)))
        return 0;

    CLEANUP(judgment_free) judgment_t judgment = {0};
    if (trouble)
        judge_give_up(&self.known, trouble->message, &judgment);
    else
        judge_patch(&self.known, &judgment);
    if (judgment.verdict)
        patch_conclude(db, patch, &judgment);
    size_t cached = 0;
    for (size_t i = 0; i < judgment.order_count; i++)
        cached += queue(&self, &judgment.orders[i]);
    if (cached > 0 && cached == judgment.order_count) /* so no job's end will wake us */
        db_news(db)->flows++;
    return 0;
}

static row_t due(db_t *db, bool sweep)
{
    (void)sweep;
    return db_query(db, patch_due);
}

const flow_t flow_patch = {"patch", due, step};
