#include "store/submission.h"

#include <sodium.h>

#include "base/source_files.h"
#include "rules/access.h"
#include "rules/allowance.h"
#include "store/catalog.h"
#include "store/chunk.h"
#include "store/ending.h"
#include "store/job.h"

#define LARGE_BATCH_RUNS 64

/* Finds a version that a submission names without sending its source. Two cases need no check of
 * who may read it: admission refuses a bot under another's name, and a verified run gets only what
 * was promoted. */
static int find_stored(db_t *db, const submission_t *submission, const program_t *program,
                       row_t *ret_version, fault_t *fault)
{
    if (program->source_files.data)
        return fault_set(fault, -EINVAL, "files go with a source; a stored version has its own");
    if (catalog_find(db, program->name, program->version, ret_version, fault) < 0)
        return fault_code(fault);
    if (submission->verified || row_number(*ret_version, "created_by") != submission->token_id)
        return 0;
    return catalog_check_readable(db, *ret_version, submission->role, submission->token_id, fault);
}

/* Helper modules are inspected and scanned with the source, so they count towards its limit. */
static int check_files(db_t *db, const program_t *program, const source_files_t *files,
                       fault_t *fault)
{
    const char *own_path = db_format(db, "%.*s.py", BYTES_FORMAT(program->name));
    if (source_files_find(files, own_path).data)
        return fault_set(fault, -EINVAL, "%s is the reflex itself; leave it out of its files",
                         own_path);
    int64_t code_bytes = payload_size(program->source);
    for (size_t i = 0; i < files->count; i++) {
        const source_file_t *file = &files->items[i];
        bool is_module = source_file_is_module(file->path);
        bytes_t rest = bytes_of(file->path), top;
        bytes_split(&rest, '/', &top);
        /* The suite would import a package of the reflex's name, and test that in its place. */
        if (bytes_is(top, own_path) || (is_module && bytes_equal(top, program->name)))
            return fault_set(fault, -EINVAL, "the folder of %s has the reflex's name; rename it",
                             file->path);
        code_bytes += is_module ? (int64_t)file->content.size : 0;
    }
    if (allowance_check_sizes(db_settings(db), code_bytes, 0, fault) < 0)
        return fault_wrap(fault, "%s with its helper modules", own_path);
    return 0;
}

/* Adds the tree and the digest of a source that has files. For any other source, it adds nulls. */
static int add_files(db_t *db, const program_t *program, array_t *trees, array_t *digests,
                     fault_t *fault)
{
    chunk_store_t store = chunk_store(db);
    CLEANUP(source_files_free) source_files_t files = {0};
    CLEANUP(buffer_free) buffer_t tree = {0};
    bytes_t source = {0};
    if (source_files_fetch(&files, &store, program->source_files, fault) < 0 ||
        (files.count > 0 && (check_files(db, program, &files, fault) < 0 ||
                             chunk_read(db, program->source, &source, fault) < 0 ||
                             source_files_store(&files, &store, &tree, fault) < 0)))
        return fault_code(fault);
    source_digest_t digest = source_files_digest(&files, source);
    array_add(trees, value_binary(buffer_bytes(&tree)));
    array_add(digests, files.count > 0 ? value_binary(source_digest_bytes(digest)) : VALUE_NULL);
    return 0;
}

