#include "rules/landing/blame.h"

/* With the first run, the batches make 3, 6, 12 and 24 runs on each tree. */
#define FIRST_BATCH 2
#define SECOND_BATCH 5
#define SIGNIFICANCE (1.0 / 900)

int blame_next_batch(int ordered)
{
    int total = FIRST_BATCH;
    while (total <= ordered)
        total = 2 * total + 1;
    return total;
}

tallies_t blame_with_first_runs(failure_kind_t kind, tallies_t reruns)
{
    reruns.candidate.failed++;
    reruns.parent.passed += kind == FAILURE_IS_WORSE;
    reruns.parent.failed += kind == FAILURE_ON_BOTH;
    return reruns;
}

static int runs_of(tally_t tally)
{
    return tally.passed + tally.failed;
}

static double choose(int n, int k)
{
    double ways = k <= n;
    for (int i = 1; i <= k; i++)
        ways = ways * (n - k + i) / i;
    return ways;
}

/* This is Fisher's exact test. If the tree made no difference, the failures would fall on the runs
 * at random. The candidate is clearly worse if they would then fall on it as heavily as they did
 * less than once in 900 times. Six failures against six passes are the least that suffice. */
static bool is_clearly_worse(tallies_t all)
{
    int on_candidate = runs_of(all.candidate), on_parent = runs_of(all.parent);
    int failures = all.candidate.failed + all.parent.failed;
    double ways = 0;
    for (int share = all.candidate.failed; share <= MIN(failures, on_candidate); share++)
        ways += choose(on_candidate, share) * choose(on_parent, failures - share);
    return ways / choose(on_candidate + on_parent, failures) < SIGNIFICANCE;
}

/* The first runs are left out, since they are the reason that the test is looked at. */
static bool is_no_worse(tallies_t reruns)
{
    return reruns.candidate.passed > 0 &&
           reruns.candidate.failed * MAX(runs_of(reruns.parent), 1) <=
               reruns.parent.failed * runs_of(reruns.candidate);
}

/* It is for a test that has passed on the parent. One that never passes on the candidate is then
 * broken, however seldom it passes on the parent. */
static blame_t compare(failure_kind_t kind, tallies_t reruns, bool is_alone)
{
    int ordered = MIN(reruns.parent.ordered, reruns.candidate.ordered);
    if (is_clearly_worse(blame_with_first_runs(kind, reruns)))
        return (blame_t){BLAME_CANDIDATE, is_alone};
    if (ordered >= FIRST_BATCH && is_no_worse(reruns))
        return (blame_t){BLAME_CHANCE, is_alone};
    if (ordered >= BLAME_RERUNS_MAX)
        return (blame_t){reruns.candidate.passed > 0 ? BLAME_CHANCE : BLAME_CANDIDATE, is_alone};
    int total = blame_next_batch(ordered);
    return (blame_t){BLAME_UNKNOWN, is_alone, total, total};
}

/* BLAME_PARENT stands for runs that tell nothing: the test never passes alone on the parent, so it
 * may need another test; or it always does on the candidate, so another may spoil it. */
static blame_t judge_alone(const rerun_record_t *record)
{
    const tallies_t *alone = &record->alone;
    bool needs_candidate = record->kind == FAILURE_IS_WORSE || alone->parent.passed > 0;
    if (alone->parent.ordered < SECOND_BATCH ||
        (needs_candidate && alone->candidate.ordered < SECOND_BATCH))
        return (blame_t){BLAME_UNKNOWN, true, SECOND_BATCH, needs_candidate ? SECOND_BATCH : 0};
    if (alone->parent.passed == 0 || alone->candidate.failed == 0)
        return (blame_t){BLAME_PARENT, true};
    return compare(record->kind, *alone, true);
}

/* A branch may have tests that always fail, and every landing pays for their reruns. So the whole
 * suite is spent on such a test only as far as there is cause to doubt its failure. */
static int whole_tries_on_parent(const rerun_record_t *record, bool is_flaky_alone)
{
    if (is_flaky_alone || record->was_green)
        return SECOND_BATCH;
    return record->can_run_alone ? 0 : FIRST_BATCH;
}

static blame_t judge_whole(const rerun_record_t *record, bool is_flaky_alone)
{
    const tallies_t *whole = &record->whole;
    if (is_flaky_alone && whole->candidate.passed > 0)
        return (blame_t){BLAME_CHANCE};
    if (record->kind == FAILURE_IS_WORSE || whole->parent.passed > 0)
        return compare(record->kind, *whole, false);
    if (whole->parent.ordered < whole_tries_on_parent(record, is_flaky_alone))
        return (blame_t){BLAME_UNKNOWN, false, blame_next_batch(whole->parent.ordered)};
    return (blame_t){is_flaky_alone || whole->candidate.passed > 0 ? BLAME_CHANCE : BLAME_PARENT};
}

/* A test that never passes alone gets few runs of the whole suite, in case it needs another. */
static blame_t require_a_pass(const rerun_record_t *record)
{
    const tally_t *alone = &record->alone.candidate, *whole = &record->whole.candidate;
    if (whole->passed > 0)
        return (blame_t){BLAME_CHANCE};
    bool fails_alone = record->can_run_alone && alone->passed == 0;
    if (fails_alone && alone->ordered < BLAME_TRIES)
        return (blame_t){BLAME_UNKNOWN, true, 0,
                         MAX(blame_next_batch(alone->ordered), SECOND_BATCH)};
    if (whole->ordered < (fails_alone ? FIRST_BATCH : BLAME_TRIES))
        return (blame_t){BLAME_UNKNOWN, false, 0, blame_next_batch(whole->ordered)};
    return (blame_t){BLAME_CANDIDATE, fails_alone};
}

blame_t blame_assign(const rerun_record_t *record)
{
    if (record->kind == FAILURE_MUST_PASS)
        return require_a_pass(record);
    if (!record->can_run_alone)
        return judge_whole(record, false);
    blame_t alone = judge_alone(record);
    if (alone.on == BLAME_UNKNOWN || alone.on == BLAME_CANDIDATE)
        return alone;
    return judge_whole(record, alone.on == BLAME_CHANCE);
}
