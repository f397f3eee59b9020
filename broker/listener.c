#include "broker/listener.h"

#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>

#include "base/file.h"
#include "base/process.h"
#include "store/db.h"

#define RECONNECT_MS 100

struct listener {
    db_t *db;
    mailbox_t *news;
    int stop_fd;
    pthread_t thread;
};

static void *listen_until_stopped(void *argument)
{
    listener_t *self = argument;
    for (;;) {
        news_t news;
        fault_t fault; /* The group thread's heartbeat reports an outage. */
        if (db_await_news(self->db, self->stop_fd, -1, &news, &fault) == 0)
            mailbox_put(self->news, memcpy(memory_new(1, sizeof(news)), &news, sizeof(news)));
        else if (poll(&(struct pollfd){self->stop_fd, POLLIN}, 1, RECONNECT_MS) > 0)
            return NULL;
    }
}

static void release(listener_t **self_p)
{
    db_destroy(&(*self_p)->db);
    fd_close(&(*self_p)->stop_fd);
    memory_free(self_p);
}

int listener_new(const settings_t *settings, local_news_t local_news, listener_t **ret_listener,
                 fault_t *fault)
{
    listener_t *self = memory_new(1, sizeof(*self));
    *self = (listener_t){.news = local_news.news, .stop_fd = eventfd(0, EFD_CLOEXEC)};
    int r = db_new(settings, &self->db, fault);
    if (r == 0)
        db_set_local_news(self->db, local_news);
    if (r == 0)
        r = self->stop_fd < 0
                ? fault_errno(fault, "cannot make a descriptor")
                : process_start_thread(&self->thread, listen_until_stopped, self, fault);
    if (r < 0)
        release(&self);
    else
        *ret_listener = self;
    return r;
}

void listener_destroy(listener_t **self_p)
{
    if (!*self_p)
        return;
    eventfd_write((*self_p)->stop_fd, 1);
    pthread_join((*self_p)->thread, NULL);
    release(self_p);
}
