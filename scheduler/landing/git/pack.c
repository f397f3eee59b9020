/* Stores a commit as a tarball. reflex-pack writes it, as it does for the `reflex` command, so a
 * tree from the branch is the very tree that a clone would send. */
#include <sodium.h>

#include "base/chunk_record.h"
#include "base/file.h"
#include "base/process.h"
#include "scheduler/landing/git/local.h"

static int explain(mirror_t *self, const char *commit, const answer_t *answer, fault_t *fault)
{
    if (answer_complains_of(answer, "raise REFLEX_REPO_MB"))
        return fault_set(fault, -EFBIG,
                         "the repository is larger than the limit of %" PRId64
                         " MiB; raise REFLEX_REPO_MB",
                         self->repo_mb);
    if (answer_complains_of(answer, "has no files to send"))
        return fault_set(fault, -ENODATA, "the commit %s has no file to test", commit);
    return local_explain(self, WORDS(commit), answer, fault);
}

/* Root's `reflex up` runs the scheduler as a user who may be unable to reach the program, and gives
 * it the program as its standard input (cli/local/supervisor.c). */
static char *find_program(void)
{
    char *path = process_installed_path("libexec/reflex/reflex-pack");
    if (access(path, X_OK) == 0 || errno != EACCES)
        return path;
    free(path);
    return string_format("/proc/%d/fd/0", getpid());
}

/* reflex-pack names the tarball's branch after the revision that it is given. */
static int write_records(mirror_t *self, const char *commit, int fd, fault_t *fault)
{
    CLEANUP(memory_free) char *program = find_program();
    CLEANUP(memory_free) char *revision = string_format("refs/heads/%s", self->branch);
    CLEANUP(memory_free) char *limit = string_format("REFLEX_REPO_MB=%" PRId64, self->repo_mb);
    CLEANUP(answer_free) answer_t answer = {0};
    command_t command = {WORDS(program, "base", self->folder.repository, revision, ""),
                         WORDS(limit), .output_fd = &fd};
    int r = folder_set_branch(&self->folder, self->branch, commit, fault);
    if (r == 0)
        r = local_try(self, command, WORDS(commit), &answer, fault);
    folder_set_branch(&self->folder, NULL, NULL, fault);
    if (r < 0)
        return r;
    /* It goes on without a .git that it cannot make, which only the limit may excuse here. */
    bool lacks_history = answer_complains_of(&answer, "sent without .git") &&
                         !answer_complains_of(&answer, "limit of REFLEX_REPO_MB");
    return answer.status != 0 || lacks_history ? explain(self, commit, &answer, fault) : 0;
}

int mirror_hash_refs(mirror_t *self, object_id_t *ret_hash, fault_t *fault)
{
    CLEANUP(answer_free) answer_t answer = {0};
    command_t command = {
        WORDS("git", "for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")};
    if (local_run(self, command, NULL, &answer, fault) < 0)
        return fault_code(fault);
    buffer_add(&answer.output, bytes_of(self->branch));
    unsigned char hash[crypto_hash_sha256_BYTES];
    crypto_hash_sha256(hash, (const unsigned char *)answer.output.data, answer.output.size);
    sodium_bin2hex(ret_hash->text, sizeof(ret_hash->text), hash, sizeof(hash));
    return 0;
}

static int by_hash(const void *a, const void *b)
{
    return memcmp(a, b, PAYLOAD_HASH_BYTES);
}

/* Puts each chunk that is not among the hashes in `known`, and appends all hashes to `hashes`. */
static int store_records(int fd, buffer_t *known, const chunk_store_t *store, buffer_t *hashes,
                         fault_t *fault)
{
    size_t count = known->size / PAYLOAD_HASH_BYTES;
    if (count > 0)
        qsort(known->data, count, PAYLOAD_HASH_BYTES, by_hash);
    CLEANUP(memory_free) char *chunk = memory_resize(NULL, PAYLOAD_CHUNK_BYTES, 1);
    chunk_record_t record;
    for (off_t at = 0, end = lseek(fd, 0, SEEK_END); at < end; at += record.size) {
        if (pread(fd, &record, sizeof(record), at) != sizeof(record) ||
            record.size > PAYLOAD_CHUNK_BYTES)
            return fault_set(fault, -EIO, "cannot read what reflex-pack has written");
        at += sizeof(record);
        buffer_append(hashes, record.hash, sizeof(record.hash));
        if (count > 0 && bsearch(record.hash, known->data, count, PAYLOAD_HASH_BYTES, by_hash))
            continue;
        if (pread(fd, chunk, record.size, at) != (ssize_t)record.size)
            return fault_set(fault, -EIO, "cannot read what reflex-pack has written");
        if (store->put(store->context, (bytes_t){chunk, record.size}, fault) < 0)
            return fault_code(fault);
    }
    return 0;
}

int mirror_pack(mirror_t *self, const char *commit, bytes_t stored, const chunk_store_t *store,
                buffer_t *ret_tarball, fault_t *fault)
{
    CLEANUP(memory_free) char *path = string_format("%s/records", self->folder.temporary);
    CLEANUP(fd_close) int fd = open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0 || unlink(path) < 0)
        return fault_set(fault, -EIO, "cannot write %s: %s", path, strerror(errno));
    CLEANUP(buffer_free) buffer_t known = {0};
    CLEANUP(buffer_free) buffer_t hashes = {0};
    if (write_records(self, commit, fd, fault) < 0 ||
        payload_read(store, stored, &known, fault) < 0 ||
        store_records(fd, &known, store, &hashes, fault) < 0)
        return fault_code(fault);
    return payload_make(store, buffer_bytes(&hashes), ret_tarball, fault);
}
