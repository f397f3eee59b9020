/* Runs the git program for the rest of reflex-pack: in the user's repository, which it only reads,
 * or in a scratch repository. The mode says how much of the user's configuration applies. */
#pragma once
#include <sys/types.h>

#include "base/bytes.h"
#include "base/fault.h"

typedef enum {
    /* With the user's configuration, but fetching nothing and starting no program that it names.
     * So the repository may be another user's, as it often is in a container. */
    GIT_TO_READ,
    /* With the user's configuration, and able to fetch what a partial clone lacks. */
    GIT_TO_FETCH,
    /* In a bare repository of ours, with nothing of the user's configuration. */
    GIT_ISOLATED,
} git_mode_t;

typedef struct {
    git_mode_t mode;
    const char *folder;
    const char *objects; /* where new objects go, for GIT_TO_FETCH */
    bytes_t input;       /* git's standard input, or absent */
} git_t;

/* Starts as GIT_PROCESS_NONE. */
typedef struct {
    pid_t pid;
    int output_fd, errors_fd;
} git_process_t;

#define GIT_PROCESS_NONE ((git_process_t){0, -1, -1})
#define GIT_ARGUMENTS(...) ((const char *const[]){__VA_ARGS__, NULL})
/* The code of a fault for exit status 1, by which git says "none" or "no". */
#define GIT_SAID_NO (-ENODATA)

void git_process_free(git_process_t *self);
int git_start(git_t git, const char *const *arguments, git_process_t *process, fault_t *fault);
/* Appends the rest of git's output, and waits for it to end. A fault holds git's own message. */
int git_finish(git_process_t *process, buffer_t *out, fault_t *fault);

/* Does git_start() and then git_finish(). */
int git_run(git_t git, const char *const *arguments, buffer_t *out, fault_t *fault);
/* Runs a command whose first line of output is an object's id, and gives that id. The caller frees
 * it. */
int git_ask_id(git_t git, const char *const *arguments, char **ret_id, fault_t *fault);
