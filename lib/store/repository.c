#include "store/repository.h"

#include <sodium.h>

#include "base/tarball.h"
#include "store/chunk.h"

int repository_check(db_t *db, bytes_t tarball, fault_t *fault)
{
    bytes_t hashes;
    if (chunk_read(db, tarball, &hashes, fault) < 0)
        return fault_code(fault);
    row_t measured = db_query(db, tarball_measure, value_binary(hashes));
    if (hashes.size == 0 || row_number(measured, "missing") > 0)
        return fault_set(fault, -ENOENT, "chunks of the tree are missing; send them with blob.put");
    return tarball_check_size(row_number(measured, "bytes"), db_settings(db)->repo_mb, fault);
}

int64_t repository_enqueue(db_t *db, const repository_job_t *job)
{
    news_add_queued(db_news(db), 1, job->labels.data);
    row_t added = db_query(
        db, repository_job_add, value_number(job->token_id), value_string(kinds[job->kind].name),
        value_binary(job->tarball), value_text(job->requires),
        value_binary(chunk_keep(db, db_json_text(db, job->inputs))),
        value_binary(chunk_keep(db, job->files)), value_number(job->processes_max),
        value_number(job->allowance.timeout_ms), value_number(job->allowance.memory_mb),
        value_number(db_settings(db)->attempts), value_text(job->labels),
        value_binary(job->variables));
    return row_number(added, "job_id");
}

/* Not of its files, which only make it quicker; nor of its time limit, which it kept. */
static value_t key_of(db_t *db, const repository_job_t *job, int64_t round)
{
    CLEANUP(buffer_free) buffer_t text = {0};
    buffer_format(&text, "%s %" PRId64 " %" PRId64 " %" PRId64 " %.*s %zu %.*s",
                  kinds[job->kind].name, round, job->allowance.memory_mb, job->processes_max,
                  BYTES_FORMAT(db_json_text(db, job->inputs)), job->requires.size,
                  BYTES_FORMAT(job->requires));
    buffer_format(&text, " %zu %.*s", job->labels.size, BYTES_FORMAT(job->labels));
    buffer_add(&text, job->tarball);
    char *key = db_alloc(db, crypto_hash_sha256_BYTES, 1);
    crypto_hash_sha256((unsigned char *)key, (const unsigned char *)text.data, text.size);
    return value_binary(((bytes_t){key, crypto_hash_sha256_BYTES}));
}

int64_t repository_share(db_t *db, const repository_job_t *job, int64_t round, bool is_stale,
                         bool *ret_cached)
{
    value_t key = key_of(db, job, round);
    int64_t id = is_stale ? 0 : row_number(db_query(db, shared_job_find, key), "job_id");
    *ret_cached = id != 0;
    if (!id) {
        id = repository_enqueue(db, job);
        db_query(db, shared_job_put, key, value_number(id));
    }
    return id;
}
