#include "broker/waiters.h"

#include "unit.h"

/* A peer is a letter, and `log` gets "answer A;" or "retry A;" for each call that is handed back.
 * Workers are counted instead, since the order in which they are woken is arbitrary. */
typedef struct {
    waiters_t *waiters;
    buffer_t log;
    int wakes[26];
    char gone;
} bench_t;

static void note(bench_t *self, const char *action, call_t *call)
{
    buffer_format(&self->log, "%s %s;", action, call->peer.routing_id);
    call_destroy(&call);
}

static void retry(void *bench, call_t *call)
{
    note(bench, "retry", call);
}

static void answer(void *bench, call_t *call)
{
    note(bench, "answer", call);
}

static bool wake(void *bench, const peer_t *worker)
{
    bench_t *self = bench;
    self->wakes[worker->routing_id[0] - 'A']++;
    return worker->routing_id[0] != self->gone;
}

static bench_t *bench_new(void)
{
    bench_t *self = memory_new(1, sizeof(*self));
    self->waiters = waiters_new((waiters_actions_t){retry, answer, wake, self});
    return self;
}

static void bench_destroy(bench_t **self_p)
{
    waiters_destroy(&(*self_p)->waiters);
    buffer_free(&(*self_p)->log);
    memory_free(self_p);
}

/* As the broker does when it hands a call to a thread. */
static call_t *dispatched(bench_t *self, char peer, call_t model)
{
    call_t *call = memory_new(1, sizeof(*call));
    *call = model;
    call->peer = (peer_t){model.worker_id != 0, 1, {peer}};
    waiters_mark(self->waiters, call);
    return call;
}

static void hold(bench_t *self, char peer, int64_t job, int64_t until_ms)
{
    call_t model = {.awaited_job = job, .wait_until_ms = until_ms};
    waiters_settle(self->waiters, dispatched(self, peer, model), 0);
}

static void sync_worker(bench_t *self, char peer, int64_t credit)
{
    call_t model = {.worker_id = peer, .credit_left = credit};
    waiters_settle(self->waiters, dispatched(self, peer, model), 0);
}

static int wakes_after(bench_t *self, news_t news)
{
    memset(self->wakes, 0, sizeof(self->wakes));
    waiters_hear(self->waiters, &news);
    int count = 0;
    for (EACH_ROW(wakes, self->wakes))
        count += *wakes;
    return count;
}

#define expect_log(name, bench, want) \
    do { \
        expect_bytes(name, buffer_bytes(&(bench)->log), bytes_of(want)); \
        buffer_free(&(bench)->log); \
    } while (0)

TEST(test_a_call_is_held_only_while_it_waits)
{
    static const struct {
        const char *name;
        int status;
        int64_t job, now_ms;
        const char *log;
    } rows[] = {
        {"awaits nothing", 0, 0, 0, "answer A;"},   {"failed", -ENOENT, 7, 0, "answer A;"},
        {"before its time", 0, 7, 99, ""},          {"at its time", 0, 7, 100, "answer A;"},
        {"after its time", 0, 7, 101, "answer A;"},
    };
    for (EACH_ROW(row, rows)) {
        CLEANUP(bench_destroy) bench_t *bench = bench_new();
        call_t model = {.status = row->status, .awaited_job = row->job, .wait_until_ms = 100};
        waiters_settle(bench->waiters, dispatched(bench, 'A', model), row->now_ms);
        expect_log(row->name, bench, row->log);
    }
}

TEST(test_news_retries_the_calls_that_it_concerns)
{
    CLEANUP(bench_destroy) bench_t *bench = bench_new();
    const int64_t jobs[] = {5, 5, 4, 6, 7, 6};
    for (size_t i = 0; i < ARRAY_LEN(jobs); i++)
        hold(bench, "ABCDEFGH"[i], jobs[i], 100);
    waiters_hear(bench->waiters, &(news_t){.queued = 1, .revoked = 1});
    expect_log("news for workers", bench, "");
    waiters_hear(bench->waiters, &(news_t){5, 6});
    expect_log("first, neighbours and last", bench, "retry A;retry B;retry D;retry F;");
    waiters_hear(bench->waiters, &(news_t){1, 9});
    expect_log("the rest", bench, "retry C;retry E;");
}

TEST(test_news_while_a_thread_has_the_call)
{
    static const struct {
        const char *name;
        int64_t job_before, job_during;
        int others;
        const char *log;
    } rows[] = {
        {"its job, before the thread had it", 7, 1, 0, ""},
        {"its job", 1, 7, 0, "retry A;"},
        {"its job, then others", 1, 7, 63, "retry A;"},
        {"as much as is remembered", 7, 1, 63, ""},
        {"more than is remembered", 1, 7, 64, "retry A;"},
    };
    for (EACH_ROW(row, rows)) {
        CLEANUP(bench_destroy) bench_t *bench = bench_new();
        waiters_hear(bench->waiters, &(news_t){row->job_before, row->job_before});
        call_t *call = dispatched(bench, 'A', (call_t){.awaited_job = 7, .wait_until_ms = 100});
        waiters_hear(bench->waiters, &(news_t){row->job_during, row->job_during});
        for (int i = 0; i < row->others; i++)
            waiters_hear(bench->waiters, &(news_t){1, 1});
        waiters_settle(bench->waiters, call, 0);
        expect_log(row->name, bench, row->log);
    }
}

