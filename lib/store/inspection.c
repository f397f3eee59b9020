#include "store/inspection.h"

#include <stdio.h>

#include "base/tree.h"
#include "rules/allowance.h"
#include "store/admission.h"
#include "store/chunk.h"
#include "store/record.h"

/* Few enough that a folder is spread over several slots, and that the findings fit in an output. */
#define SOURCES_A_JOB 32
#define SOURCE_BYTES_A_JOB MIB

typedef struct {
    db_t *db;
    int64_t token_id;
    array_t *source_ids; /* NULL while empty */
    int64_t bytes;
    buffer_t tree;
} batch_t;

static void batch_start_job(batch_t *self)
{
    if (!self->source_ids)
        return;
    db_send(self->db, inspection_start, value_number(self->token_id), value_array(self->source_ids),
            value_binary(chunk_keep(self->db, buffer_bytes(&self->tree))),
            value_number(ALLOWANCE_TO_READ.timeout_ms), value_number(ALLOWANCE_TO_READ.memory_mb),
            value_number(db_settings(self->db)->attempts));
    db_news(self->db)->queued++;
    buffer_free(&self->tree);
    *self = (batch_t){self->db, self->token_id};
}

/* In the cell each source is a file named by its id. */
static void batch_add(batch_t *self, row_t source)
{
    char path[24];
    snprintf(path, sizeof(path), "%" PRId64, row_number(source, "id"));
    tree_add(&self->tree, bytes_of(path), row_bytes(source, "content"));
    if (!self->source_ids)
        self->source_ids = db_array(self->db, TYPE_BIGINT);
    array_add(self->source_ids, row_value(source, "id"));
    self->bytes += payload_size(row_bytes(source, "content"));
    if (self->source_ids->count == SOURCES_A_JOB || self->bytes >= SOURCE_BYTES_A_JOB)
        batch_start_job(self);
}

void inspection_request(db_t *db, int64_t token_id, const array_t *source_ids)
{
    batch_t batch = {db, token_id};
    ROWS_EACH (source, db_query(db, source_lock_uninspected, value_array(source_ids)))
        if (!row_number(source, "inspect_job_id"))
            batch_add(&batch, source);
    batch_start_job(&batch);
}

/* The failure is not kept with the source: the next submission of it is inspected afresh. */
static void give_up(db_t *db, row_t source, outcome_t outcome)
{
    CLEANUP(memory_free)
    char *message = string_format("the file could not be inspected: %.*s",
                                  BYTES_FORMAT(row_bytes(source, "error_message")));
    row_t waiting = db_query(db, source_waiting_jobs, row_value(source, "id"));
    record_end(db, row_value(waiting, "jobs"),
               outcome == OUTCOME_LOST ? OUTCOME_LOST : OUTCOME_REFUSED,
               bytes_of("InspectionFailed"), bytes_of(message));
}

void inspection_finish(db_t *db, int64_t job_id, outcome_t outcome)
{
    row_t sources = db_query(db, inspection_finish, value_number(job_id));
    array_t *inspected = db_array(db, TYPE_BIGINT);
    ROWS_EACH (source, sources) {
        if (row_number(source, "inspected")) {
            array_add(inspected, row_value(source, "id"));
        } else if (rows_count(sources) == 1) {
            give_up(db, source, outcome);
        } else {
            /* One of them broke the job. Alone, the others will pass. */
            batch_t batch = {db, row_number(source, "token_id")};
            batch_add(&batch, source);
            batch_start_job(&batch);
        }
    }
    admission_decide(db, inspected);
}
