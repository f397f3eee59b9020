#include "worker/slot/kept_tree.h"

#include <jansson.h>

#include "base/file.h"

/* These two are in /sandbox. */
#define TARBALL_FILE "tarball"
#define UNUSABLE_FILE "unusable"
/* These two are beside an entry's files. A base has its chunks (chunk_t, sorted), and a tree that
 * is kept as changes has the id of its base. */
#define CHUNKS_FILE "chunks"
#define BASE_FILE "base"

#define BASES_TRIED_MAX 32
/* A tree is unpacked whole if more than one in this many of its chunks are new. It then becomes a
 * base itself, so that the changes do not pile up. */
#define NEW_CHUNKS_SHARE 4

typedef struct {
    char hash[PAYLOAD_HASH_BYTES];
    int64_t offset, size; /* in the stream */
} chunk_t;

typedef struct {
    job_context_t *context;
    buffer_t hashes; /* of the stream's chunks, in order */
    disk_entry_t *base;
    buffer_t base_chunks;
    buffer_t chunks; /* those in TARBALL_FILE */
} unpacking_t;

static void unpacking_free(unpacking_t *self)
{
    buffer_free(&self->hashes);
    disk_entry_release(&self->base);
    buffer_free(&self->base_chunks);
    buffer_free(&self->chunks);
}

static int by_hash(const void *a, const void *b)
{
    return memcmp(a, b, PAYLOAD_HASH_BYTES);
}

static const chunk_t *find_chunk(const buffer_t *chunks, const char *hash)
{
    return chunks->size == 0 ? NULL
                             : bsearch(hash, chunks->data, chunks->size / sizeof(chunk_t),
                                       sizeof(chunk_t), by_hash);
}

static size_t count_new_chunks(const unpacking_t *self, const buffer_t *known)
{
    size_t count = 0;
    for (size_t at = 0; at < self->hashes.size; at += PAYLOAD_HASH_BYTES)
        count += !find_chunk(known, self->hashes.data + at);
    return count;
}

static void choose_base(unpacking_t *self)
{
    disk_entry_t *bases[BASES_TRIED_MAX];
    size_t count =
        disk_cache_recent_bases(self->context->slot->host->disk_cache, bases, ARRAY_LEN(bases));
    size_t to_beat = self->hashes.size / PAYLOAD_HASH_BYTES / NEW_CHUNKS_SHARE + 1;
    for (size_t i = 0; i < count; i++) {
        CLEANUP(buffer_free) buffer_t chunks = {0};
        if (disk_entry_read(bases[i], CHUNKS_FILE, &chunks, &(fault_t){0}) < 0 ||
            count_new_chunks(self, &chunks) >= to_beat) {
            disk_entry_release(&bases[i]);
            continue;
        }
        to_beat = count_new_chunks(self, &chunks);
        buffer_set(&self->base_chunks, buffer_bytes(&chunks));
        disk_entry_release(&self->base);
        self->base = bases[i];
    }
}

/* Writes the chunks that the base lacks to TARBALL_FILE. It also lists where each piece of the
 * stream is, as [whether in the base's stream, offset, size]. */
static int fill(cell_run_t *run, fault_t *fault)
{
    unpacking_t *self = run->argument;
    const chunk_store_t *store = self->context->chunks;
    CLEANUP(buffer_free) buffer_t data = {0};
    CLEANUP(buffer_free) buffer_t pieces = {0};
    CLEANUP(fd_close)
    int fd =
        openat(run->cell.fds[CELL_SANDBOX], TARBALL_FILE, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0)
        return fault_errno(fault, "cannot create " TARBALL_FILE);
    buffer_free(&self->chunks);
    buffer_format(&pieces, "[");
    chunk_t next = {.offset = 0};
    for (size_t at = 0; at < self->hashes.size; at += PAYLOAD_HASH_BYTES) {
        const chunk_t *known = find_chunk(&self->base_chunks, self->hashes.data + at);
        if (!known) {
            memcpy(next.hash, self->hashes.data + at, sizeof(next.hash));
            buffer_set(&data, bytes_of(""));
            if (store->get(store->context, (bytes_t){next.hash, sizeof(next.hash)}, &data, fault) <
                0)
                return fault_code(fault);
            int r = fd_write_all(fd, buffer_bytes(&data));
            if (r < 0)
                return fault_set(fault, r, "cannot write the repository: %s", strerror(-r));
            next.offset += next.size;
            next.size = (int64_t)data.size;
            buffer_append(&self->chunks, &next, sizeof(next));
        }
        const chunk_t *piece = known ? known : &next;
        buffer_format(&pieces, "%s[%d,%" PRId64 ",%" PRId64 "]", at ? "," : "", known != NULL,
                      piece->offset, piece->size);
    }
    buffer_format(&pieces, "]");
    return self->base ? cell_run_write(run, "pieces", buffer_bytes(&pieces), fault) : 0;
}

