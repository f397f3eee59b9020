/* The part of store/db.h that waits for the news of other processes' commits, with LISTEN. */
#include <poll.h>

#include "store/db.h"
#include "store/db_private.h"

void db_set_local_news(db_t *self, local_news_t local_news)
{
    self->local_news = local_news;
}

/* A notification ends with "@ORIGIN", which tells this process's own from those of others. */
static bool is_own(const db_t *self, const char *news)
{
    const char *origin = strchr(news, '@');
    return self->local_news.news && origin &&
           strtoll(origin + 1, NULL, 10) == self->local_news.origin;
}

int db_await_news(db_t *self, int stop_fd, int timeout_ms, news_t *ret_news, fault_t *fault)
{
    if (!self->connection.is_listening) {
        db_script(self, "LISTEN " NEWS_CHANNEL);
        int r = db_finish(self, 0, fault);
        self->connection.is_listening = r == 0;
        *ret_news = (news_t){.job_min = 1,
                             .job_max = INT64_MAX,
                             .queued = INT64_MAX,
                             .revoked = 1,
                             .flows = 1,
                             .catalog = 1};
        return r;
    }
    for (;;) {
        PGnotify *notification = PQnotifies(self->connection.pg);
        if (notification) {
            bool is_known = is_own(self, notification->extra);
            *ret_news = news_parse(notification->extra);
            PQfreemem(notification);
            if (is_known)
                continue;
            return 0;
        }
        struct pollfd fds[] = {{stop_fd, POLLIN}, {PQsocket(self->connection.pg), POLLIN}};
        if (poll(fds, ARRAY_LEN(fds), timeout_ms) == 0) {
            *ret_news = (news_t){0};
            return 0;
        }
        if (fds[0].revents)
            return fault_set(fault, -EINTR, "stopped");
        if (!PQconsumeInput(self->connection.pg)) {
            db_connection_fail(&self->connection, "listening");
            return db_finish(self, 0, fault);
        }
    }
}
