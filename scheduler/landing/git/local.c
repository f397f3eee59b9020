#include "scheduler/landing/git/local.h"

#include "base/text.h"

#define SHA1_DIGITS 40
#define SHA256_DIGITS 64

static const char *const signs_of_damage[] = {
    "corrupt",
    " is empty",
    "bad object",
    "bad ref",
    "broken ref",
    "error: Could not read ",
    "missing blob",
    "missing tree",
    "unable to read",
    "unable to unpack",
    "packfile",
    "packed-refs",
    "index file",
    "cannot lock ref",
    "unresolved delta",
    "did not send all necessary objects",
    "fatal: not a git repository",
    "mismatched algorithms",
};

bool local_shows_damage(const answer_t *answer)
{
    for (size_t i = 0; i < ARRAY_LEN(signs_of_damage); i++)
        if (answer_complains_of(answer, signs_of_damage[i]))
            return true;
    return false;
}

bool object_id_parse(bytes_t text, object_id_t *ret_id)
{
    object_id_t id = {0};
    text = text_trim(text);
    if (text.size != SHA1_DIGITS && text.size != SHA256_DIGITS)
        return false;
    memcpy(id.text, text.data, text.size);
    if (strspn(id.text, "0123456789abcdef") != text.size)
        return false;
    *ret_id = id;
    return true;
}

int local_try(mirror_t *self, command_t command, const char *const *commits, answer_t *ret_answer,
              fault_t *fault)
{
    if (!self->folder.has_repository || !self->branch)
        return fault_set(fault, -EIO, "the scheduler's mirror has to be fetched again");
    for (object_id_t id; commits && *commits; commits++)
        if (!object_id_parse(bytes_of(*commits), &id) || !string_is(id.text, *commits))
            return fault_set(fault, -ENOENT, "a commit must be named by its full id");
    return runner_run(&self->runner, command, ret_answer, fault);
}

static int give_up(mirror_t *self, const answer_t *answer, fault_t *fault)
{
    CLEANUP(buffer_free) buffer_t quoted = {0};
    remote_quote(&self->remote, buffer_bytes(&answer->errors), &quoted);
    folder_remove_repository(&self->folder);
    return fault_set(fault, -EIO,
                     "git has failed in the scheduler's mirror, which will be made "
                     "again (%s)",
                     quoted.data);
}

int local_has_commit(mirror_t *self, const char *commit, fault_t *fault)
{
    CLEANUP(answer_free) answer_t answer = {0};
    command_t command = {WORDS("git", "cat-file", "--batch-check=%(objecttype)"),
                         .input = bytes_of(commit)};
    int r = local_try(self, command, WORDS(commit), &answer, fault);
    if (r < 0)
        return r == -ENOENT ? 0 : r;
    if (answer.status != 0 || local_shows_damage(&answer))
        return give_up(self, &answer, fault);
    return string_is(answer.output.data, "commit\n");
}

int local_explain(mirror_t *self, const char *const *commits, const answer_t *answer,
                  fault_t *fault)
{
    for (; commits && *commits; commits++) {
        int r = local_has_commit(self, *commits, fault);
        if (r <= 0)
            return r < 0 ? r : fault_set(fault, -ENOENT, "the branch has no commit %s", *commits);
    }
    return give_up(self, answer, fault);
}

int local_run(mirror_t *self, command_t command, const char *const *commits, answer_t *ret_answer,
              fault_t *fault)
{
    if (local_try(self, command, commits, ret_answer, fault) < 0)
        return fault_code(fault);
    return ret_answer->status == 0 ? 0 : local_explain(self, commits, ret_answer, fault);
}

int local_ask_id(mirror_t *self, command_t command, const char *const *commits, object_id_t *ret_id,
                 fault_t *fault)
{
    CLEANUP(answer_free) answer_t answer = {0};
    if (local_run(self, command, commits, &answer, fault) < 0)
        return fault_code(fault);
    return object_id_parse(buffer_bytes(&answer.output), ret_id) ? 0
                                                                 : give_up(self, &answer, fault);
}
