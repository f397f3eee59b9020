#include "store/inspection.h"

#include "base/source_files.h"
#include "base/tree.h"
#include "store/chunk.h"
#include "store/ending.h"

/* Few enough that a folder is spread over several slots, and that the findings fit in an output. */
#define SOURCES_A_JOB 32
#define SOURCE_BYTES_A_JOB MIB
/* Sources are read again a few jobs at a time, so that other work is not held up. */
#define REREAD_SOURCES_MAX ((int64_t)4 * SOURCES_A_JOB)
#define REREAD_AGAIN_S 600
/* Each of a source's files counts for this much more, since a cell holds only so many. */
#define FILE_WEIGHT_BYTES (4 * KIB)

/* Sources that are being grouped into jobs. */
typedef struct {
    db_t *db;
    inspections_t done;
    /* These describe the job that is being filled. */
    array_t *source_ids; /* It is NULL while that job is empty. */
    int64_t bytes;
    buffer_t manifest;
} grouping_t;

static grouping_t grouping_for(db_t *db, row_t sources)
{
    return (grouping_t){db, {db_alloc(db, rows_count(sources), sizeof(inspection_t))}};
}

static void close_job(grouping_t *self)
{
    if (!self->source_ids)
        return;
    job_spec_t job = {KIND_INSPECT,
                      {.files = arena_keep_buffer(db_arena(self->db), &self->manifest)},
                      .audience = {AUDIENCE_OPERATORS}};
    self->done.items[self->done.count++] = (inspection_t){job, self->source_ids};
    *self = (grouping_t){self->db, self->done};
}

typedef struct {
    grouping_t *grouping;
    int64_t source_id;
} files_of_t;

/* The job needs only the names of data files, so those are left empty. */
static int add_source_file(void *context, const char *path, bytes_t payload, fault_t *fault)
{
    (void)fault;
    const files_of_t *of = context;
    grouping_t *self = of->grouping;
    bytes_t kept = source_file_is_module(path) ? payload : bytes_of("");
    tree_add(&self->manifest,
             bytes_of(db_format(self->db, "%" PRId64 ".files/%s", of->source_id, path)), kept);
    self->bytes += payload_size(kept) + FILE_WEIGHT_BYTES;
    return 0;
}

static void add_source_files(grouping_t *self, row_t source)
{
    fault_t unused; /* The job refuses a source whose files do not come. */
    bytes_t manifest;
    if (chunk_read(self->db, row_bytes(source, "files"), &manifest, &unused) == 0)
        tree_each(manifest, add_source_file, &(files_of_t){self, row_number(source, "id")},
                  &unused);
}

/* In the cell, each source is a file that is named by its id, and its files are in ID.files/. */
static void add_source(grouping_t *self, row_t source)
{
    digits_t path = digits_of(row_number(source, "id"));
    tree_add(&self->manifest, bytes_of(path.text), row_bytes(source, "content"));
    add_source_files(self, source);
    if (!self->source_ids)
        self->source_ids = db_array(self->db, TYPE_BIGINT);
    array_add(self->source_ids, row_value(source, "id"));
    self->bytes += payload_size(row_bytes(source, "content"));
    if (self->source_ids->count == SOURCES_A_JOB || self->bytes >= SOURCE_BYTES_A_JOB)
        close_job(self);
}

inspections_t inspection_plan(db_t *db, const array_t *source_ids, bool is_asked_for)
{
    row_t sources =
        db_query(db, source_lock_uninspected, value_array(source_ids), value_number(is_asked_for));
    grouping_t grouping = grouping_for(db, sources);
    ROWS_EACH (source, sources)
        if (!row_number(source, "inspect_job_id"))
            add_source(&grouping, source);
    close_job(&grouping);
    return grouping.done;
}

void inspection_mark(db_t *db, const inspection_t *inspection, int64_t job_id)
{
    db_send(db, inspection_start, value_number(job_id), value_array(inspection->source_ids));
}

rereadings_t inspection_plan_rereadings(db_t *db)
{
    row_t sources = db_query(db, interface_missing, value_number(REREAD_SOURCES_MAX),
                             value_number(REREAD_AGAIN_S));
    grouping_t grouping = grouping_for(db, sources);
    ROWS_EACH (source, sources) {
        add_source(&grouping, source);
        /* One source may have broken the earlier job, so each is now tried alone. */
        if (row_number(source, "reread_job_id"))
            close_job(&grouping);
    }
    close_job(&grouping);
    return (rereadings_t){row_number(sources, "token_id"), grouping.done};
}

void inspection_mark_rereading(db_t *db, const inspection_t *inspection, int64_t job_id)
{
    db_send(db, interface_reread, value_number(job_id), value_array(inspection->source_ids));
}

/* The failure is not kept with the source, so its next submission is inspected afresh. */
static void give_up(db_t *db, row_t source, outcome_t outcome)
{
    const char *message =
        db_format(db, "the file could not be inspected: %.*s", ROW_FORMAT(source, "error_message"));
    row_t waiting = db_query(db, source_waiting_jobs, row_value(source, "id"));
    ending_record(db, row_value(waiting, "jobs"),
                  outcome == OUTCOME_LOST ? OUTCOME_LOST : OUTCOME_REFUSED,
                  bytes_of("InspectionFailed"), bytes_of(message));
}

inspection_result_t inspection_finish(db_t *db, int64_t job_id, outcome_t outcome)
{
    db_send(db, interface_store, value_number(job_id));
    row_t sources = db_query(db, inspection_finish, value_number(job_id));
    /* A job that has only read sources again may have given verified versions their schemas. */
    db_news(db)->catalog += !row_exists(sources);
    array_t *inspected = db_array(db, TYPE_BIGINT);
    grouping_t retries = grouping_for(db, sources);
    ROWS_EACH (source, sources) {
        if (row_number(source, "inspected")) {
            array_add(inspected, row_value(source, "id"));
        } else if (rows_count(sources) == 1) {
            give_up(db, source, outcome);
        } else {
            /* One of the sources broke the job. Each of the others will pass when it is alone. */
            add_source(&retries, source);
            close_job(&retries);
        }
    }
    return (inspection_result_t){row_number(sources, "token_id"), inspected, retries.done};
}
