#include "cli/targets.h"

#include <dirent.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/name.h"
#include "cli/declared_files.h"
#include "cli/listing.h"
#include "cli/view/terminal.h"
#include "cli/workspace/beside.h"
#include "cli/workspace/workspace.h"

static int add(targets_t *self, bytes_t name, const char *path, const char *version, fault_t *fault)
{
    if (name_check(name, "reflex", fault) < 0)
        return path ? fault_wrap(fault, "%s", path) : fault_code(fault);
    self->items = memory_grow(self->items, self->count, sizeof(target_t));
    self->items[self->count++] =
        (target_t){bytes_string(name), path ? string_format("%s", path) : NULL,
                   version ? string_format("%s", version) : NULL};
    return 0;
}

static int is_reflex_file(const struct dirent *entry)
{
    return workspace_is_python(entry->d_name) && entry->d_name[0] != '.' &&
           strncmp(entry->d_name, "__", 2) != 0 && entry->d_type != DT_DIR;
}

static int add_folder(targets_t *self, const char *folder, fault_t *fault)
{
    CLEANUP(memory_free) struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_reflex_file, versionsort);
    int r = count < 0 ? fault_errno(fault, "cannot list %s", folder) : 0;
    if (count == 0)
        r = fault_set(fault, -ENOENT, "there is no .py file directly in the folder %s", folder);
    for (int i = 0; i < count; i++) {
        CLEANUP(memory_free) char *path = string_format("%s/%s", folder, entries[i]->d_name);
        if (r == 0)
            r = add(self, workspace_stem(path), path, NULL, fault);
        if (r == 0)
            self->items[self->count - 1].is_from_folder = true;
        free(entries[i]);
    }
    return r;
}

/* `ret_version` is NULL unless the word is NAME@VERSION. */
static bytes_t split_name(const char *word, const char **ret_version)
{
    const char *at = strchr(word, '/') ? NULL : strchr(word, '@');
    *ret_version = at ? at + 1 : NULL;
    return at ? (bytes_t){word, at - word} : workspace_stem(word);
}

/* Returns the path of the workspace's file that an operation is meant for, or NULL. The user means
 * the version in that file, which need not be the newest. */
static char *file_meant(const session_t *session, op_t op, bytes_t name)
{
    if (op == OP_reflex_release) {
        char *path = workspace_path(session->root, FOLDER_QUARANTINE, name);
        if (access(path, F_OK) == 0)
            return path;
        free(path);
    }
    return field_named(operations[op].fields, bytes_of("source_hash"))
               ? workspace_find(session->root, name)
               : NULL;
}

/* Gives the hash by which the catalog knows the content at `path`. The history says which files to
 * include, since this must work while no worker can inspect the source. */
static bool hash_meant(session_t *session, bytes_t name, const char *path, buffer_t *out)
{
    fault_t unused; /* The request that follows meets the same failure, and reports it. */
    CLEANUP(listing_free) listing_t versions = {0};
    wire_t *version = NULL;
    if (beside_may_be_declared_in(path) &&
        listing_fetch(&versions, session, OP_reflex_history, name, SIZE_MAX, &unused) == 0)
        version = beside_find_version(path, versions.items, versions.count, NULL);
    file_hash_t hash;
    if (version)
        buffer_set(out, wire_bytes(version, "source_sha256"));
    else if (workspace_hash(path, &hash))
        buffer_set(out, (bytes_t){hash.bytes, sizeof(hash.bytes)});
    return out->data;
}

int targets_ask(session_t *session, op_t op, const char *word, const char *reason,
                message_t **ret_reply, fault_t *fault)
{
    const char *version;
    bytes_t name = split_name(word, &version);
    CLEANUP(packer_free) packer_t arguments = {0};
    pack_map(&arguments, NULL);
    pack_text(&arguments, "name", name);
    pack_string(&arguments, "version", version);
    pack_string(&arguments, "reason", reason);
    CLEANUP(memory_free) char *path = file_meant(session, op, name);
    CLEANUP(buffer_free) buffer_t hash = {0};
    if (path && hash_meant(session, name, path, &hash))
        pack_binary(&arguments, "source_hash", buffer_bytes(&hash));
    pack_end(&arguments);
    int r = name_check(name, "reflex", fault);
    if (r == 0)
        r = session_call(session, op, &arguments, ret_reply, fault);

    /* The fleet does not know the files that have never been run. */
    suggestion_t suggestion = {.typed = name};
    if (r == -ENOENT)
        workspace_suggest(session->root, &suggestion);
    if (suggestion.best[0] && !bytes_is(name, suggestion.best))
        return fault_set(fault, r, "there is no reflex named '%.*s'; did you mean '%s'?",
                         BYTES_FORMAT(name), suggestion.best);
    return r;
}

