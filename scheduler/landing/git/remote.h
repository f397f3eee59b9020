/* Runs the git commands that talk to a project's remote, and explains their failures. It is the
 * only module that handles the project's credentials.
 *
 * A credential reaches git as a file in memory that the command inherits (runner.h). So it is in no
 * argument, variable or URL, and on no disk. Whatever the remote says is masked before it is
 * quoted. */
#pragma once
#include "scheduler/landing/git/runner.h"
#include "scheduler/landing/mirror.h"

/* Starts as {0}. */
typedef struct {
    char *url;
    buffer_t token; /* Without the user. */
    buffer_t login; /* USER:TOKEN in base64. */
    buffer_t ssh_key, known_hosts;
} remote_t;

void remote_init(remote_t *self, const mirror_options_t *options);
void remote_free(remote_t *self);

/* Runs git as runner_run() does. Returns -EINVAL without running it if the URL or the credentials
 * cannot be used, or cannot be used safely. */
int remote_run(const remote_t *self, runner_t *runner, const char *const *arguments,
               answer_t *ret_answer, fault_t *fault);

/* Writes the fault for a command that has failed, with the fix if that is known. Its code is
 * -EACCES if the remote or its host's key was not accepted, so that nothing was sent. */
int remote_explain(const remote_t *self, const answer_t *answer, fault_t *fault);
/* Appends the last of what git and the remote have said, on one line, as printable text. */
void remote_quote(const remote_t *self, bytes_t said, buffer_t *out);
/* Appends what to do about a path that the scheduler's user may not read or write. */
void remote_add_fix_for_path(buffer_t *out);
