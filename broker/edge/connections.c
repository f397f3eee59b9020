#include "broker/edge/connections.h"

#include <netinet/in.h>
#include <pthread.h>
#include <sys/socket.h>

#include "base/file.h"
#include "base/log.h"

/* A connection's key is unknown until its first message, so that message has a deadline. The time
 * is enough for 1 MiB on a slow line. */
#define FIRST_MESSAGE_MS_MAX 10000

typedef struct {
    uint64_t cookie;         /* the socket's SO_COOKIE, which the kernel never reuses, or 0 */
    int64_t silent_until_ms; /* 0 once it has sent a message, and `peer` is known */
    peer_t peer;
} connection_t;

struct connections {
    pthread_mutex_t lock;
    int port;
    connection_t *by_fd;
    size_t size;
};

connections_t *connections_new(int port)
{
    connections_t *self = memory_new(1, sizeof(*self));
    *self = (connections_t){PTHREAD_MUTEX_INITIALIZER, port};
    return self;
}

void connections_destroy(connections_t **self_p)
{
    if (*self_p)
        free((*self_p)->by_fd);
    memory_free(self_p);
}

static uint64_t cookie_of(int fd)
{
    uint64_t cookie = 0;
    getsockopt(fd, SOL_SOCKET, SO_COOKIE, &cookie, &(socklen_t){sizeof(cookie)});
    return cookie;
}

static bool is_at_port(int fd, int port)
{
    struct sockaddr_in6 own = {0}; /* Its family and port lie where sockaddr_in has them. */
    return getsockname(fd, (struct sockaddr *)&own, &(socklen_t){sizeof(own)}) == 0 &&
           own.sin6_family != AF_UNIX && ntohs(own.sin6_port) == port;
}

/* Finds or adds the entry for `fd`. The caller holds the lock. ZeroMQ may have closed and reused
 * the descriptor meanwhile, so this returns NULL if it is no longer a peer's socket, and it may
 * return another peer's entry. At worst that peer is disconnected, and connects again. */
static connection_t *find(connections_t *self, int fd)
{
    uint64_t cookie = cookie_of(fd);
    for (; cookie && self->size <= (size_t)fd; self->size++) {
        self->by_fd = memory_grow(self->by_fd, self->size, sizeof(connection_t));
        self->by_fd[self->size].cookie = 0;
    }
    if (!cookie || (self->by_fd[fd].cookie != cookie && !is_at_port(fd, self->port)))
        return NULL;
    if (self->by_fd[fd].cookie != cookie)
        self->by_fd[fd] = (connection_t){cookie, clock_ms() + FIRST_MESSAGE_MS_MAX};
    return &self->by_fd[fd];
}

void connections_expect(connections_t *self, int fd)
{
    pthread_mutex_lock(&self->lock);
    find(self, fd);
    pthread_mutex_unlock(&self->lock);
}

void connections_note(connections_t *self, const peer_t *peer, int fd)
{
    pthread_mutex_lock(&self->lock);
    connection_t *connection = find(self, fd);
    if (connection)
        *connection = (connection_t){connection->cookie, 0, *peer};
    pthread_mutex_unlock(&self->lock);
}

/* Shuts the socket down through a copy of its descriptor, since ZeroMQ may close the original at
 * any moment. */
static bool end(connection_t *connection, int fd)
{
    CLEANUP(fd_close) int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (cookie_of(copy) != connection->cookie || shutdown(copy, SHUT_RDWR) < 0)
        return false;
    connection->cookie = 0;
    return true;
}

curve_key_t *connections_keys(connections_t *self, size_t *ret_count)
{
    pthread_mutex_lock(&self->lock);
    curve_key_t *keys = memory_new(self->size + 1, sizeof(*keys));
    *ret_count = 0;
    for (int fd = 0; (size_t)fd < self->size; fd++) {
        connection_t *each = &self->by_fd[fd];
        if (!each->cookie || each->cookie != cookie_of(fd))
            each->cookie = 0;
        else if (!each->silent_until_ms)
            keys[(*ret_count)++] = each->peer.key;
        else if (clock_ms() >= each->silent_until_ms)
            end(each, fd);
    }
    pthread_mutex_unlock(&self->lock);
    return keys;
}

void connections_end(connections_t *self, const curve_key_t *key)
{
    pthread_mutex_lock(&self->lock);
    for (int fd = 0; (size_t)fd < self->size; fd++) {
        connection_t *each = &self->by_fd[fd];
        if (each->cookie && memcmp(&each->peer.key, key, sizeof(*key)) == 0 && end(each, fd))
            log_about((subject_t){.peer = bytes_of(each->peer.address)}, "info", "connection_ended",
                      "its %s has been revoked", each->peer.is_worker ? "worker's key" : "token");
    }
    pthread_mutex_unlock(&self->lock);
}