int targets_fetch(session_t *session, bytes_t name, bytes_t version, const char *which,
                  source_bundle_t *out, fault_t *fault)
{
    CLEANUP(packer_free) packer_t arguments = {0};
    CLEANUP(message_destroy) message_t *reply = NULL;
    pack_map(&arguments, NULL);
    pack_text(&arguments, "name", name);
    pack_text(&arguments, "version", version);
    pack_end(&arguments);
    if (session_call(session, OP_reflex_source, &arguments, &reply, fault) < 0)
        return fault_code(fault);
    return source_bundle_fetch(out, client_chunks(session->client),
                               wire_bytes(message_body(reply), which),
                               wire_bytes(message_body(reply), "files"), fault);
}

static int resolve(targets_t *self, session_t *session, const char *word, fault_t *fault)
{
    const char *version;
    bytes_t name = split_name(word, &version);
    bool is_path = strchr(word, '/') || string_is(word, ".") || string_is(word, "..");
    struct stat status;
    bool exists = stat(word, &status) == 0;
    int why_not = errno;
    CLEANUP(memory_free) char *in_workspace = version ? NULL : workspace_find(session->root, name);

    if (exists &&
        (is_path || workspace_is_python(word) || (!in_workspace && S_ISDIR(status.st_mode))))
        return S_ISDIR(status.st_mode) ? add_folder(self, word, fault)
                                       : add(self, workspace_stem(word), word, NULL, fault);
    /* A path into reflexes/ still finds a file that has since been moved. */
    if (in_workspace && (!is_path || strstr(word, "reflexes/")))
        return add(self, name, in_workspace, NULL, fault);
    if (is_path)
        return fault_set(fault, -ENOENT, "cannot read %s: %s", word, strerror(why_not));
    CLEANUP(memory_free) char *here = string_format("%s.py", word);
    if (access(here, F_OK) == 0)
        return add(self, name, here, NULL, fault);
    if (word[0] == '{' || word[0] == '[')
        return fault_set(fault, -EINVAL, "%s looks like inputs; put --input before it", word);
    /* The fleet is asked now, so that a mistake in one name stops the command before any run is
     * submitted. */
    int r = targets_ask(session, OP_reflex_show, word, NULL, NULL, fault);
    return r < 0 ? r : add(self, name, NULL, version, fault);
}

/* A file that could have status tags may be a reflex as well as a helper. */
static bool may_have_tags(const char *path)
{
    static const char tag[] = "dangerous";
    fault_t unused;
    CLEANUP(buffer_free) buffer_t text = {0};
    return file_read(AT_FDCWD, path, PAYLOAD_VALUE_MAX, &text, &unused) < 0 ||
           (text.size > 0 && memmem(text.data, text.size, tag, strlen(tag)));
}

/* Marks each file of a folder that is only one of this target's helpers. */
static void mark_helpers(targets_t *self, const target_t *target, const source_files_t *files)
{
    size_t folder_size = workspace_stem(target->path).data - target->path;
    for (size_t i = 0; files->count > 0 && i < self->count; i++) {
        target_t *other = &self->items[i];
        if (other->path && other->is_from_folder &&
            strncmp(other->path, target->path, folder_size) == 0 &&
            source_files_find(files, other->path + folder_size).data)
            other->is_helper = !may_have_tags(other->path);
    }
}

/* A promotion leaves a reflex's files in the sandbox too, where its author may go on editing. */
static void note_unused_edit(const session_t *session, const target_t *target,
                             const source_files_t *files)
{
    CLEANUP(memory_free)
    char *verified = workspace_path(session->root, FOLDER_VERIFIED, bytes_of(target->name));
    for (size_t i = 0; i < files->count && string_is(target->path, verified); i++) {
        const source_file_t *file = &files->items[i];
        CLEANUP(memory_free)
        char *path =
            string_format("%s/%s/%s", session->root, workspace_folder(FOLDER_SANDBOX), file->path);
        source_digest_t hash =
            source_files_digest(&(source_files_t){0}, buffer_bytes(&file->content));
        if (access(path, F_OK) == 0 && !workspace_file_is(path, source_digest_bytes(hash)))
            terminal_note("%s is verified, and uses its own copy of %s, not the one in %s/",
                          target->name, file->path, workspace_folder(FOLDER_SANDBOX));
    }
}

