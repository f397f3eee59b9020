#include "store/news.h"

void news_add_job(news_t *self, int64_t job_id)
{
    self->job_min = self->job_min ? MIN(self->job_min, job_id) : job_id;
    self->job_max = MAX(self->job_max, job_id);
}

void news_add_log(news_t *self, int64_t job_id)
{
    self->log_min = self->log_min ? MIN(self->log_min, job_id) : job_id;
    self->log_max = MAX(self->log_max, job_id);
}

void news_add_queued(news_t *self, int64_t count, bool choosy)
{
    self->queued += count;
    self->revoked += choosy;
}

bool news_is_empty(const news_t *self)
{
    return !self->job_max && !self->queued && !self->revoked && !self->flows && !self->log_max &&
           !self->catalog;
}

bool news_covers(const news_t *self, int64_t job_id)
{
    return job_id >= self->job_min && job_id <= self->job_max;
}

bool news_covers_logs(const news_t *self, int64_t job_id)
{
    return job_id >= self->log_min && job_id <= self->log_max;
}

char *news_format(const news_t *self)
{
    if (news_is_empty(self))
        return NULL;
    return string_format("%" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64
                         " %" PRId64 " %" PRId64,
                         self->job_min, self->job_max, self->queued, self->revoked, self->flows,
                         self->log_min, self->log_max, self->catalog);
}

news_t news_parse(const char *text)
{
    news_t news;
    char *rest;
    news.job_min = strtoll(text, &rest, 10);
    news.job_max = strtoll(rest, &rest, 10);
    news.queued = strtoll(rest, &rest, 10);
    news.revoked = strtoll(rest, &rest, 10);
    news.flows = strtoll(rest, &rest, 10);
    news.log_min = strtoll(rest, &rest, 10);
    news.log_max = strtoll(rest, &rest, 10);
    news.catalog = strtoll(rest, &rest, 10);
    return news;
}
