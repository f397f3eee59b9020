#include "store/test_history.h"

#include <math.h>

#include "rules/patch/facts.h"

/* The columns of a row of `test_suite`. */
typedef struct {
    const char *purpose, *variant;
    const char *tree; /* It is NULL for a CI run, whose own row has it. */
    array_t *names, *outcomes, *durations_ms;
    array_t *flaky, *unsteady;
} suite_row_t;

static suite_row_t new_suite(db_t *db, const char *purpose, const char *variant, const char *tree)
{
    return (suite_row_t){purpose,
                         variant,
                         tree,
                         db_array(db, TYPE_TEXT),
                         db_array(db, TYPE_TEXT),
                         db_array(db, TYPE_DOUBLE),
                         db_array(db, TYPE_TEXT),
                         db_array(db, TYPE_TEXT)};
}

static void add_test(suite_row_t *suite, const char *name, const char *outcome, double wall_ms)
{
    array_add(suite->names, value_string(name));
    array_add(suite->outcomes, value_string(outcome));
    array_add(suite->durations_ms, value_real(wall_ms));
}

static void store(db_t *db, int64_t flow_id, const suite_row_t *suite)
{
    db_send(db, test_suite_add, value_number(flow_id), value_string(suite->purpose),
            value_string(suite->variant), value_string(suite->tree), value_array(suite->names),
            value_array(suite->outcomes), value_array(suite->durations_ms),
            value_array(suite->flaky), value_array(suite->unsteady));
}

void test_history_add_ci_run(db_t *db, int64_t flow_id, const json_t *tests)
{
    CLEANUP(memory_free) suite_row_t *suites = NULL;
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(tests); i++) {
        const json_t *test = json_array_get(tests, i), *wall_ms = json_object_get(test, "wall_ms");
        const char *variant = json_string_value(json_object_get(test, "variant"));
        variant = variant ? variant : "";
        size_t place = 0;
        while (place < count && !string_is(suites[place].variant, variant))
            place++;
        if (place == count) {
            suites = memory_grow(suites, count, sizeof(*suites));
            suites[count++] = new_suite(db, "ci", variant, NULL);
        }
        add_test(&suites[place], json_string_value(json_object_get(test, "name")),
                 json_string_value(json_object_get(test, "outcome")),
                 json_is_number(wall_ms) ? json_number_value(wall_ms) : NAN);
    }
    for (size_t i = 0; i < count; i++)
        store(db, flow_id, &suites[i]);
}

static void add_findings(suite_row_t *suite, const regressed_t *regressed)
{
    ITEMS_EACH (test, *regressed) {
        if (test->cause == CAUSE_FLAKY_ON_BASE)
            array_add(suite->flaky, value_string(test->name));
        if (test->cause == CAUSE_FLAKY_WITH_PATCH)
            array_add(suite->unsteady, value_string(test->name));
    }
}

static void add_side(db_t *db, int64_t flow_id, const facts_t *facts, which_tree_t side)
{
    bool is_base = side == TREE_BASE;
    purpose_t purpose = is_base ? PURPOSE_BASE : PURPOSE_PATCHED;
    const command_report_t *report = jobs_command(&facts->tasks, purpose);
    const survey_report_t *survey =
        jobs_survey(&facts->tasks, is_base ? PURPOSE_SURVEY_BASE : PURPOSE_SURVEY_PATCH);
    if (!report || !survey || jobs_find(&facts->tasks, purpose)->is_cached)
        return;
    suite_row_t suite = new_suite(db, is_base ? "base" : "patched", "", survey->tree);
    ITEMS_EACH (test, report->tests)
        add_test(&suite, test->name, test_result_name(test->result), test->wall_ms);
    if (!is_base)
        add_findings(&suite, &facts->patch->regressed);
    store(db, flow_id, &suite);
}

void test_history_add_patch(db_t *db, int64_t flow_id, const facts_t *facts)
{
    add_side(db, flow_id, facts, TREE_BASE);
    add_side(db, flow_id, facts, TREE_PATCHED);
}
