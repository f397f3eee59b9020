#include "cli/workspace/reflex_file.h"

#include <sys/stat.h>

#include "base/file.h"
#include "cli/targets.h"
#include "cli/view/terminal.h"
#include "cli/workspace/beside.h"
#include "cli/workspace/workspace.h"

/* The hash of a version with files cannot be checked without its history, so any file that declares
 * some may hold it. */
static bool holds(const char *root, folder_t folder, bytes_t name, bytes_t hash)
{
    CLEANUP(memory_free) char *path = workspace_path(root, folder, name);
    return workspace_file_is(path, hash) || beside_may_be_declared_in(path);
}

bool reflex_file_is_misplaced(const char *root, bytes_t name, bytes_t state, bytes_t hash)
{
    if (bytes_is(state, "quarantined"))
        return holds(root, FOLDER_SANDBOX, name, hash) || holds(root, FOLDER_VERIFIED, name, hash);
    CLEANUP(memory_free) char *verified = workspace_path(root, FOLDER_VERIFIED, name);
    if (bytes_is(state, "verified"))
        return access(verified, F_OK) < 0 && holds(root, FOLDER_SANDBOX, name, hash);
    return state.data &&
           (holds(root, FOLDER_QUARANTINE, name, hash) || workspace_file_is(verified, hash));
}

typedef struct {
    session_t *session;
    bytes_t name;
    const listing_t *versions;
    char *paths[FOLDER_COUNT];
} reflex_file_t;

static void reflex_file_free(reflex_file_t *self)
{
    for (folder_t folder = 0; folder < FOLDER_COUNT; folder++)
        free(self->paths[folder]);
}

/* Returns the version whose content the file in this folder has, or NULL. */
static wire_t *version_in(const reflex_file_t *self, folder_t folder)
{
    return beside_find_version(self->paths[folder], self->versions->items, self->versions->count,
                               NULL);
}

static bool has_state(wire_t *version, const char *state)
{
    return bytes_is(wire_bytes(version, "state"), state);
}

static bool exists(const reflex_file_t *self, folder_t folder)
{
    return access(self->paths[folder], F_OK) == 0;
}

static int rename_new(const char *from, const char *to)
{
    return renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE);
}

int reflex_file_set_aside(const char *path, fault_t *fault)
{
    for (int number = 1; access(path, F_OK) == 0; number++) {
        CLEANUP(memory_free) char *aside = string_format("%s.%d", path, number);
        if (rename_new(path, aside) == 0)
            terminal_note("kept the file that was in the way as %s", aside);
        else if (errno != EEXIST)
            return fault_errno(fault, "cannot move %s aside", path);
    }
    return 0;
}

int reflex_file_write_own_folder(const char *path, const source_files_t *files, fault_t *fault)
{
    CLEANUP(memory_free) char *folder = beside_own_folder(path);
    if (reflex_file_set_aside(folder, fault) < 0 || beside_write(folder, files, fault) < 0)
        return fault_code(fault);
    terminal_note("the draft's files are in %s/", folder);
    return 0;
}

static void note_move(const reflex_file_t *self, folder_t to)
{
    terminal_note("moved %.*s.py to %s/", BYTES_FORMAT(self->name), workspace_folder(to));
}

static int move(const reflex_file_t *self, folder_t from, folder_t to, fault_t *fault)
{
    CLEANUP(memory_free) char *files_from = beside_own_folder(self->paths[from]);
    CLEANUP(memory_free) char *files_to = beside_own_folder(self->paths[to]);
    if (file_make_parents(AT_FDCWD, self->paths[to], fault) < 0 ||
        reflex_file_set_aside(self->paths[to], fault) < 0 ||
        reflex_file_set_aside(files_to, fault) < 0)
        return fault_code(fault);
    if (rename_new(files_from, files_to) < 0 && errno != ENOENT)
        return fault_errno(fault, "cannot move %s to %s", files_from, files_to);
    if (rename_new(self->paths[from], self->paths[to]) < 0)
        return fault_errno(fault, "cannot move %s to %s", self->paths[from], self->paths[to]);
    note_move(self, to);
    return 0;
}

/* If the user has changed the verified file itself, that file is a draft. This moves it to the
 * sandbox, or sets it aside if the sandbox has a file already. */
static int move_edited_file(const reflex_file_t *self, fault_t *fault)
{
    if (!exists(self, FOLDER_VERIFIED) || has_state(version_in(self, FOLDER_VERIFIED), "verified"))
        return 0;
    return exists(self, FOLDER_SANDBOX) ? reflex_file_set_aside(self->paths[FOLDER_VERIFIED], fault)
                                        : move(self, FOLDER_VERIFIED, FOLDER_SANDBOX, fault);
}