/* Stores the names and sources, and returns the hash of each program's source. */
static int find_hashes(db_t *db, const submission_t *submission, array_t *names, array_t *hashes,
                       fault_t *fault)
{
    array_t *sources = db_array(db, TYPE_BYTEA), *trees = db_array(db, TYPE_BYTEA),
            *digests = db_array(db, TYPE_BYTEA);
    bool *kept = db_alloc(db, submission->program_count, sizeof(*kept));
    row_t *stored = db_alloc(db, submission->program_count, sizeof(*stored));
    for (size_t i = 0; i < submission->program_count; i++) {
        const program_t *program = &submission->programs[i];
        bytes_t source = program->source;
        if (!source.data && find_stored(db, submission, program, &stored[i], fault) < 0)
            return fault_code(fault);
        kept[i] = source.data &&
                  allowance_check_sizes(db_settings(db), payload_size(source), 0, fault) == 0;
        array_add(sources, kept[i] ? value_binary(source) : VALUE_NULL);
        if (add_files(db, kept[i] ? program : &(program_t){0}, trees, digests, fault) < 0)
            return fault_code(fault);
    }
    ROWS_EACH (row,
               db_query(db, program_put, value_number(submission->token_id), value_array(names),
                        value_array(sources), value_array(trees), value_array(digests))) {
        const program_t *program = &submission->programs[row.index];
        if (kept[row.index] && !row_bytes(row, "hash").data)
            return fault_set(fault, -ENOENT,
                             "chunks of the source of '%.*s' are missing; send them with blob.put",
                             BYTES_FORMAT(program->name));
        array_add(hashes, row_value(program->source.data ? row : stored[row.index], "hash"));
    }
    return 0;
}

static int recall_environment(db_t *db, int64_t token_id, program_t *program, fault_t *fault)
{
    if (!program->environment.data || program->environment_files.data)
        return 0;
    program->environment_files = row_bytes(
        db_query(db, environment_latest, value_text(program->environment), value_number(token_id)),
        "environment_files");
    if (program->environment_files.data)
        return 0;
    return fault_set(fault, -EINVAL,
                     "this token has sent no environment '%.*s'; send its files as env_files",
                     BYTES_FORMAT(program->environment));
}

/* Returns whether the fleet has every name and source. Notes who has sent each source, unless their
 * role lets them read it anyway. */
static bool resolve(db_t *db, submission_t *submission, const array_t *names, const array_t *hashes)
{
    bool has_all = true, notes_sender = !access_may_read(submission->role, false, false);
    value_t sender = notes_sender ? value_number(submission->token_id) : VALUE_NULL;
    array_t *newly_sent = db_array(db, TYPE_BIGINT);
    ROWS_EACH (row, db_query(db, program_resolve, value_array(names), value_array(hashes),
                             value_number(submission->verified), sender)) {
        program_t *program = &submission->programs[row.index];
        program->reflex_id = row_number(row, "reflex_id");
        program->created_by = row_number(row, "created_by");
        program->source_id = row_number(row, "source_id");
        program->is_inspected = row_number(row, "inspected");
        has_all &= program->reflex_id && program->source_id;
        if (notes_sender && program->source.data && program->source_id &&
            !row_number(row, "sent_it"))
            array_add(newly_sent, value_number(program->source_id));
    }
    if (newly_sent->count > 0)
        db_query(db, source_sender_add, sender, value_array(newly_sent));
    return has_all;
}

/* Most programs have come before, so their hashes are enough to find them. Returns false if a
 * source is not all in the request itself. */
static bool hash_inline_sources(const submission_t *submission, array_t *hashes)
{
    for (size_t i = 0; i < submission->program_count; i++) {
        bytes_t source = submission->programs[i].source;
        if (!source.data || payload_is_reference(source) ||
            submission->programs[i].source_files.data)
            return false;
        unsigned char hash[crypto_hash_sha256_BYTES];
        crypto_hash_sha256(hash, (const unsigned char *)source.data, source.size);
        array_add(hashes, value_binary(((bytes_t){(const char *)hash, sizeof(hash)})));
    }
    return true;
}

int submission_resolve(db_t *db, submission_t *submission, fault_t *fault)
{
    array_t *names = db_array(db, TYPE_TEXT), *hashes = db_array(db, TYPE_BYTEA);
    for (size_t i = 0; i < submission->program_count; i++) {
        if (recall_environment(db, submission->token_id, &submission->programs[i], fault) < 0)
            return fault_code(fault);
        array_add(names, value_text(submission->programs[i].name));
    }
    if (hash_inline_sources(submission, hashes) && resolve(db, submission, names, hashes))
        return 0;
    hashes = db_array(db, TYPE_BYTEA);
    int r = find_hashes(db, submission, names, hashes, fault);
    if (r == 0)
        resolve(db, submission, names, hashes);
    return r;
}

