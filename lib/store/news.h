/* What a commit tells every broker and scheduler, through NOTIFY. It only wakes them: the tables
 * are the truth, and a missed notification costs a second at most. */
#pragma once
#include "base/mailbox.h"

#define NEWS_CHANNEL "reflex_news"

typedef struct {
    int64_t job_min, job_max; /* the ids of whatever has ended lie in this range; or 0 */
    int64_t queued;           /* how many jobs became ready for a worker */
    int64_t revoked;          /* how many leases were taken away, or jobs suit only some workers */
    int64_t flows;            /* how many things happened that the scheduler may act on */
    int64_t log_min, log_max; /* likewise, the jobs with new logs */
} news_t;

/* A broker's connections hand their news straight to its loop, which is quicker than the way round
 * through PostgreSQL. */
typedef struct {
    mailbox_t *news; /* It holds news_t, which the receiver frees. */
    int64_t origin;  /* a random number that marks this process's notifications */
} local_news_t;

void news_add_job(news_t *self, int64_t job_id);
void news_add_log(news_t *self, int64_t job_id);
/* With `choosy`, not every worker may be able to run them, so all are woken. */
void news_add_queued(news_t *self, int64_t count, bool choosy);
bool news_is_empty(const news_t *self);
bool news_covers(const news_t *self, int64_t job_id);
bool news_covers_logs(const news_t *self, int64_t job_id);

/* NULL if there is nothing to tell. The caller frees it. */
char *news_format(const news_t *self);
news_t news_parse(const char *text);