/* Returns the mode of the file that the verified file comes from, or replaces. */
static mode_t mode_to_keep(const reflex_file_t *self)
{
    struct stat status;
    for (folder_t folder = 0; folder < FOLDER_COUNT; folder++)
        if (stat(self->paths[folder], &status) == 0)
            return status.st_mode & 0777;
    return 0666;
}

/* Removes the file in this folder, whose content the fleet has as `version`. The files beside it
 * stay, unless they are in a folder of its own, since other reflexes may use them too. */
static bool remove_copy(const reflex_file_t *self, folder_t folder, wire_t *version)
{
    beside_remove(self->paths[folder], version);
    return unlink(self->paths[folder]) == 0;
}

static int write_verified(const reflex_file_t *self, const source_bundle_t *content, fault_t *fault)
{
    const char *path = self->paths[FOLDER_VERIFIED];
    CLEANUP(memory_free) char *folder = beside_own_folder(path);
    mode_t mode = mode_to_keep(self);
    if (move_edited_file(self, fault) < 0)
        return fault_code(fault);
    beside_remove(path, version_in(self, FOLDER_VERIFIED));
    if (file_make_parents(AT_FDCWD, path, fault) < 0 || reflex_file_set_aside(folder, fault) < 0 ||
        beside_write(folder, &content->files, fault) < 0)
        return fault_code(fault);
    return file_replace(path, mode, buffer_bytes(&content->source), fault);
}

/* Writes the serving version as the verified file, and removes the copy that was promoted. If the
 * verified file is right already, a copy in the sandbox was made by `reflex edit`, and stays. */
static int write_serving(const reflex_file_t *self, wire_t *serving, fault_t *fault)
{
    bool is_promoted;
    if (beside_find_version(self->paths[FOLDER_VERIFIED], &serving, 1, &is_promoted) && is_promoted)
        return 0;
    CLEANUP(source_bundle_free) source_bundle_t content = {0};
    if (targets_fetch(self->session, self->name, wire_bytes(serving, "version"), "promoted",
                      &content, fault) < 0 ||
        write_verified(self, &content, fault) < 0)
        return fault_code(fault);
    for (folder_t folder = 0; folder < FOLDER_COUNT; folder++)
        if (folder != FOLDER_VERIFIED && version_in(self, folder) == serving &&
            remove_copy(self, folder, serving))
            note_move(self, FOLDER_VERIFIED);
    return 0;
}

/* A quarantined version's file belongs there, except for the copy of a promoted version that
 * `reflex edit` has put in the sandbox to be mended. */
static bool belongs_in_quarantine(const reflex_file_t *self, folder_t folder)
{
    wire_t *version = version_in(self, folder);
    bool is_draft = folder == FOLDER_SANDBOX && wire_get(version, "promoted_at");
    return has_state(version, "quarantined") && !is_draft;
}

int reflex_file_place(session_t *session, bytes_t name, const listing_t *versions, fault_t *fault)
{
    CLEANUP(reflex_file_free) reflex_file_t self = {session, name, versions};
    for (folder_t folder = 0; folder < FOLDER_COUNT; folder++)
        self.paths[folder] = workspace_path(session->root, folder, name);

    int r = 0;
    if (has_state(version_in(&self, FOLDER_QUARANTINE), "sandbox") &&
        !exists(&self, FOLDER_SANDBOX))
        r = move(&self, FOLDER_QUARANTINE, FOLDER_SANDBOX, fault);
    for (folder_t folder = 0; r == 0 && folder < FOLDER_QUARANTINE; folder++)
        if (belongs_in_quarantine(&self, folder))
            r = move(&self, folder, FOLDER_QUARANTINE, fault);
    for (size_t i = 0; r == 0 && i < versions->count; i++)
        if (wire_bool(versions->items[i], "serving") && has_state(versions->items[i], "verified"))
            r = write_serving(&self, versions->items[i], fault);
    /* A released file that is still in quarantine has another version in its place. It can be
     * removed, because the history has its content. */
    wire_t *released = version_in(&self, FOLDER_QUARANTINE);
    if (r == 0 && released && !has_state(released, "quarantined") &&
        remove_copy(&self, FOLDER_QUARANTINE, released))
        terminal_note("removed %.*s %.*s from %s/; reflex_sandbox/history/ has it",
                      BYTES_FORMAT(name), WIRE_FORMAT(released, "version"),
                      workspace_folder(FOLDER_QUARANTINE));
    return r;
}
