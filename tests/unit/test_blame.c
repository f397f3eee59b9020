/* The rule by which the landing queue tells a flaky test from a broken one. */
#include "rules/landing/blame.h"
#include "unit.h"

#define ROUNDS 20000

/* The percentage of its runs in which a test fails. */
typedef struct {
    int parent, candidate;
} odds_t;

typedef struct {
    const char *name;
    odds_t whole, alone;
    bool needs_all, is_new;
    /* The bounds on how many of ROUNDS candidates are blamed. */
    int blamed_min, blamed_max;
} case_t;

static bool fails(int percent, uint64_t *seed)
{
    return (int)random_below(seed, 100) < percent;
}

static bool rerun(tally_t *tally, int total, int percent, uint64_t *seed)
{
    bool has_run = tally->ordered < total;
    for (; tally->ordered < total; tally->ordered++)
        ++*(fails(percent, seed) ? &tally->failed : &tally->passed);
    return has_run;
}

static blame_t settle(const case_t *row, rerun_record_t *record, uint64_t *seed)
{
    blame_t blame;
    while ((blame = blame_assign(record)).on == BLAME_UNKNOWN) {
        tallies_t *tallies = blame.is_alone ? &record->alone : &record->whole;
        odds_t odds = blame.is_alone ? row->alone : row->whole;
        bool has_run = rerun(&tallies->parent, blame.parent_reruns, odds.parent, seed);
        has_run |= rerun(&tallies->candidate, blame.candidate_reruns, odds.candidate, seed);
        expect(row->name, has_run);
        expect(row->name, MAX(blame.parent_reruns, blame.candidate_reruns) <= BLAME_RERUNS_MAX);
        expect(row->name, record->can_run_alone || !blame.is_alone);
    }
    return blame;
}

static bool is_blamed(const case_t *row, uint64_t *seed)
{
    if (!fails(row->whole.candidate, seed))
        return false;
    rerun_record_t record = {row->is_new                      ? FAILURE_MUST_PASS
                             : fails(row->whole.parent, seed) ? FAILURE_ON_BOTH
                                                              : FAILURE_IS_WORSE,
                             !row->needs_all, .was_green = true};
    return settle(row, &record, seed).on == BLAME_CANDIDATE;
}

TEST(test_how_often_a_candidate_is_blamed)
{
    enum {
        FEW = ROUNDS / 1000,
    };
    static const case_t rows[] = {
        {"broken", {0, 100}, {0, 100}, .blamed_min = ROUNDS, ROUNDS},
        {"broken, in a suite with only a status", {0, 100}, {0}, true, false, ROUNDS, ROUNDS},
        {"broken, and needs another test", {0, 100}, {100, 100}, .blamed_min = ROUNDS, ROUNDS},
        {"spoiled by another test", {0, 100}, {0, 0}, .blamed_min = ROUNDS, ROUNDS},
        {"always failing", {100, 100}, {100, 100}},
        {"always spoiled", {100, 100}, {0, 0}},
        {"seldom flaky", {5, 5}, {5, 5}},
        {"flaky", {30, 30}, {30, 30}, .blamed_max = FEW},
        {"a coin", {50, 50}, {50, 50}, .blamed_max = FEW},
        {"a coin, in a suite with only a status", {50, 50}, {0}, true, .blamed_max = FEW},
        {"a coin, but only among the others", {50, 50}, {0, 0}, .blamed_max = FEW},
        {"flaky, and then broken", {30, 100}, {30, 100}, .blamed_min = ROUNDS - 1, ROUNDS},
        {"a coin, and then broken", {50, 100}, {50, 100}, .blamed_min = ROUNDS - FEW, ROUNDS},
        {"flaky, and then spoiled", {30, 100}, {30, 30}, .blamed_min = ROUNDS - FEW, ROUNDS},
        {"flaky with only a status, and then broken",
         {30, 100},
         {0},
         true,
         false,
         ROUNDS - 2 * FEW,
         ROUNDS},
        /* A fifth of these pass their first run, and so are never run again. */
        {"made flaky", {0, 80}, {0, 80}, .blamed_min = ROUNDS * 78 / 100, ROUNDS},
        {"new and broken", {0, 100}, {0, 100}, false, true, ROUNDS, ROUNDS},
        {"new and spoiled", {0, 100}, {0, 0}, false, true, ROUNDS, ROUNDS},
        {"new and a coin", {0, 50}, {0, 50}, false, true, .blamed_max = FEW},
    };
    for (EACH_ROW(row, rows)) {
        uint64_t seed = 1;
        int blamed = 0;
        for (int round = 0; round < ROUNDS; round++)
            blamed += is_blamed(row, &seed);
        if (blamed < row->blamed_min || blamed > row->blamed_max)
            fail_msg("%s: %d of %d were blamed", row->name, blamed, ROUNDS);
    }
}

TEST(test_counts)
{
    static const struct {
        const char *name;
        tallies_t whole;
        int on, reruns;
    } rows[] = {
        {"no reruns yet", {{0}}, BLAME_UNKNOWN, 2},
        {"three against three are no proof", {{2, 2, 0}, {2, 0, 2}}, BLAME_UNKNOWN, 5},
        {"six against six are", {{5, 5, 0}, {5, 0, 5}}, BLAME_CANDIDATE},
        {"it failed only once", {{2, 2, 0}, {2, 2, 0}}, BLAME_CHANCE},
        {"it fails as often on both", {{5, 3, 2}, {5, 3, 2}}, BLAME_CHANCE},
        {"it fails more often so far", {{5, 4, 1}, {5, 2, 3}}, BLAME_UNKNOWN, 11},
        {"9 of 24 against none", {{23, 23, 0}, {23, 15, 8}}, BLAME_CANDIDATE},
        {"8 of 24 against none", {{23, 23, 0}, {23, 16, 7}}, BLAME_CHANCE},
        {"it passes only on the parent", {{23, 0, 23}, {23, 0, 23}}, BLAME_CANDIDATE},
        {"the parent's reruns show nothing", {{5, 0, 0}, {5, 4, 1}}, BLAME_UNKNOWN, 11},
    };
    for (EACH_ROW(row, rows)) {
        blame_t blame = blame_assign(&(rerun_record_t){FAILURE_IS_WORSE, .whole = row->whole});
        expect_int(row->name, blame.on, row->on);
        expect_int(row->name, blame.candidate_reruns, row->reruns);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_how_often_a_candidate_is_blamed),
        cmocka_unit_test(test_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
