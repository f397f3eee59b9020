/* Makes a candidate: it merges a change into a commit, and commits the result.
 *
 * `git merge-tree` cannot be told the merge's base before git 2.40. So the tree to merge into is
 * first committed on the change's own parent, which makes that parent the base. */
#include "base/text.h"
#include "scheduler/landing/git/doubts.h"

/* Commits the files of the revision `files` on `parent`. Both derive from `commits`. */
static int make_scaffold(mirror_t *self, const char *files, const char *parent,
                         const char *const *commits, object_id_t *ret_commit, fault_t *fault)
{
    CLEANUP(memory_free) char *tree = string_format("%s^{tree}", files);
    command_t command = {
        WORDS("git", "-c", "user.name=Reflex", "-c", "user.email=reflex", "commit-tree", "-p",
              parent, tree),
        WORDS("GIT_AUTHOR_DATE=@" SCAFFOLD_TIME, "GIT_COMMITTER_DATE=@" SCAFFOLD_TIME),
    };
    return local_ask_id(self, command, commits, ret_commit, fault);
}

int mirror_make_revert(mirror_t *self, const char *commit, object_id_t *ret_change, fault_t *fault)
{
    CLEANUP(memory_free) char *before = string_format("%s^", commit);
    return make_scaffold(self, before, commit, WORDS(commit), ret_change, fault);
}

void pick_free(pick_t *self)
{
    buffer_free(&self->paths);
}

static int check_clean_merge(mirror_t *self, const char *change, const char *onto, pick_t *pick,
                             fault_t *fault)
{
    CLEANUP(memory_free) char *name = string_format("%s^{tree}", onto);
    object_id_t before;
    command_t command = {WORDS("git", "rev-parse", "--verify", name)};
    if (local_ask_id(self, command, NULL, &before, fault) < 0)
        return fault_code(fault);
    if (string_is(before.text, pick->tree.text)) {
        pick->outcome = PICK_EMPTY;
        return 0;
    }
    if (doubts_find(self, change, pick->tree.text, &pick->paths, fault) < 0)
        return fault_code(fault);
    pick->outcome = pick->paths.size > 0 ? PICK_AMBIGUOUS : PICK_MERGED;
    return 0;
}

int mirror_pick(mirror_t *self, const char *change, const char *onto, pick_t *ret_pick,
                fault_t *fault)
{
    CLEANUP(memory_free) char *base = string_format("%s^", change);
    CLEANUP(answer_free) answer_t answer = {0};
    object_id_t ours;
    if (make_scaffold(self, onto, base, WORDS(change, onto), &ours, fault) < 0)
        return fault_code(fault);
    command_t command = {WORDS("git", "merge-tree", "--write-tree", "--name-only", "--no-messages",
                               "-z", ours.text, change)};
    if (local_try(self, command, NULL, &answer, fault) < 0)
        return fault_code(fault);

    /* git prints the merged tree and then the paths that conflict, for which its status is 1. */
    bytes_t rest = buffer_bytes(&answer.output), field;
    if (answer.status > 1 || local_shows_damage(&answer) || !bytes_split(&rest, '\0', &field) ||
        !object_id_parse(field, &ret_pick->tree))
        return local_explain(self, NULL, &answer, fault);
    if (answer.status == 0)
        return check_clean_merge(self, change, onto, ret_pick, fault);
    ret_pick->outcome = PICK_CONFLICTS;
    while (bytes_split(&rest, '\0', &field) && field.size > 0) {
        /* git moves a file that is in a folder's way to PATH~SIDE, which is no path of the user's.
         */
        CLEANUP(memory_free) char *path = bytes_string(field);
        char *side = strrchr(path, '~');
        if (side && (string_is(side + 1, ours.text) || string_is(side + 1, change)))
            *side = '\0';
        text_add_clean(&ret_pick->paths, bytes_of(path));
        buffer_append(&ret_pick->paths, "", 1);
    }
    return 0;
}

/* Leaves out the characters that would end a name, an address or their line. */
static void add_identity(buffer_t *commit, const char *text)
{
    for (; *text; text++)
        if ((unsigned char)*text >= ' ' && *text != '<' && *text != '>')
            buffer_append(commit, text, 1);
}

static void add_person(buffer_t *commit, const char *role, person_t person, int64_t time_s)
{
    buffer_format(commit, "%s ", role);
    add_identity(commit, person.name);
    buffer_add(commit, bytes_of(" <"));
    add_identity(commit, person.email);
    buffer_format(commit, "> %" PRId64 " +0000\n", time_s);
}

/* The object is written out here, since releases of `git commit-tree` trim names differently. */
int mirror_commit(mirror_t *self, const commit_spec_t *spec, object_id_t *ret_commit,
                  fault_t *fault)
{
    CLEANUP(buffer_free) buffer_t commit = {0};
    buffer_format(&commit, "tree %s\nparent %s\n", spec->tree, spec->parent);
    add_person(&commit, "author", spec->author, spec->time_s);
    add_person(&commit, "committer", spec->committer, spec->time_s);
    buffer_add(&commit, bytes_of("\n"));
    text_add_clean(&commit, spec->message);
    if (commit.data[commit.size - 1] != '\n')
        buffer_add(&commit, bytes_of("\n"));
    command_t command = {WORDS("git", "hash-object", "-w", "-t", "commit", "--stdin"),
                         .input = buffer_bytes(&commit)};
    return local_ask_id(self, command, WORDS(spec->parent, spec->tree), ret_commit, fault);
}