static int load_files(targets_t *self, target_t *target, bytes_t source, session_t *session,
                      fault_t *fault)
{
    /* The runs of a source that is too long are refused, and say so. */
    if ((int64_t)source.size > session->settings.source_mb * MIB && !beside_may_be_declared(source))
        return 0;
    CLEANUP(source_files_free) source_files_t files = {0};
    reflex_source_t reflex = {target->name, target->path, source, buffer_bytes(&target->source)};
    if (declared_files_gather(session, &reflex, &files, fault) < 0)
        return fault_code(fault);
    mark_helpers(self, target, &files);
    note_unused_edit(session, target, &files);
    return source_files_store(&files, client_chunks(session->client), &target->files, fault);
}

static int load_source(targets_t *self, target_t *target, session_t *session, fault_t *fault)
{
    CLEANUP(buffer_free) buffer_t source = {0};
    int r = file_read(AT_FDCWD, target->path, PAYLOAD_VALUE_MAX, &source, fault);
    if (r == -EFBIG)
        return fault_set(fault, -E2BIG, "%s is far past the limit on a source (REFLEX_SOURCE_MB)",
                         target->path);
    if (r == 0)
        r = session_connect(session, fault);
    if (r == 0)
        r = payload_make(client_chunks(session->client), buffer_bytes(&source), &target->source,
                         fault);
    return r < 0 ? r : load_files(self, target, buffer_bytes(&source), session, fault);
}

static void target_free(target_t *target)
{
    free(target->name);
    free(target->path);
    free(target->version);
    free(target->environment);
    buffer_free(&target->environment_files);
    buffer_free(&target->source);
    buffer_free(&target->files);
    buffer_free(&target->tests);
}

static void drop_helpers(targets_t *self)
{
    size_t kept = 0;
    for (size_t i = 0; i < self->count; i++) {
        if (self->items[i].is_helper)
            target_free(&self->items[i]);
        else
            self->items[kept++] = self->items[i];
    }
    self->count = kept;
}

int targets_load(targets_t *self, session_t *session, char **words, size_t count, fault_t *fault)
{
    int r = 0;
    for (size_t i = 0; r == 0 && i < count; i++)
        r = resolve(self, session, words[i], fault);
    for (size_t i = 0; r == 0 && i < self->count; i++)
        if (self->items[i].path && !self->items[i].is_helper)
            r = load_source(self, &self->items[i], session, fault);
    drop_helpers(self);
    return r;
}

int targets_name(targets_t *self, const char *word, fault_t *fault)
{
    if (strchr(word, '@'))
        return fault_set(
            fault, -EINVAL,
            "give a name alone: the version that is serving runs, and `reflex rollback` "
            "chooses that");
    return add(self, workspace_stem(word), NULL, NULL, fault);
}

void targets_repeat(targets_t *self, size_t copies)
{
    fault_t unused; /* The names have been checked, so add() cannot fail. */
    targets_t repeated = {0};
    for (size_t i = 0; i < self->count * copies; i++) {
        const target_t *original = &self->items[i / copies];
        if (add(&repeated, bytes_of(original->name), original->path, original->version, &unused) <
            0)
            break;
        buffer_set(&repeated.items[i].source, buffer_bytes(&original->source));
        buffer_set(&repeated.items[i].files, buffer_bytes(&original->files));
        buffer_set(&repeated.items[i].tests, buffer_bytes(&original->tests));
    }
    targets_free(self);
    *self = repeated;
}

void target_pack(const target_t *self, packer_t *out)
{
    pack_string(out, "name", self->name);
    pack_string(out, "version", self->version);
    pack_binary(out, "source", buffer_bytes(&self->source));
    pack_binary(out, "files", buffer_bytes(&self->files));
    pack_binary(out, "tests", buffer_bytes(&self->tests));
    pack_string(out, "env", self->environment);
    pack_binary(out, "env_files", buffer_bytes(&self->environment_files));
}

void targets_free(targets_t *self)
{
    for (size_t i = 0; i < self->count; i++)
        target_free(&self->items[i]);
    free(self->items);
}
