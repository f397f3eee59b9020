#include "worker/credit.h"

#include "base/bytes.h"
#include "base/log.h"
#include "proto/bounds.h"

/* Jobs that finished within this time count as just finished. */
#define AHEAD_WINDOW_MS 100
/* A worker that can start no cell tries one job this often. */
#define REST_MS 1000

void credit_free(credit_t *self)
{
    memory_free(&self->trouble);
}

void credit_note_finish(credit_t *self, const char *trouble, int64_t now_ms)
{
    if (trouble && !string_is(trouble, self->trouble))
        log_error("cannot_start_cells", "%s", trouble);
    free(self->trouble);
    self->trouble = trouble ? string_format("%s", trouble) : NULL;
    self->rest_until_ms = now_ms + REST_MS;
    self->finish_times_ms[self->finish_count++ % CREDIT_AHEAD_MAX] = now_ms;
}

/* Returns how many jobs to keep waiting, beyond one for each slot. */
static int64_t ahead(const credit_t *self, int64_t now_ms)
{
    int64_t count = 0;
    for (size_t i = 0; i < MIN(self->finish_count, CREDIT_AHEAD_MAX); i++)
        count += self->finish_times_ms[i] > now_ms - AHEAD_WINDOW_MS;
    /* Each slot's first finish in the window is left out, since that job may have been a long one.
     */
    return MAX(count - self->slots, 0);
}

int64_t credit_wanted(const credit_t *self, int64_t unfinished, int64_t now_ms)
{
    int64_t total =
        self->trouble ? now_ms >= self->rest_until_ms : self->slots + ahead(self, now_ms);
    return MAX(0, MIN(total - unfinished, SYNC_JOBS_MAX));
}

bool credit_is_running_low(const credit_t *self, int64_t unfinished, int64_t now_ms)
{
    return unfinished < self->slots + ahead(self, now_ms) / 4;
}
