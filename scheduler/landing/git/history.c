/* Answers questions about the commits that a mirror has. */
#include "base/text.h"
#include "scheduler/landing/git/local.h"

#define DESCRIPTION_BYTES_MAX 200

int mirror_has_commit(mirror_t *self, const char *commit, fault_t *fault)
{
    return local_has_commit(self, commit, fault);
}

/* A wrong "no" could land a patch twice, so a commit that damage has taken must not count as one
 * that was never there. git also says no, with a complaint, if it cannot read a commit between. */
int mirror_is_ancestor(mirror_t *self, const char *ancestor, const char *commit, fault_t *fault)
{
    CLEANUP(answer_free) answer_t answer = {0};
    const char *const *commits = WORDS(ancestor, commit);
    command_t command = {WORDS("git", "merge-base", "--is-ancestor", ancestor, commit)};
    int r = local_try(self, command, commits, &answer, fault);
    if (r == 0 && (answer.status == 0 || (answer.status == 1 && answer.errors.size == 0)))
        return answer.status == 0;
    if (r == 0)
        r = local_explain(self, commits, &answer, fault);
    if (r != -ENOENT)
        return r;
    command_t walk = {WORDS("git", "rev-list", "--count", commit)};
    return local_run(self, walk, WORDS(commit), &answer, fault);
}

int mirror_list_commits(mirror_t *self, const char *from, const char *to, object_id_t **ret_commits,
                        size_t *ret_count, fault_t *fault)
{
    CLEANUP(answer_free) answer_t answer = {0};
    command_t command = {
        WORDS("git", "rev-list", "--first-parent", "--reverse", to, "--not", from)};
    if (local_run(self, command, WORDS(from, to), &answer, fault) < 0)
        return fault_code(fault);
    object_id_t *commits = NULL, id;
    size_t count = 0;
    for (bytes_t rest = buffer_bytes(&answer.output), line;
         bytes_split(&rest, '\n', &line) && object_id_parse(line, &id);) {
        commits = memory_grow(commits, count, sizeof(id));
        commits[count++] = id;
    }
    *ret_commits = commits;
    *ret_count = count;
    return 0;
}

static void take_line(bytes_t *rest, buffer_t *out)
{
    bytes_t line = bytes_of("");
    bytes_split(rest, '\n', &line);
    buffer_set(out, bytes_of(""));
    text_add_clean(out, text_head(line, DESCRIPTION_BYTES_MAX));
}

int mirror_describe(mirror_t *self, const char *commit, buffer_t *ret_author, buffer_t *ret_subject,
                    fault_t *fault)
{
    CLEANUP(answer_free) answer_t answer = {0};
    command_t command = {
        WORDS("git", "rev-list", "--no-walk", "--no-commit-header", "--format=%an%n%s", commit)};
    if (local_run(self, command, WORDS(commit), &answer, fault) < 0)
        return fault_code(fault);
    bytes_t rest = buffer_bytes(&answer.output);
    take_line(&rest, ret_author);
    take_line(&rest, ret_subject);
    return 0;
}

int mirror_diff(mirror_t *self, const char *from, const char *to, buffer_t *out, fault_t *fault)
{
    CLEANUP(answer_free) answer_t answer = {0};
    command_t command = {WORDS("git", "diff-tree", "-r", "--binary", "--find-renames", from, to)};
    if (local_run(self, command, WORDS(from, to), &answer, fault) < 0)
        return fault_wrap(fault, "cannot make the patch between two commits");
    buffer_add(out, buffer_bytes(&answer.output));
    return 0;
}
