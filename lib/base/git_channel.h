/* The channel on which the scheduler of root's `reflex up` asks for git to be run in a repository
 * that is a path (cli/local/git_server.h). It is a pair of packet sockets, and the scheduler has
 * its end as its standard output. The server answers each request with a session. */
#pragma once
#include <limits.h>

#include "base/base.h"

typedef struct {
    char is_push; /* It asks for receive-pack if it is not 0, and otherwise for upload-pack. */
    char path[PATH_MAX];
} git_request_t;

/* One end of each of two stream sockets. */
typedef struct {
    int protocol_fd; /* git's standard input and output */
    int errors_fd;   /* git's standard error. When the scheduler closes it, git is ended. */
} git_session_t;

#define GIT_SESSION_NONE ((git_session_t){-1, -1})

void git_session_close(git_session_t *self);

/* Whether this process was given a channel. */
bool git_channel_exists(void);
/* Any thread may call this. Returns 0 or a negative errno. */
int git_channel_ask(const char *path, bool is_push, git_session_t *ret_session);
/* Answers a request. A session that is GIT_SESSION_NONE says that none could be made. */
void git_channel_answer(int fd, git_session_t session);
