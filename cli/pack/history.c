#include "pack/history.h"

#include <pthread.h>
#include <stdio.h>

#include "base/file.h"
#include "pack/ancestry.h"

/* The committed contents of changed files are sent up to these sizes, each and in all. */
#define CHANGED_FILE_BYTES_MAX MIB
#define CHANGED_BYTES_MAX (8 * MIB)
#define FILE_BYTES_MAX (1024 * MIB)
/* This is kept free for what follows in the stream, and for the headers of long names. */
#define SPARE_BYTES (64 * KIB)

typedef struct {
    char *path;
    buffer_t content;
} file_t;

/* Files of the .git that go into the stream as one group. */
typedef struct {
    file_t *items;
    size_t count;
    int64_t bytes;
    stream_t *stream;
} files_t;

struct history {
    const place_t *place;
    const char *revision;
    bool is_on_disk;
    const cache_t *cache;

    scratch_t scratch;
    char *branch; /* The full name of the branch that the revision is, or NULL. */
    buffer_t tags, shallow;
    /* `committed` changes only with a commit, a tag or the index, all of which its stamp covers. */
    files_t committed, changed;
    buffer_t facts;
    stamp_t stamp;

    pthread_t thread;
    bool is_running;
    int status;
    fault_t fault;
};

static void files_add(files_t *self, const char *name, bytes_t content)
{
    if (content.size == 0)
        return;
    self->items = memory_grow(self->items, self->count, sizeof(file_t));
    file_t *file = &self->items[self->count++];
    *file = (file_t){string_format(".git/%s", name)};
    buffer_add(&file->content, content);
    self->bytes += stream_entry_bytes((int64_t)content.size);
}

static void files_free(files_t *self)
{
    for (size_t i = 0; i < self->count; i++) {
        free(self->items[i].path);
        buffer_free(&self->items[i].content);
    }
    free(self->items);
}

static int files_write(void *context, fault_t *fault)
{
    const files_t *self = context;
    for (size_t i = 0; i < self->count; i++)
        if (stream_add(self->stream, self->items[i].path, S_IFREG,
                       buffer_bytes(&self->items[i].content), fault) < 0)
            return fault_code(fault);
    return 0;
}

static int take_from_scratch(history_t *self, files_t *files, const char *name, fault_t *fault)
{
    CLEANUP(memory_free) char *path = string_format("%s/%s", self->scratch.folder, name);
    CLEANUP(buffer_free) buffer_t content = {0};
    if (file_read(AT_FDCWD, path, FILE_BYTES_MAX, &content, fault) < 0)
        return fault_code(fault);
    files_add(files, name, buffer_bytes(&content));
    return 0;
}

/* Nothing is compressed or reused, so that every clone makes the same bytes of the same objects. */
static int add_pack(history_t *self, files_t *files, bytes_t ids, fault_t *fault)
{
    git_t git = self->scratch.git;
    git.input = ids;
    CLEANUP(memory_free) char *id = NULL;
    if (git_ask_id(git,
                   GIT_ARGUMENTS("pack-objects", "--quiet", "--include-tag", "--no-reuse-object",
                                 "--window=0", "--compression=0", "objects/pack/pack"),
                   &id, fault) < 0)
        return fault_code(fault);
    CLEANUP(memory_free) char *pack = string_format("objects/pack/pack-%s.pack", id);
    CLEANUP(memory_free) char *index = string_format("objects/pack/pack-%s.idx", id);
    int r = take_from_scratch(self, files, pack, fault);
    return r < 0 ? r : take_from_scratch(self, files, index, fault);
}

