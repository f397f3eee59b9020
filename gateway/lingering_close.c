#include "gateway/lingering_close.h"

#include <sys/epoll.h>
#include <sys/socket.h>

#include "base/file.h"

#define CONNECTIONS_MAX 128
#define LINGER_MS 10000

typedef struct {
    int fd;
    int64_t until_ms;
} closing_socket_t;

struct lingering_close {
    int epoll_fd;
    size_t count;
    closing_socket_t all[CONNECTIONS_MAX];
};

lingering_close_t *lingering_close_new(void)
{
    lingering_close_t *self = memory_new(1, sizeof(*self));
    self->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    assert(self->epoll_fd >= 0);
    return self;
}

void lingering_close_destroy(lingering_close_t **self_p)
{
    if (*self_p) {
        lingering_close_work(*self_p, INT64_MAX);
        fd_close(&(*self_p)->epoll_fd);
    }
    memory_free(self_p);
}

void lingering_close_add(lingering_close_t *self, int fd)
{
    CLEANUP(fd_close) int own = self->count < CONNECTIONS_MAX ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : -1;
    if (own >= 0 &&
        epoll_ctl(self->epoll_fd, EPOLL_CTL_ADD, own, &(struct epoll_event){EPOLLIN}) == 0)
        self->all[self->count++] = (closing_socket_t){fd_take(&own), clock_ms() + LINGER_MS};
}

int lingering_close_fd(const lingering_close_t *self)
{
    return self->epoll_fd;
}

int64_t lingering_close_work(lingering_close_t *self, int64_t now_ms)
{
    int64_t due_ms = INT64_MAX;
    for (size_t i = self->count; i-- > 0;) {
        closing_socket_t *each = &self->all[i];
        /* For TCP, MSG_TRUNC discards without a copy. */
        ssize_t size = recv(each->fd, NULL, MIB, MSG_DONTWAIT | MSG_TRUNC);
        if (now_ms < each->until_ms && (size > 0 || (size < 0 && errno == EAGAIN))) {
            due_ms = MIN(due_ms, each->until_ms);
            continue;
        }
        epoll_ctl(self->epoll_fd, EPOLL_CTL_DEL, each->fd, NULL);
        fd_close(&each->fd);
        *each = self->all[--self->count];
    }
    return due_ms;
}