TEST(test_expiry)
{
    static const struct {
        const char *name;
        int64_t now_ms, next_ms;
        const char *log;
    } steps[] = {
        {"before the first", 99, 100, ""},
        {"at the first", 100, 200, "answer B;answer C;"},
        {"the same moment again", 100, 200, ""},
        {"past the last", 999, INT64_MAX, "answer A;answer D;"},
    };
    CLEANUP(bench_destroy) bench_t *bench = bench_new();
    assert_int_equal(waiters_expire(bench->waiters, 0), INT64_MAX);
    const int64_t ends_ms[] = {300, 100, 100, 200};
    for (size_t i = 0; i < ARRAY_LEN(ends_ms); i++)
        hold(bench, "ABCDEFGH"[i], 7, ends_ms[i]);
    for (EACH_ROW(step, steps)) {
        expect_int(step->name, waiters_expire(bench->waiters, step->now_ms), step->next_ms);
        expect_log(step->name, bench, step->log);
    }
}

TEST(test_wakes_only_as_many_workers_as_needed)
{
    static const struct {
        const char *name;
        news_t news;
        int woken;
    } rows[] = {
        {"results only", {1, 9}, 0},
        {"less than one has room for", {.queued = 1}, 1},
        {"what one has room for", {.queued = 2}, 1},
        {"more than one has room for", {.queued = 3}, 2},
        {"more than all have room for", {.queued = 99}, 3},
        {"a revoked lease, which the full one may hold", {.revoked = 1}, 4},
    };
    for (EACH_ROW(row, rows)) {
        CLEANUP(bench_destroy) bench_t *bench = bench_new();
        for (char peer = 'A'; peer <= (char)'D'; peer++)
            sync_worker(bench, peer, peer == 'B' ? 0 : 2);
        expect_int(row->name, wakes_after(bench, row->news), row->woken);
        expect_int(row->name, bench->wakes[1], row->news.revoked);
    }
}

TEST(test_a_worker_is_woken_once_for_each_sync)
{
    CLEANUP(bench_destroy) bench_t *bench = bench_new();
    sync_worker(bench, 'A', 4);
    sync_worker(bench, 'A', 4);
    assert_int_equal(wakes_after(bench, (news_t){.queued = 99}), 1);
    assert_int_equal(wakes_after(bench, (news_t){.queued = 99}), 0);
    sync_worker(bench, 'A', 4);
    assert_int_equal(wakes_after(bench, (news_t){.queued = 99}), 1);
}

TEST(test_a_worker_that_is_gone_is_passed_over_and_forgotten)
{
    for (char gone = 'A'; gone <= (char)'B'; gone++) {
        CLEANUP(bench_destroy) bench_t *bench = bench_new();
        bench->gone = gone;
        sync_worker(bench, 'A', 1);
        sync_worker(bench, 'B', 1);
        wakes_after(bench, (news_t){.queued = 1});
        assert_int_equal(bench->wakes['B' - gone], 1);
        wakes_after(bench, (news_t){.revoked = 1});
        assert_int_equal(wakes_after(bench, (news_t){.revoked = 1}), 1);
    }
}

TEST(test_news_while_a_thread_has_the_sync)
{
    static const struct {
        const char *name;
        int status;
        int64_t credit;
        news_t news;
        int wakes;
    } rows[] = {
        {"jobs, with room", 0, 1, {.queued = 1}, 1},
        {"jobs, without room", 0, 0, {.queued = 1}, 0},
        {"a revoked lease", 0, 0, {.revoked = 1}, 1},
        {"results only", 0, 1, {1, 9}, 0},
        {"a sync that failed", -EIO, 1, {.queued = 1}, 0},
    };
    for (EACH_ROW(row, rows)) {
        CLEANUP(bench_destroy) bench_t *bench = bench_new();
        call_t model = {.status = row->status, .worker_id = 1, .credit_left = row->credit};
        call_t *call = dispatched(bench, 'A', model);
        waiters_hear(bench->waiters, &row->news);
        waiters_settle(bench->waiters, call, 0);
        expect_log(row->name, bench, "answer A;");
        expect_int(row->name, bench->wakes[0], row->wakes);
    }
}

TEST(test_the_oldest_make_room)
{
    CLEANUP(bench_destroy) bench_t *bench = bench_new();
    call_t model = {.cost = HELD_COST_MAX / 2, .awaited_job = 1, .wait_until_ms = 10};
    for (const char *peer = "ABC"; *peer; peer++)
        waiters_settle(bench->waiters, dispatched(bench, *peer, model), 0);
    assert_string_equal(bench->log.data, "answer A;");
    waiters_expire(bench->waiters, 10);
    for (const char *peer = "DE"; *peer; peer++)
        waiters_settle(bench->waiters, dispatched(bench, *peer, model), 0);
    assert_string_equal(bench->log.data, "answer A;answer B;answer C;");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_oldest_make_room),
        cmocka_unit_test(test_a_call_is_held_only_while_it_waits),
        cmocka_unit_test(test_news_retries_the_calls_that_it_concerns),
        cmocka_unit_test(test_news_while_a_thread_has_the_call),
        cmocka_unit_test(test_expiry),
        cmocka_unit_test(test_wakes_only_as_many_workers_as_needed),
        cmocka_unit_test(test_a_worker_is_woken_once_for_each_sync),
        cmocka_unit_test(test_a_worker_that_is_gone_is_passed_over_and_forgotten),
        cmocka_unit_test(test_news_while_a_thread_has_the_sync),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