static int read_references(history_t *self, fault_t *fault)
{
    const place_t *place = self->place;
    git_t git = {GIT_TO_READ, place->folder};
    int r = git_ask_id(git,
                       place->id ? GIT_ARGUMENTS("rev-parse", "--symbolic-full-name", "--verify",
                                                 "--end-of-options", self->revision)
                                 : GIT_ARGUMENTS("symbolic-ref", "HEAD"),
                       &self->branch, fault);
    if (r == 0 && strncmp(self->branch, "refs/heads/", strlen("refs/heads/")) != 0)
        memory_free(&self->branch);
    if (r == 0)
        r = git_run(git, GIT_ARGUMENTS("show-ref", "--tags", "--dereference"), &self->tags, fault);
    if (r < 0 && r != GIT_SAID_NO)
        return r;
    CLEANUP(memory_free) char *shallow = string_format("%s/shallow", place->git_folder);
    file_read(AT_FDCWD, shallow, FILE_BYTES_MAX, &self->shallow, fault); /* Most have none. */
    buffer_format(&self->facts, "%s %s\n%.*s\n%.*s\n", place->id ? place->id : "",
                  self->branch ? self->branch : "", BYTES_FORMAT(buffer_bytes(&self->tags)),
                  BYTES_FORMAT(buffer_bytes(&self->shallow)));
    return 0;
}

/* The copy keeps the time of the user's index, by which git tells whose times it can trust. */
static int copy_index(history_t *self, fault_t *fault)
{
    CLEANUP(memory_free) char *theirs = string_format("%s/index", self->place->own_git_folder);
    CLEANUP(memory_free) char *ours = string_format("%s/index", self->scratch.folder);
    CLEANUP(fd_close) int fd = open(theirs, O_RDONLY | O_CLOEXEC);
    CLEANUP(buffer_free) buffer_t index = {0};
    struct stat status;
    if (fd < 0 && errno == ENOENT)
        return 0;
    if (fd < 0 || fstat(fd, &status) < 0 || fd_read_all(fd, FILE_BYTES_MAX, &index) < 0)
        return fault_errno(fault, "cannot read %s", theirs);
    if (scratch_write(&self->scratch, "index", buffer_bytes(&index), fault) < 0)
        return fault_code(fault);
    utimensat(AT_FDCWD, ours, (struct timespec[]){status.st_mtim, status.st_mtim}, 0);
    /* git replaces an index whole, and ends it with a checksum, so its age does not matter. */
    stamp_add_file(&self->facts, "index", &status, status.st_ctim);
    buffer_add(&self->facts,
               bytes_slice(buffer_bytes(&index), index.size - MIN(index.size, 20), 20));
    return scratch_link_shared_indexes(&self->scratch, fault);
}

/* A line of `git status --porcelain=v2` for a changed file is "1 XY SUBMODULE MODE MODE MODE
 * COMMITTED STAGED PATH", where Y is a dot if the file is as it is staged. For a conflict it is "u
 * XY SUBMODULE MODE MODE MODE MODE BASE OURS THEIRS PATH". */
static void list_changed(bytes_t status, buffer_t *ids)
{
    for (bytes_t line, field; bytes_split(&status, '\0', &line);) {
        bool is_conflict = line.data[0] == 'u', is_as_staged = line.size > 3 && line.data[3] == '.';
        int first = is_conflict ? 7 : 6, last = is_conflict ? 9 : is_as_staged ? 6 : 7;
        for (int place = 0; place <= last && bytes_split(&line, ' ', &field); place++)
            if (place >= first)
                buffer_format(ids, "%.*s\n", BYTES_FORMAT(field));
    }
}

/* Adds what `git diff` compares the changed files with. git looks for them in the scratch
 * repository, where it starts none of the user's filters. */
static int add_changed(history_t *self, fault_t *fault)
{
    git_t git = self->scratch.git;
    CLEANUP(memory_free) char *tree = string_format("--work-tree=%s", self->place->folder);
    CLEANUP(buffer_free) buffer_t status = {0};
    CLEANUP(buffer_free) buffer_t ids = {0};
    CLEANUP(buffer_free) buffer_t sizes = {0};
    CLEANUP(buffer_free) buffer_t chosen = {0};
    if (git_run(git,
                GIT_ARGUMENTS(tree, "--no-optional-locks", "status", "--porcelain=v2", "-z",
                              "--untracked-files=no", "--no-renames", "--ignore-submodules"),
                &status, fault) < 0)
        return fault_code(fault);
    list_changed(buffer_bytes(&status), &ids);
    git.input = buffer_bytes(&ids);
    if (ids.size > 0 && git_run(git, GIT_ARGUMENTS("cat-file", "--batch-check"), &sizes, fault) < 0)
        return fault_code(fault);
    int64_t total = 0;
    for (bytes_t rest = buffer_bytes(&sizes), line, id, type; bytes_split(&rest, '\n', &line);) {
        if (!bytes_split(&line, ' ', &id) || !bytes_split(&line, ' ', &type) ||
            !bytes_is(type, "blob"))
            continue;
        int64_t size = strtoll(line.data, NULL, 10);
        if (size <= CHANGED_FILE_BYTES_MAX && (total += size) <= CHANGED_BYTES_MAX)
            buffer_format(&chosen, "%.*s\n", BYTES_FORMAT(id));
    }
    return chosen.size > 0 ? add_pack(self, &self->changed, buffer_bytes(&chosen), fault) : 0;
}

