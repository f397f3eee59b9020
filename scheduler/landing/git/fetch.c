/* Brings a mirror up to date with its remote, and makes it first if it is missing or damaged. */
#include "base/text.h"
#include "rules/project/project.h"
#include "scheduler/landing/git/local.h"

#define HEADS "refs/heads/"
#define TIP_REF "refs/remotes/tip"
#define SHA256_DIGITS 64
/* This code stays inside the module. It asks for another try, with a new repository. */
#define DAMAGED (-EUCLEAN)

static int fail_without_branch(const char *branch, fault_t *fault)
{
    if (!branch)
        return fault_set(fault, -EIO,
                         "the remote's HEAD names no branch that it has; push a first commit, or "
                         "name the branch with `reflex project set PROJECT branch=NAME`");
    return fault_set(fault, -EIO,
                     "the remote has no branch '%s'; push one, or name another with `reflex "
                     "project set PROJECT branch=NAME`",
                     branch);
}

static int explain(mirror_t *self, const answer_t *answer, fault_t *fault)
{
    remote_explain(&self->remote, answer, fault);
    if (!self->folder.has_repository || !local_shows_damage(answer))
        return fault_code(fault);
    folder_remove_repository(&self->folder);
    return fault->code = DAMAGED;
}

/* Finds out the branch's name, and makes the repository, for which it needs the kind of hash. A
 * line is "ID\tREF", or "ref: TARGET\tREF" for a symbolic ref. */
static int look(mirror_t *self, char **branch, fault_t *fault)
{
    CLEANUP(memory_free) char *ref = *branch ? string_format(HEADS "%s", *branch) : NULL;
    const char *wanted = ref ? ref : "HEAD", *symbolic = "ref: " HEADS;
    CLEANUP(answer_free) answer_t answer = {0};
    if (remote_run(&self->remote, &self->runner,
                   WORDS("git", "ls-remote", "--symref", "--", self->remote.url, wanted), &answer,
                   fault) < 0)
        return fault_code(fault);
    if (answer.status != 0)
        return explain(self, &answer, fault);
    object_id_t tip = {0};
    for (bytes_t rest = buffer_bytes(&answer.output), line, value; bytes_split(&rest, '\n', &line);)
        if (bytes_split(&line, '\t', &value) && bytes_is(line, wanted) &&
            !object_id_parse(value, &tip) && !*branch &&
            bytes_is(bytes_slice(value, 0, strlen(symbolic)), symbolic) && text_is_clean(value))
            *branch = bytes_string(bytes_slice(value, strlen(symbolic), SIZE_MAX));
    if (!*branch || !tip.text[0])
        return fail_without_branch(self->named_branch, fault);
    if (self->folder.has_repository)
        return 0;
    return folder_make_repository(&self->folder,
                                  strlen(tip.text) == SHA256_DIGITS ? "sha256" : "sha1", fault);
}

/* The tags are copied as they are, with none left over, since they are a part of each tarball. */
static int download(mirror_t *self, const char *branch, fault_t *fault)
{
    if (project_check_branch(bytes_of(branch), fault) < 0)
        return fault_code(fault);
    CLEANUP(memory_free) char *refspec = string_format("+" HEADS "%s:" TIP_REF, branch);
    CLEANUP(answer_free) answer_t answer = {0};
    int r = remote_run(&self->remote, &self->runner,
                       WORDS("git", "fetch", "--quiet", "--prune", "--no-tags", "--update-shallow",
                             "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules",
                             "--", self->remote.url, refspec, "+refs/tags/*:refs/tags/*"),
                       &answer, fault);
    if (r < 0)
        folder_clear_leftovers(&self->folder);
    if (r < 0 || answer.status == 0)
        return r;
    return strstr(answer.errors.data, "couldn't find remote ref")
               ? fail_without_branch(branch, fault)
               : explain(self, &answer, fault);
}

static int try_fetch(mirror_t *self, object_id_t *ret_tip, fault_t *fault)
{
    CLEANUP(memory_free)
    char *branch = self->named_branch ? string_format("%s", self->named_branch) : NULL;
    if (((!branch || !self->folder.has_repository) && look(self, &branch, fault) < 0) ||
        download(self, branch, fault) < 0)
        return fault_code(fault);
    free(self->branch);
    self->branch = string_format("%s", branch);
    command_t command = {WORDS("git", "rev-parse", "--verify", (TIP_REF "^{commit}"))};
    int r = local_ask_id(self, command, NULL, ret_tip, fault);
    return r < 0 && !self->folder.has_repository ? DAMAGED : r;
}

int mirror_fetch(mirror_t *self, object_id_t *ret_tip, fault_t *fault)
{
    int r = try_fetch(self, ret_tip, fault);
    if (r == DAMAGED)
        r = try_fetch(self, ret_tip, fault);
    if (r == 0)
        return 0;
    if (r != -ECANCELED && r != -ETIMEDOUT)
        fault->code = -EIO;
    return fault_wrap(fault, "cannot fetch");
}

const char *mirror_branch(const mirror_t *self)
{
    return self->branch;
}
