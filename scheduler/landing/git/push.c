/* Moves the remote's branch, and tells from git's answer whether it has moved. */
#include <unistd.h>

#include "base/git_channel.h"
#include "rules/project/project.h"
#include "scheduler/landing/git/local.h"

/* git says "stale info" if it finds the branch elsewhere before it sends. The others are the
 * remote's words for a branch that has moved while the push was under way. */
static bool has_lost_race(const char *summary, const answer_t *answer)
{
    return strstr(summary, "(stale info)") || strstr(summary, "incorrect old value") ||
           strstr(summary, "but expected") ||
           (strstr(answer->errors.data, "cannot lock ref") &&
            strstr(answer->errors.data, "but expected"));
}

static push_outcome_t read_rejection(mirror_t *self, const char *summary, answer_t *answer,
                                     fault_t *fault)
{
    if (has_lost_race(summary, answer)) {
        fault_write(fault, -EAGAIN, "somebody else has moved the branch");
        return PUSH_BRANCH_MOVED;
    }
    CLEANUP(buffer_free) buffer_t quoted = {0};
    buffer_format(&answer->errors, "\n%s", summary + strcspn(summary, "("));
    remote_quote(&self->remote, buffer_bytes(&answer->errors), &quoted);
    const char *path = project_url_path(self->remote.url);
    if (path && !git_channel_exists() && access(path, W_OK) < 0 && errno == EACCES) {
        buffer_add(&quoted, bytes_of("; "));
        remote_add_fix_for_path(&quoted);
    }
    fault_write(fault, -EACCES, "the remote refuses the push: %s", quoted.data);
    return PUSH_REFUSED;
}

/* The line for the branch is "FLAG\tFROM:TO\tSUMMARY". Its flag is a space if the branch has moved
 * on, "=" if it was there already, and "!" otherwise. */
static push_outcome_t read_answer(mirror_t *self, const char *refspec, answer_t *answer,
                                  fault_t *fault)
{
    for (bytes_t rest = buffer_bytes(&answer->output), line, flag, refs;
         bytes_split(&rest, '\n', &line);) {
        if (!bytes_split(&line, '\t', &flag) || !bytes_split(&line, '\t', &refs) ||
            !bytes_is(refs, refspec))
            continue;
        if (bytes_is(flag, " ") || bytes_is(flag, "="))
            return PUSH_DONE;
        CLEANUP(memory_free) char *summary = bytes_string(line);
        if (strstr(summary, "[rejected]") == summary ||
            strstr(summary, "[remote rejected]") == summary)
            return read_rejection(self, summary, answer, fault);
    }
    int r = remote_explain(&self->remote, answer, fault);
    fault_prepend(fault, "cannot push");
    if (local_shows_damage(answer))
        folder_remove_repository(&self->folder);
    return r == -EACCES ? PUSH_REFUSED : PUSH_UNKNOWN;
}

/* The lease makes the push depend on the branch being at `tip`, but would also let it drop commits.
 * The check of ancestry is what rules that out. */
push_outcome_t mirror_push(mirror_t *self, const char *tip, const char *commit, fault_t *fault)
{
    int r = mirror_is_ancestor(self, tip, commit, fault);
    if (r == 0)
        fault_write(fault, -EINVAL, "%s is not pushed, since it does not follow %s", commit, tip);
    if (r <= 0)
        return r == 0 ? PUSH_REFUSED : PUSH_UNKNOWN;

    CLEANUP(memory_free)
    char *lease = string_format("--force-with-lease=refs/heads/%s:%s", self->branch, tip);
    CLEANUP(memory_free) char *refspec = string_format("%s:refs/heads/%s", commit, self->branch);
    CLEANUP(answer_free) answer_t answer = {0};
    if (remote_run(&self->remote, &self->runner,
                   WORDS("git", "push", "--porcelain", "--no-verify", "--no-recurse-submodules",
                         lease, "--", self->remote.url, refspec),
                   &answer, fault) < 0) {
        fault_prepend(fault, "cannot push");
        return PUSH_UNKNOWN;
    }
    return read_answer(self, refspec, &answer, fault);
}
