#include "rules/probation.h"

#include "unit.h"

/* In `runs`, + is a pass and - is a failure. */
TEST(test_counting)
{
    static const struct {
        const char *runs;
        int64_t taken, passes, suspects;
        bool needs_check;
    } rows[] = {
        {"--", 2, 0, 2, false},
        {"---", 3, 0, 3, true},
        {"--+--", 5, 1, 2, false},
        {"+---+", 4, 1, 3, true},
        {"+++---", 3, 3, 0, false},
        {"--+--+---", 9, 2, 3, true},
        {"-------------------------", PROBATION_SUSPECTS_MAX, 0, PROBATION_SUSPECTS_MAX, true},
    };
    for (EACH_ROW(row, rows)) {
        probation_tally_t tally = {.passes_needed = 3};
        int64_t taken = 0;
        while (row->runs[taken] && probation_count(&tally, taken + 1, row->runs[taken] == '+'))
            taken++;
        expect_int(row->runs, taken, row->taken);
        expect_int(row->runs, tally.passes, row->passes);
        expect_int(row->runs, tally.suspects.count, row->suspects);
        expect_int(row->runs, probation_needs_check(&tally), row->needs_check);
    }
}

TEST(test_no_more_runs_are_taken_than_are_wanted)
{
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        probation_tally_t tally = {.passes_needed = 1 + round % 7};
        int64_t wanted = probation_runs_wanted(&tally), taken = 0;
        while (probation_count(&tally, taken + 1, random_below(&seed, 2 + round % 9) == 0))
            taken++;
        expect(round_name(round), taken <= wanted);
    }
}

/* How a sealed run ends: o is ok, = is the failure of production, x is another error, r is Reject,
 * m is a mismatch of the inputs, and u is a lack of packages. */
static void finish(task_t *task, char how)
{
    task->outcome = how == 'o'                 ? OUTCOME_OK
                    : how == 'r'               ? OUTCOME_REJECTED
                    : how == 'm' || how == 'u' ? OUTCOME_REFUSED
                                               : OUTCOME_ERROR;
    task->error_type = bytes_of(how == 'm'   ? ERROR_INPUT_MISMATCH
                                : how == 'u' ? ERROR_UNAVAILABLE
                                             : "KeyError");
    task->error_message = bytes_of(how == '=' ? "'total'" : "'other'");
}

TEST(test_judging)
{
    /* A row with a `control` is of an earlier version that lacks the main memory. */
    static const struct {
        const char *name, *earlier, *control;
        verdict_t verdict;
        int64_t counted;
        class_t class, earlier_class;
    } rows[] = {
        {"three regressions", "ooo", NULL, VERDICT_FAILED, 3},
        {"bad inputs", "=xrm", NULL, VERDICT_PASSED, 0},
        {"two are carried on", "o=o", NULL, VERDICT_PASSED, 2},
        {"bad inputs break no row", "o=oxo", NULL, VERDICT_FAILED, 3},
        {"the earlier version cannot run", "uuu", NULL, VERDICT_WAITING, 0},
        {"the failure needs no memory", "ooo", "===", VERDICT_FAILED, 3},
        {"the failure needs the memory", "ooo", "ooo", VERDICT_WAITING, 0},
        {"the control fails in another way", "ooo", "==x", VERDICT_WAITING, 2},
        {"the earlier version needs the memory", "xrx", "===", VERDICT_WAITING, 0},
        {"both fail alike without it", "=m=", "===", VERDICT_PASSED, 0},
        {"a looser class", "ooo", NULL, VERDICT_WAITING, 0, CLASS_RESTRICTED, CLASS_TRUSTED},
        {"a stricter class", "ooo", NULL, VERDICT_FAILED, 3, CLASS_TRUSTED, CLASS_RESTRICTED},
        {"retention has removed the runs", "", NULL, VERDICT_PASSED, 0},
    };
    for (EACH_ROW(row, rows)) {
        failed_run_t runs[8];
        task_t tasks[16];
        probation_facts_t facts = {
            {BYTES("1.1.0"), row->class, {1, 11}},
            {BYTES("1.0.0"), row->earlier_class, {1, 10}, bytes_of(row->control ? "it" : NULL)},
            {runs, strlen(row->earlier)},
            {tasks},
        };
        for (size_t i = 0; i < facts.runs.count; i++)
            runs[i] = (failed_run_t){(int64_t)i + 1, BYTES("[1]"),      0,
                                     OUTCOME_ERROR,  BYTES("KeyError"), BYTES("'total'")};
        suspects_t counted;
        CLEANUP(ruling_free) ruling_t first = {0};
        probation_judge(&facts, &first, &counted);
        expect_int(row->name, first.orders.count, facts.runs.count * (row->control ? 2 : 1));
        ITEMS_EACH (order, first.orders) {
            expect(row->name, kinds[order->job.kind].is_sealed);
            expect(row->name, order->job.audience.kind == AUDIENCE_OPERATORS);
            task_t *task = &tasks[facts.tasks.count++];
            *task = (task_t){.purpose = bytes_of(order->purpose), .round = order->round};
            const char *endings = order->job.mounts.source_id == 10 ? row->earlier : row->control;
            finish(task, (char)(endings ? endings[order->round - 1] : 'u'));
        }
        CLEANUP(ruling_free) ruling_t ruling = {0};
        probation_judge(&facts, &ruling, &counted);
        expect_int(row->name, ruling.verdict, row->verdict);
        expect_int(row->name, counted.count, row->counted);
        expect(row->name, !strstr(ruling.detail.data, "total"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_counting),
        cmocka_unit_test(test_no_more_runs_are_taken_than_are_wanted),
        cmocka_unit_test(test_judging),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
