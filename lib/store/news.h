/* News is what a commit tells every broker and scheduler, through PostgreSQL's NOTIFY. Code adds to
 * the news of its unit (db_news()), and db_finish() sends it. News only wakes those who wait: the
 * tables are the truth, and a missed notification costs a second at most. */
#pragma once
#include "base/mailbox.h"

#define NEWS_CHANNEL "reflex_news"

typedef struct {
    int64_t job_min, job_max; /* The ids of what has ended lie in this range, or are 0. */
    int64_t queued;           /* how many jobs became ready for a worker */
    int64_t revoked; /* If this is above 0, every worker is woken, as after a lost lease. */
    int64_t flows;   /* how many things happened that the scheduler may act on */
    int64_t log_min, log_max; /* The ids of the jobs with new logs lie in this range. */
    /* If this is above 0, what serves may have changed, or a token has been revoked. Those who
     * watch the catalog are then served again. */
    int64_t catalog;
} news_t;

/* A broker's connections hand their news straight to its loop, which is quicker than the way round
 * through PostgreSQL. */
typedef struct {
    mailbox_t *news; /* It holds news_t, which the receiver frees. */
    int64_t origin;  /* a random number that marks this process's notifications */
} local_news_t;

void news_add_job(news_t *self, int64_t job_id);
void news_add_log(news_t *self, int64_t job_id);
/* Counts jobs that have become ready. `choosy` says that only some workers may be able to run them,
 * so all workers are woken. */
void news_add_queued(news_t *self, int64_t count, bool choosy);
bool news_is_empty(const news_t *self);
bool news_covers(const news_t *self, int64_t job_id);
bool news_covers_logs(const news_t *self, int64_t job_id);

/* Returns the text of the notification, which the caller frees, or NULL if there is nothing to
 * tell. */
char *news_format(const news_t *self);
news_t news_parse(const char *text);
