#include "base/mailbox.h"

#include <czmq.h>
#include <sys/eventfd.h>

#include "base/file.h"

struct mailbox {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    zlistx_t *items;
    /* This eventfd is made on first use, so a mailbox that nobody polls costs no system calls. */
    int fd;
    bool closed;
};

mailbox_t *mailbox_new(void)
{
    mailbox_t *self = memory_new(1, sizeof(*self));
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->changed, NULL);
    self->items = zlistx_new();
    self->fd = -1;
    return self;
}

void mailbox_destroy(mailbox_t **self_p)
{
    if (!*self_p)
        return;
    zlistx_destroy(&(*self_p)->items);
    fd_close(&(*self_p)->fd);
    memory_free(self_p);
}

void mailbox_put(mailbox_t *self, void *item)
{
    pthread_mutex_lock(&self->lock);
    zlistx_add_end(self->items, item);
    if (self->fd >= 0 && zlistx_size(self->items) == 1)
        eventfd_write(self->fd, 1);
    pthread_mutex_unlock(&self->lock);
    pthread_cond_signal(&self->changed);
}

/* Removes an item, or the first item if `handle` is null. The caller holds the lock. */
static void *detach(mailbox_t *self, void *handle)
{
    void *item = zlistx_detach(self->items, handle);
    eventfd_t ignored;
    if (item && self->fd >= 0 && zlistx_size(self->items) == 0)
        eventfd_read(self->fd, &ignored);
    return item;
}

void *mailbox_take(mailbox_t *self)
{
    return mailbox_wait(self, 0);
}

void *mailbox_wait(mailbox_t *self, int64_t timeout_ms)
{
    int64_t until_ms = clock_ms() + timeout_ms;
    struct timespec until = {until_ms / 1000, until_ms % 1000 * 1000000};
    pthread_mutex_lock(&self->lock);
    while (timeout_ms > 0 && !self->closed && zlistx_size(self->items) == 0)
        if (pthread_cond_clockwait(&self->changed, &self->lock, CLOCK_MONOTONIC, &until) != 0)
            break;
    void *item = detach(self, NULL);
    pthread_mutex_unlock(&self->lock);
    return item;
}

bool mailbox_withdraw(mailbox_t *self, void *item)
{
    pthread_mutex_lock(&self->lock);
    void *handle = zlistx_find(self->items, item);
    if (handle)
        detach(self, handle);
    pthread_mutex_unlock(&self->lock);
    return handle != NULL;
}

void mailbox_close(mailbox_t *self)
{
    pthread_mutex_lock(&self->lock);
    self->closed = true;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
}

bool mailbox_is_closed(mailbox_t *self)
{
    pthread_mutex_lock(&self->lock);
    bool closed = self->closed;
    pthread_mutex_unlock(&self->lock);
    return closed;
}

int mailbox_fd(mailbox_t *self)
{
    pthread_mutex_lock(&self->lock);
    if (self->fd < 0)
        self->fd = eventfd(zlistx_size(self->items) > 0, EFD_CLOEXEC | EFD_NONBLOCK);
    assert(self->fd >= 0);
    pthread_mutex_unlock(&self->lock);
    return self->fd;
}
