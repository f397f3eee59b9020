#include "store/news.h"

void news_add_job(news_t *self, int64_t job_id)
{
    self->job_min = self->job_min ? MIN(self->job_min, job_id) : job_id;
    self->job_max = MAX(self->job_max, job_id);
}

bool news_covers(const news_t *self, int64_t job_id)
{
    return job_id >= self->job_min && job_id <= self->job_max;
}

char *news_format(const news_t *self)
{
    if (!self->job_max && !self->queued && !self->revoked)
        return NULL;
    return string_format("%" PRId64 " %" PRId64 " %" PRId64 " %" PRId64, self->job_min,
                         self->job_max, self->queued, self->revoked);
}

news_t news_parse(const char *text)
{
    news_t news;
    char *rest;
    news.job_min = strtoll(text, &rest, 10);
    news.job_max = strtoll(rest, &rest, 10);
    news.queued = strtoll(rest, &rest, 10);
    news.revoked = strtoll(rest, &rest, 10);
    return news;
}