/* Makes an index with the entries of the user's, but none of their times, owners or inodes. A line
 * is "TAG MODE ID STAGE\tPATH", with the tag S for a file that a sparse checkout leaves out. */
static int rewrite_index(history_t *self, fault_t *fault)
{
    git_t git = self->scratch.git;
    CLEANUP(buffer_free) buffer_t listed = {0};
    CLEANUP(buffer_free) buffer_t entries = {0};
    CLEANUP(buffer_free) buffer_t skipped = {0};
    if (git_run(git, GIT_ARGUMENTS("ls-files", "-z", "-t", "--stage"), &listed, fault) < 0)
        return fault_code(fault);
    for (bytes_t rest = buffer_bytes(&listed), line; bytes_split(&rest, '\0', &line);) {
        const char *tab = strchr(line.data, '\t');
        if (tab)
            buffer_append(&entries, line.data + 2, line.size - 1);
        if (tab && line.data[0] == 'S')
            buffer_append(&skipped, tab + 1, strlen(tab));
    }
    if (git_run(git, GIT_ARGUMENTS("read-tree", "--empty"), &listed, fault) < 0)
        return fault_code(fault);
    git.input = buffer_bytes(&entries);
    if (entries.size > 0 &&
        git_run(git, GIT_ARGUMENTS("update-index", "-z", "--index-info"), &listed, fault) < 0)
        return fault_code(fault);
    git.input = buffer_bytes(&skipped);
    if (skipped.size == 0)
        return 0;
    return git_run(
        git, GIT_ARGUMENTS("--work-tree=.", "update-index", "--skip-worktree", "-z", "--stdin"),
        &listed, fault);
}

static int list_trees(history_t *self, const char *commit, buffer_t *ids, fault_t *fault)
{
    const char *const *arguments = GIT_ARGUMENTS("rev-list", "--objects", "--no-object-names",
                                                 "--filter=blob:none", "--no-walk", commit);
    if (git_run(self->scratch.git, arguments, ids, fault) == 0)
        return 0;
    buffer_free(ids);
    int r = self->is_on_disk ? 0 : scratch_fetch(&self->scratch, NULL, commit, "", fault);
    return r < 0 ? r : git_run(self->scratch.git, arguments, ids, fault);
}

static int add_commits(history_t *self, const char *commit, fault_t *fault)
{
    CLEANUP(ancestry_free) ancestry_t ancestry = {0};
    CLEANUP(buffer_free) buffer_t ids = {0};
    if (ancestry_find(&ancestry, &self->scratch, commit, buffer_bytes(&self->tags),
                      buffer_bytes(&self->shallow), fault) < 0 ||
        scratch_write(&self->scratch, "packed-refs", buffer_bytes(&ancestry.tags), fault) < 0 ||
        list_trees(self, commit, &ids, fault) < 0)
        return fault_code(fault);
    if (self->branch)
        buffer_format(&ancestry.tags, "%s %s\n", commit, self->branch);
    files_add(&self->committed, "packed-refs", buffer_bytes(&ancestry.tags));
    files_add(&self->committed, "shallow", buffer_bytes(&ancestry.shallow));
    buffer_add(&ids, buffer_bytes(&ancestry.commits));
    return add_pack(self, &self->committed, buffer_bytes(&ids), fault);
}

