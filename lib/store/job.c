#include "store/job.h"

#include <sodium.h>

#include "store/admission.h"
#include "store/chunk.h"
#include "store/ending.h"
#include "store/inspection.h"

value_t job_audience(audience_t audience)
{
    if (audience.kind == AUDIENCE_OWNER)
        return VALUE_NULL;
    return audience.kind == AUDIENCE_BOT ? value_text(audience.bot) : value_string("");
}

job_spec_t job_spec_of_row(row_t job)
{
    bytes_t bot = row_bytes(job, "audience");
    return (job_spec_t){
        .kind = kind_parse(row_bytes(job, "kind")),
        .mounts = {row_number(job, "reflex_id"), row_number(job, "source_id"),
                   row_bytes(job, "tarball"), row_bytes(job, "files"),
                   row_bytes(job, "environment"), row_bytes(job, "environment_files")},
        .wants = {row_bytes(job, "requires"), .setup = row_bytes(job, "setup"),
                  row_bytes(job, "hosts")},
        .limits = {row_number(job, "timeout_ms"), row_number(job, "memory_mb"),
                   row_number(job, "processes_max")},
        .inputs = row_bytes(job, "inputs"),
        .audience = {!bot.data      ? AUDIENCE_OWNER
                     : bot.size > 0 ? AUDIENCE_BOT
                                    : AUDIENCE_OPERATORS,
                     bot},
    };
}

static void hash_piece(crypto_hash_sha256_state *state, bytes_t piece)
{
    digits_t size = digits_of((int64_t)piece.size);
    crypto_hash_sha256_update(state, (const unsigned char *)size.text, strlen(size.text) + 1);
    if (piece.size > 0)
        crypto_hash_sha256_update(state, (const unsigned char *)piece.data, piece.size);
}

/* Only jobs in a repository are cached. The key leaves out their other files, which are bytecode
 * and change only speed, and their time limit, since a job that finished was within it. */
static bytes_t cache_key(db_t *db, job_owner_t owner, const job_spec_t *spec)
{
    assert(kinds[spec->kind].in_repository && !spec->wants.variables.data);
    const char *figures =
        db_format(db, "%s %" PRId64 " %" PRId64 " %" PRId64, kinds[spec->kind].name,
                  spec->cache_variant, spec->limits.memory_mb, spec->limits.processes_max);
    const bytes_t pieces[] = {bytes_of(figures),    spec->mounts.tarball, spec->inputs,
                              spec->wants.packages, spec->wants.setup,    spec->wants.hosts,
                              owner.labels};
    crypto_hash_sha256_state state;
    crypto_hash_sha256_init(&state);
    for (size_t i = 0; i < ARRAY_LEN(pieces); i++)
        hash_piece(&state, pieces[i]);
    char *key = db_alloc(db, crypto_hash_sha256_BYTES, 1);
    crypto_hash_sha256_final(&state, (unsigned char *)key);
    return (bytes_t){key, crypto_hash_sha256_BYTES};
}

static int compare_keys(const void *one, const void *other)
{
    return memcmp(one, other, crypto_hash_sha256_BYTES);
}

/* Two flows may want the same jobs in opposite orders, so the locks go by the order of the keys. */
static void lock_cache(db_t *db, job_owner_t owner, const job_spec_t *specs, size_t count)
{
    char(*keys)[crypto_hash_sha256_BYTES] = db_alloc(db, count, sizeof(*keys));
    size_t key_count = 0;
    for (size_t i = 0; i < count; i++)
        if (specs[i].cache != CACHE_NEVER)
            memcpy(keys[key_count++], cache_key(db, owner, &specs[i]).data, sizeof(*keys));
    if (key_count > 1)
        qsort(keys, key_count, sizeof(*keys), compare_keys);
    for (size_t i = 0; i < key_count; i++)
        db_send(db, cached_job_lock, value_number(owner.token_id),
                value_binary(((bytes_t){keys[i], sizeof(*keys)})));
}

/* The token could read the earlier job, and has now asked for the same one on behalf of the spec's
 * audience. So that audience may read the earlier job too. */
static queued_job_t find_cached(db_t *db, job_owner_t owner, const job_spec_t *spec)
{
    if (spec->cache != CACHE_USE)
        return (queued_job_t){0};
    value_t token = value_number(owner.token_id), key = value_binary(cache_key(db, owner, spec));
    int64_t id = row_number(db_query(db, cached_job_find, token, key), "job_id");
    if (id)
        db_send(db, job_widen_audience, value_number(id), job_audience(spec->audience));
    return (queued_job_t){id, id != 0};
}

bytes_t job_cached_files(db_t *db, job_owner_t owner, const job_spec_t *spec)
{
    value_t token = value_number(owner.token_id), key = value_binary(cache_key(db, owner, spec));
    return row_bytes(db_query(db, cached_job_find, token, key), "files");
}

