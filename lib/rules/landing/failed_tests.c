#include "rules/landing/failed_tests.h"

#include "rules/patch/reruns.h"
#include "rules/patch/task/lookup.h"
#include "rules/patch/test_name.h"

#define SOME_ROW "[?]"

/* What the accepted verdict says of its tests. Each is an object whose keys are names. */
typedef struct {
    json_t *failing, *unsteady, *removed;
    json_t *shortened; /* The functions that lost a row. */
} allowed_t;

static const char *text_in(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static json_t *add_names(json_t *set, const json_t *lists, const char *key)
{
    const json_t *names = json_object_get(lists, key);
    for (size_t i = 0; i < json_array_size(names); i++)
        json_object_set(set, json_string_value(json_array_get(names, i)), json_true());
    return set;
}

/* A revert brings back the failures that its patch mended, or removed along with their tests. */
static allowed_t allowed_of(const landing_facts_t *landing)
{
    const json_t *lists = landing->lists;
    allowed_t self = {json_object(), add_names(json_object(), lists, "unsteady"),
                      add_names(json_object(), lists, "removed_tests"), json_object()};
    add_names(self.failing, lists, landing->is_revert ? "fixed" : "new_failures");
    add_names(self.failing, lists, landing->is_revert ? "removed_tests" : "new_errors");
    const char *name;
    json_t *unused;
    json_object_foreach (self.removed, name, unused)
        json_object_setn(self.shortened, name, test_name_function(name).size, json_true());
    return self;
}

static void allowed_free(allowed_t *self)
{
    json_decref(self->failing);
    json_decref(self->unsteady);
    json_decref(self->removed);
    json_decref(self->shortened);
}

/* Where the ids do not tell which row was removed, it is enough that the function lost one. */
static bool is_allowed_removal(const allowed_t *allowed, const regressed_test_t *test)
{
    bytes_t function = test_name_function(test->name);
    CLEANUP(memory_free) char *some_row = string_format("%.*s" SOME_ROW, BYTES_FORMAT(function));
    return json_object_get(allowed->removed, test->name) ||
           json_object_get(allowed->removed, some_row) ||
           (test->is_some_row &&
            json_object_getn(allowed->shortened, function.data, function.size));
}

static void add(failed_tests_t *self, regressed_test_t test, failure_kind_t kind,
                test_result_t wanted)
{
    self->items = memory_grow(self->items, self->count, sizeof(failed_test_t));
    self->items[self->count++] = (failed_test_t){test, wanted, {kind}};
}

static bool is_failure(test_result_t result)
{
    return result == TEST_FAILED || result == TEST_ERROR;
}

/* A report lists an exit status or a file that cannot be collected only when it is a failure. */
static bool is_listed_only_if_failed(const regressed_test_t *test)
{
    return test->test && !test_is_real(test->test);
}

static void add_regressed(failed_tests_t *self, const facts_t *facts)
{
    CLEANUP(allowed_free) allowed_t allowed = allowed_of(facts->landing);
    ITEMS_EACH (found, facts->patch->regressed) {
        regressed_test_t test = *found;
        if (test.cause == CAUSE_RENUMBERED ||
            (test.cause == CAUSE_REMOVED &&
             (facts->landing->is_revert || is_allowed_removal(&allowed, &test))))
            continue;
        bool is_unsteady = json_object_get(allowed.unsteady, test.name);
        if (!is_unsteady && json_object_get(allowed.failing, test.name)) {
            self->has_allowed_failure |= is_failure(test.after);
            continue;
        }
        test_result_t before =
            test_results_get(&jobs_command(&facts->tasks, PURPOSE_BASE)->tests, test.base_name);
        if (!test.base_name && is_listed_only_if_failed(&test))
            test.base_name = test.name;
        add(self, test, test.base_name && !is_unsteady ? FAILURE_IS_WORSE : FAILURE_MUST_PASS,
            before);
    }
}

static void add_failing_on_both(failed_tests_t *self, const facts_t *facts)
{
    if (!jobs_can_compare(&facts->tasks, PURPOSE_BASE, PURPOSE_PATCHED))
        return;
    CLEANUP(allowed_free) allowed_t allowed = allowed_of(facts->landing);
    const test_results_t *parent = &jobs_command(&facts->tasks, PURPOSE_BASE)->tests;
    ITEMS_EACH (test, jobs_command(&facts->tasks, PURPOSE_PATCHED)->tests) {
        const char *origin = pairing_origin(&facts->patch->regressed.pairing, test->name);
        test_result_t before = test_results_get(parent, origin);
        if (is_failure(test->result) && is_failure(before) &&
            !regressed_is_worse(before, test->result) &&
            !json_object_get(allowed.failing, test->name))
            add(self, (regressed_test_t){test->name, origin, test, test->result}, FAILURE_ON_BOTH,
                TEST_PASSED);
    }
}

/* Whether an admin has overruled this item of test_lookup_unmet(). */
static bool is_overruled(const accepted_check_t *task, const json_t *unmet)
{
    const json_t *known = task->is_waived ? json_object_get(task->evidence, "unmet") : NULL;
    for (size_t i = 0; i < json_array_size(known); i++) {
        const json_t *each = json_array_get(known, i);
        if (json_equal(json_object_get(each, "name"), json_object_get(unmet, "name")) &&
            json_equal(json_object_get(each, "test"), json_object_get(unmet, "test")))
            return true;
    }
    return false;
}

/* The first run may have lacked the test by chance, as when a build fails now and then. */
static bool has_passed_in_a_rerun(const tasks_t *jobs, const char *name)
{
    json_auto_t *names = json_pack("[s]", name);
    ITEMS_EACH (job, *jobs) {
        if (!job_has_purpose(job, PURPOSE_RERUN_SUITE_PATCHED) || !job_all_results(job))
            continue;
        CLEANUP(test_lookup_destroy)
        test_lookup_t *lookup = test_lookup_new(job_all_results(job), NULL);
        json_auto_t *unmet = test_lookup_unmet(lookup, names);
        if (json_array_size(unmet) == 0)
            return true;
    }
    return false;
}

/* A candidate whose suite does not finish has a gap, which decides in the place of these tests. */
static void add_must_pass(failed_tests_t *self, const facts_t *facts)
{
    const command_report_t *report = jobs_command(&facts->tasks, PURPOSE_PATCHED);
    if (!report || facts->landing->is_revert || json_array_size(facts->patch->must_pass) == 0)
        return;
    CLEANUP(test_lookup_destroy) test_lookup_t *lookup = test_lookup_new(&report->tests, NULL);
    json_auto_t *all = test_lookup_unmet(lookup, facts->patch->must_pass);
    for (size_t i = 0; i < json_array_size(all); i++) {
        const json_t *unmet = json_array_get(all, i);
        if (is_overruled(&facts->landing->checks[CHECK_task], unmet))
            continue;
        const test_t *test = test_results_find(&report->tests, text_in(unmet, "test"));
        if (test)
            add(self, (regressed_test_t){test->name, NULL, test, test->result}, FAILURE_MUST_PASS,
                TEST_PASSED);
        else if (!has_passed_in_a_rerun(&facts->tasks, text_in(unmet, "name")))
            json_array_append(self->missing, json_object_get(unmet, "name"));
    }
}

static bool has_passed(reruns_t *reruns, const task_t *job, which_tree_t tree,
                       const failed_test_t *failed)
{
    test_result_t result = reruns_result(reruns, job, tree, &failed->test);
    if (result != TEST_ABSENT)
        return !regressed_is_worse(failed->wanted, result);
    if (!is_listed_only_if_failed(&failed->test))
        return false;
    const command_report_t *report = job->report;
    return report->status == 0 ||
           (failed->test.test->is_collecting && report->runner != RUNNER_STATUS);
}

/* A rerun that does not finish is no pass for the candidate, and no excuse on the parent. */
static tally_t tally(reruns_t *reruns, purpose_t purpose, const failed_test_t *failed)
{
    tally_t sum = {0};
    which_tree_t tree = purposes[purpose].tree;
    const task_t *first =
        jobs_find(reruns->jobs, tree == TREE_BASE ? PURPOSE_BASE : PURPOSE_PATCHED);
    ITEMS_EACH (job, *reruns->jobs) {
        if (!job_has_purpose(job, purpose))
            continue;
        sum.ordered++;
        if (job_runtimes_differ(job, first) || (tree == TREE_BASE && !job_all_results(job)))
            continue;
        if (job_all_results(job) && has_passed(reruns, job, tree, failed))
            sum.passed++;
        else
            sum.failed++;
    }
    return sum;
}

static bool was_green(const landing_facts_t *landing)
{
    const json_t *before = json_object_get(landing->summary, "before");
    return json_integer_value(json_object_get(before, "test_failures")) == 0 &&
           json_integer_value(json_object_get(before, "errors")) == 0;
}

static void assign_blame(failed_tests_t *self, const facts_t *facts)
{
    CLEANUP(reruns_close) reruns_t reruns = reruns_open(&facts->tasks, &facts->patch->regressed);
    ITEMS_EACH (failed, *self) {
        rerun_record_t *record = &failed->record;
        record->was_green = was_green(facts->landing);
        record->can_run_alone = !is_listed_only_if_failed(&failed->test) &&
                                reruns_can_run_alone(&reruns, &failed->test);
        if (record->can_run_alone)
            record->alone = (tallies_t){tally(&reruns, PURPOSE_RERUN_ALONE_BASE, failed),
                                        tally(&reruns, PURPOSE_RERUN_ALONE_PATCHED, failed)};
        record->whole = (tallies_t){tally(&reruns, PURPOSE_RERUN_SUITE_BASE, failed),
                                    tally(&reruns, PURPOSE_RERUN_SUITE_PATCHED, failed)};
        failed->blame = blame_assign(record);
    }
}

failed_tests_t failed_tests_find(const facts_t *facts)
{
    failed_tests_t self = {.missing = json_array()};
    add_regressed(&self, facts);
    add_failing_on_both(&self, facts);
    add_must_pass(&self, facts);
    assign_blame(&self, facts);
    return self;
}

void failed_tests_free(failed_tests_t *self)
{
    free(self->items);
    json_decref(self->missing);
}
