#include "scheduler/landing/lander.h"

#include "base/log.h"
#include "scheduler/landing/candidate.h"
#include "scheduler/landing/failure.h"
#include "scheduler/landing/trouble.h"

#define PAUSE_MS_MIN 250
/* The longest pause, as a multiple of REFLEX_LANDING_FETCH_MS. */
#define PAUSE_FETCHES_MAX 3
#define QUEUE_SHARE_MS_MIN 50

/* Each kind of work backs off by itself, and has its own trouble. So a fetch that works does not
 * hide a push that is refused. The first kind that has trouble is the one that is shown. */
typedef enum {
    WORK_FETCH,
    WORK_PUSH,
    WORK_CANDIDATES,
    WORK_SERVING, /* Giving the tip to the flows that wait for it. */
    WORK_COUNT,
} work_t;

typedef struct {
    fault_t trouble; /* Its message is empty if there is none. */
    int64_t pause_ms, retry_at_ms;
} backoff_t;

typedef struct {
    claim_t *claim;
    mirror_folder_t *folder;
    branch_t branch;
    line_t line;
    backoff_t backoffs[WORK_COUNT];
    int64_t tip_seen_ms;
    /* After a fetch the queue's work goes first for as long as that fetch took. Otherwise a stream
     * of new patches and a slow remote would starve the queue. */
    int64_t queue_first_until_ms;
} lander_t;

/* Notes how a piece of work has ended. Trouble with the database is the main thread's to report,
 * and a push that has lost a race is no trouble at all. */
static void note(lander_t *self, work_t work, int status, const fault_t *fault)
{
    backoff_t *backoff = &self->backoffs[work];
    if (status >= 0) {
        *backoff = (backoff_t){0};
        return;
    }
    if (status != -EAGAIN && status != -ESTALE)
        backoff->trouble = trouble_with_name(fault, self->line.project);
    int64_t pause_ms_max = PAUSE_FETCHES_MAX * self->claim->settings->landing_fetch_ms;
    backoff->pause_ms = status == -EAGAIN
                            ? PAUSE_MS_MIN
                            : MIN(MAX(2 * backoff->pause_ms, PAUSE_MS_MIN), pause_ms_max);
    backoff->retry_at_ms = clock_ms() + backoff->pause_ms;
}

static bool may_try(const lander_t *self, work_t work)
{
    return clock_ms() >= self->backoffs[work].retry_at_ms;
}

/* Makes the project's `trouble` say what is wrong now. */
static int show_trouble(const lander_t *self, fault_t *fault)
{
    const char *trouble = NULL, *shown = self->line.trouble;
    for (const backoff_t *it = self->backoffs; !trouble && it < self->backoffs + WORK_COUNT; it++)
        trouble = it->trouble.message[0] ? it->trouble.message : NULL;
    if (trouble == shown || string_is(trouble, shown))
        return 0;
    return trouble_set(self->claim, trouble, fault);
}

/* An earlier lander's trouble stands until the same work has been tried again. */
static void inherit_trouble(lander_t *self)
{
    work_t work = line_has_push(&self->line) ? WORK_PUSH : WORK_FETCH;
    if (self->line.trouble)
        fault_write(&self->backoffs[work].trouble, -EIO, "%s", self->line.trouble);
}

static bool has_work(const line_t *line)
{
    return line->is_tip_awaited || line->queue.count > 0 || line->is_check_due;
}

/* A failure no longer matters once nothing waits for that work, unless it shows that the project's
 * settings have never worked. */
static void drop_spent_trouble(lander_t *self)
{
    const line_t *line = &self->line;
    bool is_needed[WORK_COUNT] = {
        [WORK_FETCH] = has_work(line) || line->has_check_failed,
        [WORK_PUSH] = line_has_push(line),
        [WORK_CANDIDATES] = line->queue.count > 0,
        [WORK_SERVING] = line->is_tip_awaited,
    };
    for (work_t work = 0; work < WORK_COUNT; work++)
        if (!is_needed[work])
            self->backoffs[work] = (backoff_t){0};
}

/* The trouble is stored first, so that a crash between the two cannot lose it. If either write
 * fails, the check stays due and is made again. */
static void settle_check(const lander_t *self, bool has_worked)
{
    fault_t unused;
    if (show_trouble(self, &unused) < 0)
        return;
    db_t *db = claim_begin(self->claim);
    db_send(db, lander_set_remote_check, value_number(self->claim->project_id),
            value_number(has_worked));
    claim_commit(self->claim, db, 0, &unused);
}

static void fetch(lander_t *self)
{
    int64_t started_ms = clock_ms();
    fault_t fault;
    CLEANUP(buffer_free) buffer_t waiting = {0};
    const char *folder;
    int r = mirror_folder_path(self->folder, &folder, &fault);
    if (r == 0 && self->line.is_tip_awaited)
        r = branch_list_waiting(&self->branch, &waiting, &fault);
    if (r == 0)
        r = branch_fetch(&self->branch, folder, &fault);
    note(self, WORK_FETCH, r, &fault);
    if (r != -EAGAIN && (self->line.is_check_due || self->line.has_check_failed))
        settle_check(self, r == 0);
    if (r == 0 && waiting.data && may_try(self, WORK_SERVING))
        note(self, WORK_SERVING,
             branch_serve_waiting(&self->branch, buffer_bytes(&waiting), &fault), &fault);
    self->tip_seen_ms = clock_ms();
    self->queue_first_until_ms =
        self->tip_seen_ms + MAX(self->tip_seen_ms - started_ms, QUEUE_SHARE_MS_MIN);
}