static void add_row(db_t *db, table_t *table, const job_spec_t *spec, job_limits_t granted)
{
    const mounts_t *mounts = &spec->mounts;
    table_add(table, value_string(kinds[spec->kind].name), value_id(mounts->reflex_id),
              value_id(mounts->source_id), value_binary(mounts->tarball),
              value_binary(chunk_keep_json(db, mounts->files)), value_text(mounts->environment),
              value_binary(mounts->environment_files), value_text(spec->wants.packages),
              value_binary(spec->wants.variables), value_binary(chunk_keep_json(db, spec->inputs)),
              job_audience(spec->audience), value_id(spec->limits.timeout_ms),
              value_id(spec->limits.memory_mb), value_id(granted.timeout_ms),
              value_id(granted.memory_mb), value_id(granted.processes_max),
              value_text(spec->wants.setup), value_text(spec->wants.hosts));
}

/* Stores the jobs that have no id yet, and gives each its id. */
static void insert(db_t *db, job_owner_t owner, const job_spec_t *specs, queued_job_t *jobs,
                   size_t count)
{
    static const Oid types[] = {TYPE_TEXT,   TYPE_BIGINT, TYPE_BIGINT, TYPE_BYTEA,  TYPE_BYTEA,
                                TYPE_TEXT,   TYPE_BYTEA,  TYPE_TEXT,   TYPE_BYTEA,  TYPE_BYTEA,
                                TYPE_TEXT,   TYPE_BIGINT, TYPE_BIGINT, TYPE_BIGINT, TYPE_BIGINT,
                                TYPE_BIGINT, TYPE_TEXT,   TYPE_TEXT};
    table_t table = db_table(db, types, ARRAY_LEN(types));
    fault_t **refusals = db_alloc(db, count, sizeof(fault_t *));
    for (size_t i = 0; i < count; i++) {
        if (jobs[i].is_cached)
            continue;
        fault_t why;
        job_limits_t granted = {0};
        if (admission_check_spec(db_settings(db), &specs[i], &granted, &why) < 0)
            refusals[i] = memcpy(db_alloc(db, 1, sizeof(why)), &why, sizeof(why));
        add_row(db, &table, &specs[i], granted);
    }
    value_t values[VALUES_MAX] = {value_number(owner.token_id), value_text(owner.labels),
                                  value_number(db_settings(db)->attempts)};
    size_t value_count = 3;
    for (size_t i = 0; i < table.width; i++)
        values[value_count++] = value_array(table.columns[i]);
    row_t added = db_run(db, SQL_job_add, values, value_count);
    for (size_t i = 0; i < count; i++) {
        if (jobs[i].is_cached)
            continue;
        jobs[i].id = row_number(added, "id");
        added.index++;
        if (refusals[i])
            ending_refuse_over_limit(db, jobs[i].id, refusals[i]);
    }
}

const queued_job_t *job_queue(db_t *db, job_owner_t owner, const job_spec_t *specs, size_t count)
{
    queued_job_t *jobs = db_alloc(db, count, sizeof(*jobs));
    lock_cache(db, owner, specs, count);
    for (size_t i = 0; i < count; i++)
        jobs[i] = find_cached(db, owner, &specs[i]);
    insert(db, owner, specs, jobs, count);

    array_t *sources = db_array(db, TYPE_BIGINT);
    for (size_t i = 0; i < count; i++) {
        if (jobs[i].is_cached)
            continue;
        if (specs[i].cache != CACHE_NEVER)
            db_send(db, cached_job_put, value_number(owner.token_id),
                    value_binary(cache_key(db, owner, &specs[i])), value_number(jobs[i].id));
        if (specs[i].mounts.source_id)
            array_add(sources, value_number(specs[i].mounts.source_id));
        else
            news_add_queued(db_news(db), 1, owner.labels.data);
    }
    if (sources->count > 0)
        job_admit(db, owner.token_id, sources, false);
    return jobs;
}

static void queue_inspections(db_t *db, int64_t token_id, inspections_t inspections)
{
    for (size_t i = 0; i < inspections.count; i++) {
        const inspection_t *it = &inspections.items[i];
        inspection_mark(db, it, job_queue(db, (job_owner_t){token_id}, &it->job, 1)->id);
    }
}

void job_admit(db_t *db, int64_t token_id, const array_t *source_ids, bool are_inspected)
{
    if (!are_inspected)
        queue_inspections(db, token_id, inspection_plan(db, source_ids, false));
    admission_decide(db, source_ids);
}

void job_reread_sources(db_t *db)
{
    rereadings_t plan = inspection_plan_rereadings(db);
    for (size_t i = 0; i < plan.jobs.count; i++) {
        const inspection_t *it = &plan.jobs.items[i];
        const queued_job_t *job = job_queue(db, (job_owner_t){plan.token_id}, &it->job, 1);
        inspection_mark_rereading(db, it, job->id);
    }
}

void job_inspect(db_t *db, int64_t token_id, int64_t source_id)
{
    array_t *source_ids = db_array(db, TYPE_BIGINT);
    array_add(source_ids, value_number(source_id));
    queue_inspections(db, token_id, inspection_plan(db, source_ids, true));
}

void job_follow_inspection(db_t *db, int64_t job_id, outcome_t outcome)
{
    inspection_result_t result = inspection_finish(db, job_id, outcome);
    queue_inspections(db, result.token_id, result.retries);
    admission_decide(db, result.inspected);
    news_add_job(db_news(db), job_id);
}