/* git shortens an id by how many objects it has, and the cell has fewer. */
static int add_settings(history_t *self, const char *commit, fault_t *fault)
{
    CLEANUP(memory_free) char *shortened = NULL;
    if (commit && git_ask_id(self->scratch.git, GIT_ARGUMENTS("rev-parse", "--short", commit),
                             &shortened, fault) < 0)
        return fault_code(fault);
    CLEANUP(memory_free)
    char *config = string_format("[core]\nrepositoryFormatVersion = 1\nabbrev = %zu\n"
                                 "[extensions]\nobjectFormat = %s\n",
                                 shortened ? strlen(shortened) : 7, self->place->hash_name);
    CLEANUP(memory_free)
    char *head = self->branch ? string_format("ref: %s\n", self->branch)
                              : string_format("%s\n", commit ? commit : "");
    files_add(&self->committed, "config", bytes_of(config));
    files_add(&self->committed, "HEAD", bytes_of(head));
    return 0;
}

static int add_committed(history_t *self, fault_t *fault)
{
    git_t git = self->scratch.git;
    CLEANUP(memory_free) char *commit = NULL;
    CLEANUP(buffer_free) buffer_t unused = {0};
    if (self->place->id) {
        CLEANUP(memory_free) char *peeled = string_format("%s^{commit}", self->place->id);
        if (git_ask_id(git, GIT_ARGUMENTS("rev-parse", "--verify", peeled), &commit, fault) < 0)
            return fault_set(fault, -EINVAL, "'%s' is no commit", self->revision);
    }
    if ((commit && add_commits(self, commit, fault) < 0) || add_settings(self, commit, fault) < 0 ||
        (self->is_on_disk ? rewrite_index(self, fault)
                          : git_run(git, GIT_ARGUMENTS("read-tree", commit), &unused, fault)) < 0)
        return fault_code(fault);
    return take_from_scratch(self, &self->committed, "index", fault);
}

static int gather(history_t *self, fault_t *fault)
{
    const char *id = self->place->id;
    if (scratch_open(&self->scratch, self->place, fault) < 0 || read_references(self, fault) < 0)
        return fault_code(fault);
    if (self->is_on_disk &&
        ((id && scratch_write(&self->scratch, "HEAD", bytes_of(id), fault) < 0) ||
         copy_index(self, fault) < 0 || add_changed(self, fault) < 0))
        return fault_code(fault);
    self->stamp = stamp_of(buffer_bytes(&self->facts));
    const cached_chunk_t *chunks = NULL;
    size_t count = cache_find(self->cache, self->stamp, &chunks);
    for (size_t i = 0; i < count; i++)
        self->committed.bytes += chunks[i].size;
    return count > 0 ? 0 : add_committed(self, fault);
}

static void *history_main(void *context)
{
    history_t *self = context;
    self->status = gather(self, &self->fault);
    scratch_close(&self->scratch);
    return NULL;
}

history_t *history_start(const place_t *place, const char *revision, bool is_on_disk,
                         const cache_t *cache)
{
    if (!place->git_folder || place->prefix[0])
        return NULL;
    history_t *self = memory_new(1, sizeof(*self));
    *self = (history_t){place, revision, is_on_disk, cache};
    self->is_running = pthread_create(&self->thread, NULL, history_main, self) == 0;
    if (!self->is_running)
        history_main(self);
    return self;
}

static void await(history_t *self)
{
    if (self->is_running)
        pthread_join(self->thread, NULL);
    self->is_running = false;
}

void history_destroy(history_t **self_p)
{
    history_t *self = *self_p;
    if (!self)
        return;
    await(self);
    free(self->branch);
    buffer_free(&self->tags);
    buffer_free(&self->shallow);
    buffer_free(&self->facts);
    files_free(&self->committed);
    files_free(&self->changed);
    memory_free(self_p);
}

int history_add(history_t *self, stream_t *stream, fault_t *fault)
{
    if (!self)
        return 0;
    await(self);
    int64_t bytes = self->committed.bytes + self->changed.bytes;
    if (self->status == 0 && stream->bytes + bytes + SPARE_BYTES > stream->repo_mb * MIB)
        self->status = fault_set(&self->fault, -E2BIG, "it would pass the limit of REFLEX_REPO_MB");
    if (self->status < 0) {
        fprintf(stderr, "the tree is sent without .git: %s\n", self->fault.message);
        return 0;
    }
    self->committed.stream = self->changed.stream = stream;
    int r = stream_add_group(stream, &self->stamp, files_write, &self->committed, fault);
    return r < 0 ? r : files_write(&self->changed, fault);
}