static int carry_out(lander_t *self, queue_action_t action, fault_t *fault)
{
    branch_t *branch = &self->branch;
    switch (action.verb) {
    case QUEUE_MAKE:
        return candidate_make(branch, &self->line, action.entry, action.parent, NULL, fault);
    case QUEUE_RESTORE:
        return candidate_restore(branch, &self->line, action.entry, fault);
    case QUEUE_DISCARD:
        return candidate_discard(branch, action.entry, fault);
    case QUEUE_RETRY:
        return candidate_retry(branch, action.entry, fault);
    case QUEUE_PUSH:
        return branch_push(branch, &self->line.queue, action.entry, fault);
    case QUEUE_FAIL:
        return failure_begin(branch, action.entry, fault);
    case QUEUE_GIVE_UP:
        return failure_give_up(branch, action.entry, fault);
    case QUEUE_BISECT:
        return failure_bisect(branch, &self->line, action.entry, fault);
    case QUEUE_WAIT:
        break;
    }
    return 0;
}

static void act(lander_t *self, queue_action_t action)
{
    fault_t fault;
    int r = carry_out(self, action, &fault);
    /* A push that was never made, as when the mirror fails, is like any other local failure. */
    bool was_pushed = action.verb == QUEUE_PUSH && (r >= 0 || r == -ESTALE || r == -EREMOTEIO);
    /* Restoring may work each time that the candidate behind fails, so it ends no trouble. */
    if (r < 0 || action.verb != QUEUE_RESTORE)
        note(self, was_pushed ? WORK_PUSH : WORK_CANDIDATES, r, &fault);
    if (r >= 0 && was_pushed)
        self->tip_seen_ms = clock_ms();
    /* The next fetch makes a damaged mirror anew. */
    if (r < 0 && r != -EAGAIN)
        self->branch.tip = (object_id_t){0};
    if (r == -ENOENT)
        line_forget_made(&self->line);
}

static void tidy(const lander_t *self)
{
    fault_t fault;
    if (self->branch.mirror && mirror_tidy(self->branch.mirror, &fault) < 0 &&
        !claim_is_over(self->claim))
        log_warning("mirror_untidy", "%s", fault.message);
}

/* Does the one thing that is most due. Returns when to look again if no wake comes first. */
static int64_t take_turn(lander_t *self)
{
    queue_t *queue = &self->line.queue;
    int64_t now_ms = clock_ms();
    int64_t fetch_at_ms = self->tip_seen_ms + self->claim->settings->landing_fetch_ms;
    if (self->line.is_tip_awaited)
        fetch_at_ms = MIN(fetch_at_ms, self->backoffs[WORK_SERVING].retry_at_ms);

    queue_action_t action = {QUEUE_WAIT};
    if (self->line.is_check_due || !string_is(queue->tip, self->branch.tip.text)) {
        fetch_at_ms = 0;
    } else if (may_try(self, WORK_CANDIDATES)) {
        queue->may_push = may_try(self, WORK_PUSH);
        action = queue_next(queue);
        if (action.verb == QUEUE_WAIT && self->backoffs[WORK_CANDIDATES].pause_ms > 0) {
            self->backoffs[WORK_CANDIDATES] = (backoff_t){0};
            return 0;
        }
    }
    fetch_at_ms = MAX(fetch_at_ms, self->backoffs[WORK_FETCH].retry_at_ms);
    if (action.verb != QUEUE_WAIT && now_ms < MAX(fetch_at_ms, self->queue_first_until_ms)) {
        act(self, action);
        return 0;
    }
    if (now_ms >= fetch_at_ms) {
        fetch(self);
        return 0;
    }
    tidy(self); /* A busy project's lander may never finish. */
    int64_t next_ms = fetch_at_ms;
    for (const backoff_t *it = self->backoffs; it < self->backoffs + WORK_COUNT; it++)
        if (it->retry_at_ms > now_ms)
            next_ms = MIN(next_ms, it->retry_at_ms);
    return next_ms;
}

/* Returns 1 if the claim has been released. */
static int finish(lander_t *self, fault_t *fault)
{
    tidy(self);
    /* The next lander may start as soon as the claim is released, and it needs the mirror's lock.
     */
    mirror_close(&self->branch.mirror);
    self->branch.tip = (object_id_t){0};
    return claim_release(self->claim, self->line.wakes, fault);
}

/* A failure that keeps the lander from writing the project's trouble goes to the log, once. */
static void log_failure(const fault_t *fault, fault_t *logged)
{
    if (fault->code == -EAGAIN || fault->code == -ECANCELED ||
        string_is(fault->message, logged->message))
        return;
    *logged = *fault;
    log_warning("lander_failed", "%s", fault->message);
}

static bool work(lander_t *self)
{
    fault_t fault, logged = {0};
    for (bool is_first = true; !claim_is_over(self->claim);) {
        int64_t next_ms = 0;
        int r = line_load(&self->line, self->claim, &fault);
        if (r == 0) {
            if (is_first)
                inherit_trouble(self);
            is_first = false;
            drop_spent_trouble(self);
            r = show_trouble(self, &fault);
        }
        if (r == 0 && has_work(&self->line))
            next_ms = take_turn(self);
        else if (r == 0 && (r = finish(self, &fault)) > 0)
            return true;
        if (r < 0) {
            log_failure(&fault, &logged);
            next_ms = clock_ms() + PAUSE_MS_MIN;
        }
        mailbox_wait(self->claim->wakes, MAX(next_ms - clock_ms(), 0));
    }
    return false;
}

bool lander_run(claim_t *claim, mirror_folder_t *folder)
{
    lander_t self = {claim, folder, {claim}};
    bool is_idle = work(&self);
    mirror_close(&self.branch.mirror);
    line_free(&self.line);
    return is_idle;
}
