/* A mirror is a bare copy of a project's branch on a scheduler's disk. The lander fetches into it,
 * makes candidates in it, and pushes from it. It holds no state that matters: whatever it lacks can
 * be fetched or made again, with the same ids. This module uses no database.
 *
 * Nothing is ever checked out, and git reads no configuration but ours. So no hook, filter or
 * submodule of the repository runs. The folder git/ has the parts: runner.h runs git, remote.h
 * hands it the credentials, and folder.h keeps the mirror's files.
 *
 * One thread uses a mirror at a time. Commits are named by their full ids. Besides the codes that
 * each function names, any may return these:
 *
 *     -ECANCELED   `keep_going` has returned false.
 *     -ETIMEDOUT   A command has passed its time limit.
 *     -ENOENT      The mirror lacks a commit that was named.
 *
 * A mirror that turns out to be damaged is made anew by the next mirror_fetch(). A fault's message
 * is clean text that holds no credential, so it may be stored and shown. */
#pragma once
#include "base/payload.h"

typedef struct mirror mirror_t;

/* The id of a commit or a tree in hexadecimal, by SHA-1 or SHA-256. */
typedef struct {
    char text[65];
} object_id_t;

/* The mirror copies all of these. */
typedef struct {
    const char *folder; /* It has all the mirrors of this host, and is made if it is missing. */
    int64_t project_id;
    const char *url;
    const char *branch; /* NULL stands for the branch that the remote's HEAD names. */
    /* The values of the secrets GIT_TOKEN, GIT_SSH_KEY and GIT_KNOWN_HOSTS. Each may be absent. */
    bytes_t token, ssh_key, known_hosts;
    int64_t timeout_ms; /* For each command. */
    int64_t repo_mb;    /* The setting REFLEX_REPO_MB. */
    /* This is called about ten times a second while a command runs, or the mirror's lock is
     * awaited. If it returns false, the command is ended. It may be NULL. */
    bool (*keep_going)(void *context);
    void *context;
} mirror_options_t;

/* Locks the project's mirror until mirror_close(), and clears what a killed git has left in it. If
 * another scheduler of this host keeps the lock, a second mirror is used. It asks nothing of the
 * remote. */
int mirror_open(const mirror_options_t *options, mirror_t **ret_mirror, fault_t *fault);
void mirror_close(mirror_t **self_p);

/* Fetches the branch and the remote's tags, and gives the branch's tip. Call it before the
 * functions below. A fault says what is wrong with the remote or the credentials, and names the
 * fix. */
int mirror_fetch(mirror_t *self, object_id_t *ret_tip, fault_t *fault);
/* Returns the short name of the branch that the last fetch took. */
const char *mirror_branch(const mirror_t *self);

/* These two return 1 for yes and 0 for no. A commit is its own ancestor, and a commit that the
 * mirror lacks is the ancestor of none. */
int mirror_has_commit(mirror_t *self, const char *commit, fault_t *fault);
int mirror_is_ancestor(mirror_t *self, const char *ancestor, const char *commit, fault_t *fault);

/* Lists the first parents that lead from `to` back to `from`, the oldest first, with `to` and
 * without `from`. The caller frees `*ret_commits`. */
int mirror_list_commits(mirror_t *self, const char *from, const char *to, object_id_t **ret_commits,
                        size_t *ret_count, fault_t *fault);

/* Gives the name of a commit's author and its message's first line, as clean text of bounded size.
 */
int mirror_describe(mirror_t *self, const char *commit, buffer_t *ret_author, buffer_t *ret_subject,
                    fault_t *fault);

/* A "change" is a commit that is never pushed, and stands for its difference from its parent. */

/* Makes the change that writes `exported` over `base`. export_load() in rules/repository/export.h
 * gives `exported`. Returns -EBADMSG if those files can never be committed, with the reason. */
int mirror_make_change(mirror_t *self, const char *base, bytes_t exported, object_id_t *ret_change,
                       fault_t *fault);
/* Makes the change that undoes `commit`. */
int mirror_make_revert(mirror_t *self, const char *commit, object_id_t *ret_change, fault_t *fault);

typedef struct {
    enum {
        PICK_MERGED,
        PICK_CONFLICTS,
        PICK_AMBIGUOUS, /* It merges, but perhaps into a copy of the lines that it was made for. */
        PICK_EMPTY,     /* The commit has all of the change already. */
    } outcome;
    object_id_t tree; /* For PICK_MERGED. */
    buffer_t
        paths; /* The files that conflict or are in doubt, as clean text. A NUL follows each. */
} pick_t;

void pick_free(pick_t *self);
/* Merges a change into `onto` three ways, as `git cherry-pick` does. `*ret_pick` starts as {0}. */
int mirror_pick(mirror_t *self, const char *change, const char *onto, pick_t *ret_pick,
                fault_t *fault);

typedef struct {
    const char *name, *email;
} person_t;

typedef struct {
    const char *tree, *parent;
    person_t author, committer;
    int64_t time_s; /* Since the epoch. */
    bytes_t message;
} commit_spec_t;

/* The same spec gives the same commit in every mirror. */
int mirror_commit(mirror_t *self, const commit_spec_t *spec, object_id_t *ret_commit,
                  fault_t *fault);

/* Appends the patch that turns `from` into `to`, with renames and binary files. Returns -EFBIG if
 * it is larger than PAYLOAD_VALUE_MAX. */
int mirror_diff(mirror_t *self, const char *from, const char *to, buffer_t *out, fault_t *fault);

/* Gives a hash of the names that a tarball has besides its commit: the branch's and the tags. */
int mirror_hash_refs(mirror_t *self, object_id_t *ret_hash, fault_t *fault);

/* Stores a commit's files as a tarball (base/tarball.h), as `reflex ci` would send them from a
 * clone that has the branch at this commit. The same commit and tags give the same tarball.
 *
 * `stored` is a tarball whose chunks `store` is sure to keep, such as the parent's, or is absent.
 * Those chunks are not put again. `store` is used only after the last command has ended, so it may
 * open a transaction. Returns -EFBIG if the tree is past REFLEX_REPO_MB, or -ENODATA if it has no
 * file. */
int mirror_pack(mirror_t *self, const char *commit, bytes_t stored, const chunk_store_t *store,
                buffer_t *ret_tarball, fault_t *fault);

typedef enum {
    PUSH_DONE,
    PUSH_BRANCH_MOVED, /* The branch is not at `tip`, and this push has changed nothing. */
    PUSH_REFUSED,      /* The remote has said no, and this push has changed nothing. */
    PUSH_UNKNOWN,      /* There was no answer. The push may have worked, or may yet. */
} push_outcome_t;

/* Moves the branch from `tip` to `commit`, only if it is at `tip`, and only if `commit` descends
 * from that. Unless the push is done, `fault` says why, with the remote's own words. */
push_outcome_t mirror_push(mirror_t *self, const char *tip, const char *commit, fault_t *fault);

/* Collects the mirror's garbage, and removes this host's mirrors that have not been opened for a
 * week. It does so at most once an hour, so call it whenever there is nothing else to do. */
int mirror_tidy(mirror_t *self, fault_t *fault);

/* Gives the project's id of each mirror in `folder`, and returns their number. A project may have
 * several. The caller frees `*ret_ids`. */
size_t mirror_list_projects(const char *folder, int64_t **ret_ids);
/* Removes a project's mirrors, but for any that is open. */
void mirror_remove(const char *folder, int64_t project_id);
