#include "cli/targets.h"

#include <dirent.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/name.h"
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
    file_hash_t hash;
    if (path && workspace_hash(path, &hash))
        pack_binary(&arguments, "source_hash", (bytes_t){hash.bytes, sizeof(hash.bytes)});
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
                  buffer_t *out, fault_t *fault)
{
    CLEANUP(packer_free) packer_t arguments = {0};
    CLEANUP(message_destroy) message_t *reply = NULL;
    pack_map(&arguments, NULL);
    pack_text(&arguments, "name", name);
    pack_text(&arguments, "version", version);
    pack_end(&arguments);
    if (session_call(session, OP_reflex_source, &arguments, &reply, fault) < 0)
        return fault_code(fault);
    return payload_read(client_chunks(session->client), wire_bytes(message_body(reply), which), out,
                        fault);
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

static int load_source(target_t *target, session_t *session, fault_t *fault)
{
    CLEANUP(buffer_free) buffer_t source = {0};
    int r = file_read(AT_FDCWD, target->path, PAYLOAD_VALUE_MAX, &source, fault);
    if (r == -EFBIG)
        return fault_set(fault, -E2BIG, "%s is far past the limit on a source (REFLEX_SOURCE_MB)",
                         target->path);
    if (r == 0)
        r = session_connect(session, fault);
    if (r < 0)
        return r;
    return payload_make(client_chunks(session->client), buffer_bytes(&source), &target->source,
                        fault);
}

int targets_load(targets_t *self, session_t *session, char **words, size_t count, fault_t *fault)
{
    int r = 0;
    for (size_t i = 0; r == 0 && i < count; i++)
        r = resolve(self, session, words[i], fault);
    for (size_t i = 0; r == 0 && i < self->count; i++)
        if (self->items[i].path)
            r = load_source(&self->items[i], session, fault);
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
    pack_binary(out, "tests", buffer_bytes(&self->tests));
    pack_string(out, "env", self->environment);
    pack_binary(out, "env_files", buffer_bytes(&self->environment_files));
}

void targets_free(targets_t *self)
{
    for (size_t i = 0; i < self->count; i++) {
        target_t *target = &self->items[i];
        free(target->name);
        free(target->path);
        free(target->version);
        free(target->environment);
        buffer_free(&target->environment_files);
        buffer_free(&target->source);
        buffer_free(&target->tests);
    }
    free(self->items);
}
