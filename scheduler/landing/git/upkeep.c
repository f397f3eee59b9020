/* Opens, closes, tidies and removes mirrors. */
#include "scheduler/landing/git/local.h"

int mirror_open(const mirror_options_t *options, mirror_t **ret_mirror, fault_t *fault)
{
    CLEANUP(mirror_close) mirror_t *self = memory_new(1, sizeof(*self));
    *self = (mirror_t){
        .folder = FOLDER_NONE,
        .runner = {.timeout_ms = options->timeout_ms,
                   .keep_going = options->keep_going,
                   .context = options->context},
        .named_branch = options->branch ? string_format("%s", options->branch) : NULL,
        .repo_mb = options->repo_mb,
    };
    remote_init(&self->remote, options);
    if (folder_open(&self->folder, options->folder, options->project_id, options->url,
                    &self->runner, fault) < 0)
        return fault_wrap(fault, "the scheduler cannot keep a mirror (REFLEX_MIRROR_DIR)");
    self->runner.repository = self->folder.repository;
    self->runner.temporary = self->folder.temporary;
    self->runner.lock_fd = self->folder.fd;
    *ret_mirror = self;
    self = NULL;
    return 0;
}

void mirror_close(mirror_t **self_p)
{
    mirror_t *self = *self_p;
    if (!self)
        return;
    runner_close(&self->runner);
    folder_close(&self->folder);
    remote_free(&self->remote);
    free(self->named_branch);
    free(self->branch);
    memory_free(self_p);
}

int mirror_tidy(mirror_t *self, fault_t *fault)
{
    if (!self->branch || !folder_take_turn_to_tidy(&self->folder))
        return 0;
    folder_remove_unused(self->folder.parent, 0);
    CLEANUP(answer_free) answer_t answer = {0};
    return local_run(self, (command_t){WORDS("git", "gc", "--auto", "--quiet")}, NULL, &answer,
                     fault);
}

size_t mirror_list_projects(const char *folder, int64_t **ret_ids)
{
    return folder_list_projects(folder, ret_ids);
}

void mirror_remove(const char *folder, int64_t project_id)
{
    folder_remove_unused(folder, project_id);
}