static int describe(unpacking_t *self, const disk_entry_t *draft, fault_t *fault)
{
    uint64_t base = disk_entry_id(self->base);
    if (self->chunks.size > 0)
        qsort(self->chunks.data, self->chunks.size / sizeof(chunk_t), sizeof(chunk_t), by_hash);
    if (disk_entry_write(draft, BASE_FILE, (bytes_t){(const char *)&base, sizeof(base)}, fault) < 0)
        return fault_code(fault);
    return base ? 0 : disk_entry_write(draft, CHUNKS_FILE, buffer_bytes(&self->chunks), fault);
}

/* Fills and publishes the draft, or else sets `*ret_unusable`. It returns -EAGAIN if the tree
 * cannot be made from this base. */
static int unpack(unpacking_t *self, disk_entry_t *draft, char **ret_unusable, fault_t *fault)
{
    CLEANUP(cell_run_free) cell_run_t run = cell_run_of(self->context, self->context->kind);
    run.overlay.tree = disk_entry_id(self->base);
    run.terms.runs_tests = false;
    run.fill = fill;
    run.argument = self;
    if (cell_run_prepare(&run, UNPACKING_MODULE, bytes_of("{}"), fault) < 0)
        return fault_code(fault);

    json_auto_t *report = json_loadb(run.report.output.data, run.report.output.size, 0, NULL);
    int is_base = false;
    if (json_unpack(report, "{s:b}", "is_base", &is_base) < 0) {
        if (self->base)
            return -EAGAIN;
        const char *reason = json_string_value(json_object_get(report, "unusable"));
        if (!reason)
            return fault_set(fault, -EDQUOT, "the repository cannot be unpacked: %.*s",
                             BYTES_FORMAT(run.report.error_message));
        *ret_unusable = string_format("%s", reason);
        return 0;
    }
    if (cell_run_keep(&run, (const char *[]){"repo", "index", NULL}, draft, fault) < 0 ||
        describe(self, draft, fault) < 0)
        return fault_code(fault);
    int r = disk_entry_publish(draft, is_base, self->context->job->revoked_fd, fault);
    return r == -EDQUOT ? fault_wrap(fault, "the repository cannot be kept") : r;
}

static int make(job_context_t *context, disk_entry_t *draft, char **ret_unusable, fault_t *fault)
{
    CLEANUP(unpacking_free) unpacking_t self = {context};
    if (payload_read(context->chunks, buffer_bytes(&context->job->tarball), &self.hashes, fault) <
        0)
        return fault_code(fault);
    if (self.hashes.size % PAYLOAD_HASH_BYTES != 0)
        return fault_set(fault, -EINVAL, "the repository is not a list of chunks");
    choose_base(&self);
    int r = unpack(&self, draft, ret_unusable, fault);
    if (r != -EAGAIN || !self.base)
        return r;
    disk_entry_release(&self.base);
    buffer_free(&self.base_chunks);
    return unpack(&self, draft, ret_unusable, fault);
}

/* Takes over a published entry, unless its base has been evicted. */
static bool take(kept_tree_t *self, disk_cache_t *cache, disk_entry_t **entry_p)
{
    CLEANUP(buffer_free) buffer_t note = {0};
    uint64_t base;
    if (disk_entry_read(*entry_p, BASE_FILE, &note, &(fault_t){0}) < 0 || note.size != sizeof(base))
        return false;
    memcpy(&base, note.data, sizeof(base));
    self->whole = base ? disk_cache_find_id(cache, base) : *entry_p;
    if (!self->whole)
        return false;
    self->changes = base ? *entry_p : NULL;
    *entry_p = NULL;
    return true;
}

int kept_tree_find(kept_tree_t *self, job_context_t *context, fault_t *fault)
{
    const job_t *job = context->job;
    disk_cache_t *cache = context->slot->host->disk_cache;
    disk_key_t key = DISK_KEY(bytes_of("tree"), buffer_bytes(&job->tarball));
    for (int tries = 0; tries < 3; tries++) {
        CLEANUP(disk_entry_release) disk_entry_t *entry = NULL;
        if (disk_cache_find_or_draft(cache, key, job->revoked_fd, &entry, fault) < 0 ||
            (disk_entry_is_draft(entry) && make(context, entry, &self->unusable, fault) < 0))
            return fault_code(fault);
        if (self->unusable || take(self, cache, &entry))
            return 0;
        disk_entry_withdraw(entry);
    }
    return fault_set(fault, -EBUSY, "its tree was evicted at once; raise REFLEX_LAYERS_MB");
}

void kept_tree_release(kept_tree_t *self)
{
    disk_entry_release(&self->whole);
    disk_entry_release(&self->changes);
    memory_free(&self->unusable);
}

void kept_tree_add_to(const kept_tree_t *self, overlay_t *overlay)
{
    overlay->tree = disk_entry_id(self->whole);
    overlay->tree_changes = disk_entry_id(self->changes);
}

int kept_tree_explain(const kept_tree_t *self, const cell_run_t *run, fault_t *fault)
{
    return self->unusable ? cell_run_write(run, UNUSABLE_FILE, bytes_of(self->unusable), fault) : 0;
}
