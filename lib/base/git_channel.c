#include "base/git_channel.h"

#include <pthread.h>
#include <stdio.h>
#include <sys/socket.h>

#include "base/file.h"

typedef union {
    struct cmsghdr header;
    char space[CMSG_SPACE(sizeof(git_session_t))];
} rights_t;

void git_session_close(git_session_t *self)
{
    fd_close(&self->protocol_fd);
    fd_close(&self->errors_fd);
}

bool git_channel_exists(void)
{
    int type = 0;
    getsockopt(STDOUT_FILENO, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof(type)});
    return type == SOCK_SEQPACKET;
}

int git_channel_ask(const char *path, bool is_push, git_session_t *ret_session)
{
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    git_request_t request = {(char)is_push};
    if (snprintf(request.path, sizeof(request.path), "%s", path) >= (int)sizeof(request.path))
        return -ENAMETOOLONG;
    rights_t rights = {.space = {0}};
    struct msghdr reply = {.msg_iov = &(struct iovec){&(char){0}, 1},
                           .msg_iovlen = 1,
                           .msg_control = &rights,
                           .msg_controllen = sizeof(rights)};
    pthread_mutex_lock(&turn);
    bool is_answered = send(STDOUT_FILENO, &request, sizeof(request), MSG_NOSIGNAL) > 0 &&
                       TEMP_FAILURE_RETRY(recvmsg(STDOUT_FILENO, &reply, MSG_CMSG_CLOEXEC)) > 0;
    pthread_mutex_unlock(&turn);
    if (!is_answered)
        return -EPIPE;
    /* Fewer descriptors arrive if either side has run out of them. */
    git_session_t session = GIT_SESSION_NONE;
    size_t size = MAX(rights.header.cmsg_len, CMSG_LEN(0)) - CMSG_LEN(0);
    memcpy(&session, CMSG_DATA(&rights.header), MIN(size, sizeof(session)));
    if (session.errors_fd < 0) {
        git_session_close(&session);
        return -EMFILE;
    }
    *ret_session = session;
    return 0;
}

void git_channel_answer(int fd, git_session_t session)
{
    rights_t rights = {.space = {0}};
    rights.header = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof(session)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(&rights.header), &session, sizeof(session));
    struct msghdr reply = {.msg_iov = &(struct iovec){&(char){0}, 1},
                           .msg_iovlen = 1,
                           .msg_control = &rights,
                           .msg_controllen = session.errors_fd < 0 ? 0 : sizeof(rights)};
    sendmsg(fd, &reply, MSG_NOSIGNAL);
}
