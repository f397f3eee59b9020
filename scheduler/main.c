/* reflex-scheduler does what no request asks for at that moment. Its main thread ticks: it expires
 * leases, and ends the jobs that can no longer run. Between ticks it listens for news, and nudges
 * the threads that advance flows, ask the model and land patches. Notifications and retention have
 * threads of their own. All its state is in the database, so any number of schedulers may run. */
#include "base/log.h"
#include "base/process.h"
#include "model/model.h"
#include "scheduler/effects/notifier.h"
#include "scheduler/effects/question_pool.h"
#include "scheduler/expiry.h"
#include "scheduler/flow_pool.h"
#include "scheduler/landing/pool.h"
#include "scheduler/retention.h"
#include "store/job.h"
#include "store/schema_guard.h"

#define TICKS_A_LEASE 5
#define TICK_MS_MAX 1000
/* With no job in the queue, news brings nearly all the work. */
#define IDLE_TICKS_A_LOOK 3
#define PRUNE_EVERY_MS ((int64_t)3600 * 1000)
/* The sweep for what can no longer succeed takes longer as more waits, so it is held to a share of
 * the time. */
#define SWEEP_ONE_PART_IN 20
#define SWEEP_EVERY_MS_MAX 10000

static const char about[] =
    "reflex-scheduler takes promotions, patches, builds and CI runs to their ends, lands\n"
    "patches, asks the model, notifies, and takes back the jobs of silent workers. It has no\n"
    "options.\n"
    "Settings: REFLEX_DATABASE_URL, REFLEX_LEASE_MS, REFLEX_SECRETS_KEY, the limits, and those of\n"
    "landing, retention, the model, the webhook and mail; docs/settings.md has them.\n";

/* Some work is not done at every tick. These say when it is next due. */
typedef struct {
    int64_t prune_at_ms, sweep_at_ms, ticks;
} timers_t;

/* A broker whose commit is held up, as by a missing standby, cannot say so. The scheduler does. */
static int check_commits(db_t *db, fault_t *fault)
{
    row_t stalled = db_query(db, fleet_stalled);
    return db_finish(
        db, row_exists(stalled) ? fault_set(fault, -EAGAIN, "%.*s", ROW_FORMAT(stalled, "why")) : 0,
        fault);
}

static int reread_sources(db_t *db, fault_t *fault)
{
    db_begin(db);
    job_reread_sources(db);
    return db_finish(db, 0, fault);
}

/* Returns 1 if the fleet is idle, so that this tick has only seen to the leases. */
static int tick(db_t *db, timers_t *timers, fault_t *fault)
{
    if (clock_ms() >= timers->prune_at_ms) {
        timers->prune_at_ms = clock_ms() + PRUNE_EVERY_MS;
        db_query(db, bookkeeping_prune);
        db_query(db, backlog_fold);
        db_query(db, tally_fold);
        if (db_finish(db, 0, fault) < 0)
            return fault_code(fault);
    }
    bool is_idle = !row_number(db_query(db, backlog_any), "has_jobs");
    if (db_finish(db, 0, fault) < 0 || check_commits(db, fault) < 0 ||
        expiry_take_leases(db, fault) < 0)
        return fault_code(fault);
    if (is_idle && timers->ticks++ % IDLE_TICKS_A_LOOK != 0)
        return 1;
    if (question_pool_expire(db, fault) < 0)
        return fault_code(fault);
    int spent = expiry_end_spent(db, fault);
    int64_t started_ms = clock_ms();
    if (started_ms < timers->sweep_at_ms)
        return spent;
    int refused = expiry_refuse_hopeless(db, fault);
    int reread = reread_sources(db, fault);
    timers->sweep_at_ms =
        started_ms + MIN(SWEEP_ONE_PART_IN * (clock_ms() - started_ms), SWEEP_EVERY_MS_MAX);
    return spent < 0 ? spent : MIN(refused, reread);
}

/* Waits until there is news for a flow (1), it is `until_ms` (0), or a signal comes (-EINTR). */
static int await(db_t *db, int signals, int64_t until_ms)
{
    bool has_news = false;
    while (clock_ms() < until_ms) {
        news_t news;
        fault_t unused; /* the next tick reports an outage */
        int timeout_ms = (int)MAX(until_ms - clock_ms(), 0);
        if (db_await_news(db, signals, has_news ? 0 : timeout_ms, &news, &unused) < 0)
            return process_signals_wait(signals, timeout_ms) ? -EINTR : 0;
        /* What has gathered is read first, so that one pass serves it all. */
        if (has_news && news_is_empty(&news))
            return 1;
        has_news |= news.flows > 0;
    }
    return process_signals_wait(signals, 0) ? -EINTR : has_news;
}

static void run(db_t *db, flow_pool_t *flow_pool, question_pool_t *question_pool,
                lander_pool_t *lander_pool, int signals)
{
    int64_t every_ms = MIN(db_settings(db)->lease_ms / TICKS_A_LEASE, TICK_MS_MAX);
    int64_t tick_at_ms = 0;
    timers_t timers = {0};
    fault_t fault = {0}, said = {0};
    for (int has_news; (has_news = await(db, signals, tick_at_ms)) >= 0; said = fault) {
        int r = has_news ? 1 : tick(db, &timers, &fault);
        if (has_news || r != 1)
            flow_pool_nudge(flow_pool);
        question_pool_nudge(question_pool);
        /* The claims are renewed even if the tick has failed, but its failure is the one to log. */
        if (lander_pool_look(lander_pool, db, r < 0 ? &(fault_t){0} : &fault) < 0)
            r = fault_code(&fault);
        if (!has_news)
            tick_at_ms = clock_ms() + every_ms;
        if (r == 0)
            fault.message[0] = '\0';
        else if (r < 0 && !string_is(fault.message, said.message))
            log_warning("tick_failed", "%s", fault.message);
    }
}

int main(int argc, char **argv)
{
    settings_t settings;
    process_start_daemon(argc, argv, about, &settings);
    int signals = process_signals_open(0);

    fault_t fault;
    CLEANUP(schema_guard_destroy) schema_guard_t *guard = NULL;
    CLEANUP(db_destroy) db_t *db = NULL;
    CLEANUP(notifier_destroy) notifier_t *notifier = NULL;
    CLEANUP(retention_destroy) retention_t *retention = NULL;
    CLEANUP(question_pool_destroy) question_pool_t *question_pool = NULL;
    CLEANUP(flow_pool_destroy) flow_pool_t *flow_pool = NULL;
    CLEANUP(lander_pool_destroy) lander_pool_t *lander_pool = NULL;
    if (transfer_start(&fault) < 0 || model_check(&settings, &fault) < 0 ||
        db_new(&settings, &db, &fault) < 0 || notifier_new(&settings, &notifier, &fault) < 0 ||
        schema_guard_start(&settings, signals, &guard, &fault) < 0 ||
        notifier_start(notifier, &fault) < 0 ||
        retention_start(&settings, &retention, &fault) < 0 ||
        question_pool_start(&settings, &question_pool, &fault) < 0 ||
        flow_pool_start(&settings, &flow_pool, &fault) < 0 ||
        lander_pool_start(&settings, &lander_pool, &fault) < 0)
        return process_end_daemon(&fault);

    log_info("ready", "the scheduler is running");
    process_notify_ready();
    run(db, flow_pool, question_pool, lander_pool, signals);
    return process_end_daemon(schema_guard_fault(guard, NULL));
}