/* Returns a row for each run: its id, and whether it is `fresh` or was named by the key before. */
static row_t add_jobs(db_t *db, const submission_t *submission, int64_t like_job_id)
{
    static const Oid types[] = {TYPE_TEXT,  TYPE_BIGINT, TYPE_BIGINT, TYPE_BYTEA,
                                TYPE_BYTEA, TYPE_BIGINT, TYPE_TEXT,   TYPE_BYTEA};
    table_t jobs = db_table(db, types, ARRAY_LEN(types));
    for (size_t i = 0; i < submission->run_count; i++) {
        const submitted_run_t *run = &submission->runs[i];
        const program_t *program = &submission->programs[run->program];
        table_add(&jobs, value_string(kinds[program->kind].name), value_number(program->reflex_id),
                  value_id(program->source_id), value_binary(run->inputs),
                  value_binary(program->files), value_number(run->timeout_ms),
                  value_text(program->environment), value_binary(program->environment_files));
    }
    array_t **column = jobs.columns;
    return db_query(db, queue_add, value_number(submission->token_id), value_array(column[0]),
                    value_array(column[1]), value_array(column[2]), value_array(column[3]),
                    value_array(column[4]), value_array(column[5]), value_text(submission->key),
                    value_number(submission->position), value_number(db_settings(db)->attempts),
                    value_array(column[6]), value_array(column[7]),
                    value_number(submission->verified), value_text(submission->labels),
                    value_id(like_job_id));
}

static void refuse_if_oversized(db_t *db, const program_t *program, const submitted_run_t *run)
{
    fault_t why;
    if (allowance_check_sizes(db_settings(db), payload_size(program->source),
                              payload_size(run->inputs), &why) < 0)
        ending_refuse_over_limit(db, run->id, &why);
}

/* Given the id of a job that differs from these only in its inputs, they share its admission. */
static void enqueue(db_t *db, submission_t *submission, int64_t like_job_id)
{
    ROWS_EACH (row, add_jobs(db, submission, like_job_id)) {
        submitted_run_t *run = &submission->runs[row.index];
        run->id = row_number(row, "id");
        db_news(db)->queued += row_number(row, "is_ready") && row_number(row, "fresh");
        if (row_number(row, "fresh"))
            refuse_if_oversized(db, &submission->programs[run->program], run);
        else
            submission->repeated++;
    }

    array_t *sources = db_array(db, TYPE_BIGINT);
    bool are_inspected = true;
    for (size_t i = 0; i < submission->program_count; i++) {
        array_add(sources, value_number(submission->programs[i].source_id));
        are_inspected &= submission->programs[i].is_inspected;
    }
    job_admit(db, submission->token_id, sources, are_inspected);
}

static bool is_uniform(const submission_t *submission)
{
    bool is = submission->program_count == 1 && submission->programs[0].is_inspected;
    for (size_t i = 1; is && i < submission->run_count; i++)
        is = submission->runs[i].timeout_ms == submission->runs[0].timeout_ms;
    return is;
}

/* Admitting a job writes its row a second time. So the first job of a large batch is admitted
 * alone, and the rest are stored with a copy of what it was given. */
void submission_enqueue(db_t *db, submission_t *submission)
{
    if (submission->run_count < LARGE_BATCH_RUNS || !is_uniform(submission)) {
        enqueue(db, submission, 0);
        return;
    }
    submission_t first = *submission, rest = *submission;
    first.run_count = 1;
    rest.runs++, rest.run_count--, rest.position++;
    enqueue(db, &first, 0);
    enqueue(db, &rest, first.repeated ? 0 : first.runs[0].id);
    submission->repeated = first.repeated + rest.repeated;
}
