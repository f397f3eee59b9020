/* The checks of the patch gate, with their jobs played from a script. */
#include <math.h>

#include "reports.h"
#include "rules/patch/findings.h"

#define PATCH_ACCEPTED FLOW_PASSED
#define PATCH_REJECTED FLOW_FAILED
#define PATCH_WAITING FLOW_AWAITING_APPROVAL

#define JOBS_MAX 32

/* What the test "t" comes to in each run with that purpose: a letter of "gpsfe" (gone, passed,
 * skipped, failed, error) for each round, T for a timeout, or U for a report that cannot be
 * parsed. NULL: such a run must not be ordered. */
typedef struct {
    const char *name;
    flow_state_t verdict;
    const char *listed_as;
    const char *base, *patched, *alone_base, *alone_patched, *again_base, *again_patched,
        *base_tests;
    const char *path, *runner;
    bool is_cached, runtime_has_changed, workers_differ;
    const char *again_base_tests, *command;
    const char *reason; /* a part of the first one */
    /* A letter for each round of a set-up: passed, failed, or failed in an outage. A base has a
     * recipe if `setup_base` is given. */
    const char *setup_base, *setup_patched;
    bool changes_setup, may_install;
    const char *fixed_base;
} script_t;

static const char *letters_for(const script_t *script, purpose_t purpose)
{
    const char *const letters[PURPOSE_COUNT] = {
        [PURPOSE_SETUP_BASE] = script->setup_base,
        [PURPOSE_SETUP_PATCHED] = script->setup_patched,
        [PURPOSE_BASE] = script->base,
        [PURPOSE_PATCHED] = script->patched,
        [PURPOSE_RERUN_ALONE_BASE] = script->alone_base,
        [PURPOSE_RERUN_ALONE_PATCHED] = script->alone_patched,
        [PURPOSE_RERUN_SUITE_BASE] = script->again_base,
        [PURPOSE_RERUN_SUITE_PATCHED] = script->again_patched,
        [PURPOSE_PATCHED_WITH_BASE_TESTS] = script->base_tests,
        [PURPOSE_RERUN_WITH_BASE_TESTS] = script->again_base_tests,
        [PURPOSE_RERUN_FIXED_BASE] = script->fixed_base,
    };
    return letters[purpose];
}

static json_t *variants_of(bool has_recipe)
{
    return json_pack("[{s:s, s:o?, s:s, s:n, s:n}]", "name", "", "recipe",
                     has_recipe ? json_object() : NULL, "digest", "d", "build", "test");
}

static json_t *survey_of(const script_t *script, purpose_t purpose)
{
    if (purpose == PURPOSE_SURVEY_BASE)
        return json_pack("{s:s, s:n, s:{s:s, s:n, s:o, s:[], s:[], s:[], s:[], s:[]}}", "tree",
                         "old", "entropy", "plan", "text", "", "why_no_shards", "variants",
                         variants_of(script->setup_base), "setup_inputs", "artifacts", "caches",
                         "secrets", "hosts");
    const char *path = script->path ? script->path : "code.py";
    json_t *change = script->changes_setup
                         ? json_pack("{s:[s], s:s, s:o, s:n}", "paths", path, "wants", "it wants x",
                                     "variants", variants_of(true), "why_unusable")
                         : json_null();
    return json_pack(
        "{s:s, s:n, s:n, s:{}, s:[], s:[], s:b, s:b, s:o, s:[{s:s, s:s, s:i, s:b, s:b}]}", "tree",
        "new", "entropy", "entropy_removed", "renamed", "left_out", "new_at_top", "moves_modules",
        false, "moves_submodule", false, "setup_change", change, "changes", "path", path, "change",
        "modified", "assertions", 0, "changes_examples", false, "may_drop_tests", false);
}

static json_t *setup_of(char letter)
{
    return json_pack("{s:b, s:b, s:b, s:i, s:s, s:[]}", "passed", letter == 'p', "outage",
                     letter == 'o', "cached", false, "seconds", 1, "reason", "no such package",
                     "runtime");
}

static json_t *command_of(const script_t *script, char letter)
{
    static const char results[] = "gpsfe";
    bool is_unreadable = letter == 'U';
    test_result_t result = is_unreadable ? TEST_ABSENT : strchr(results, letter) - results;
    json_t *tests =
        json_pack("[o]", test_entry(is_unreadable ? "(exit status)" : "other", "passed"));
    if (result != TEST_ABSENT)
        json_array_append_new(tests, test_entry("t", test_result_name(result)));
    const char *runner = script->runner ? script->runner : "pytest";
    return json_pack("{s:b, s:s, s:i, s:s, s:s, s:n, s:[s*], s:o}", "passed",
                     result < TEST_FAILED && !is_unreadable, "reason", "why", "status",
                     result >= TEST_FAILED, "runner", is_unreadable ? "status" : runner,
                     "collection", "", "why_unfinished", "unreadable",
                     is_unreadable ? "a.xml: it is cut short" : NULL, "tests", tests);
}

/* The scripts are about the tests, so the check `static` never finds anything. */
static task_t play_static(const order_t *order, arena_t *arena)
{
    json_t *report = json_pack("{s:{s:{s:s, s:n, s:n, s:n, s:n, s:[], s:[], s:{}}}}", "sections",
                               "static", "summary", "it parses", "skipped", "failure", "doubt",
                               "share", "not_checked", "findings", "evidence");
    return (task_t){1, KIND_EVIDENCE, .purpose = bytes_of(order->purpose), .outcome = OUTCOME_OK,
                    .report = report_of(arena, KIND_EVIDENCE, report)};
}

static task_t play(const script_t *script, const order_t *order, size_t *played, arena_t *arena)
{
    if (order->job.kind == KIND_EVIDENCE)
        return play_static(order, arena);
    purpose_t purpose = 0;
    while (!string_is(order->purpose, purposes[purpose].name))
        purpose++;
    task_t job = {1,
                  order->job.kind,
                  .purpose = bytes_of(order->purpose),
                  .round = order->round,
                  .outcome = OUTCOME_OK,
                  .runtime = bytes_of("new")};
    const char *letters = letters_for(script, purpose);
    size_t earlier = played[purpose]++;
    if (job.kind == KIND_SURVEY)
        job.report = report_of(arena, KIND_SURVEY, survey_of(script, purpose));
    else if (!letters || earlier >= strlen(letters))
        fail_msg("%s: one %s too many", script->name, order->purpose);
    else if (job.kind == KIND_SETUP)
        job.report = report_of(arena, KIND_SETUP, setup_of(letters[earlier]));
    else if (letters[earlier] == 'T')
        job.outcome = OUTCOME_TIMEOUT;
    else
        job.report = report_of(arena, KIND_COMMAND, command_of(script, letters[earlier]));
    job.is_cached = script->is_cached && purpose == PURPOSE_BASE && order->job.cache == CACHE_USE;
    if ((job.is_cached && script->runtime_has_changed) ||
        (script->workers_differ && purpose == PURPOSE_BASE))
        job.runtime = bytes_of("old");
    if (script->changes_setup && purposes[purpose].tree == TREE_PATCHED)
        job.runtime = bytes_of("its own");
    return job;
}

static void expect_findings(const script_t *script, const facts_t *facts, bool is_judged)
{
    expect_int(script->name,
               is_judged ? checklist_conclude(&patch_checklist, facts) : FLOW_NOT_JUDGED,
               script->verdict);
    json_auto_t *summary = findings_summary(facts), *found = findings_lists(facts);
    const json_t *reasons = json_object_get(summary, "reasons");
    expect_int(script->name, json_array_size(reasons) == 0, script->verdict == FLOW_PASSED);
    if (script->reason)
        expect_mention(script->name, json_string_value(json_array_get(reasons, 0)), script->reason);
    static const char *const lists[] = {"new_failures",       "new_errors",    "flaky", "unsteady",
                                        "base_test_failures", "removed_tests", "fixed"};
    for (EACH_ROW(list, lists))
        expect_int(script->name, json_array_size(json_object_get(found, *list)),
                   bytes_has_word(bytes_of(script->listed_as), bytes_of(*list)));
}

static void check(const script_t *script)
{
    json_auto_t *terms =
        json_pack("{s:i, s:i, s:i, s:[s]}", "error_increase", 1, "test_failure_increase", 0,
                  "reruns", script->alone_base ? (int)strlen(script->alone_base) : 3,
                  "test_command", script->command ? script->command : "pytest");
    json_object_set_new(terms, "may_install", json_boolean(script->may_install));
    CLEANUP(arena_free) arena_t arena = {0};
    task_t jobs[JOBS_MAX];
    size_t played[PURPOSE_COUNT] = {0};
    facts_t facts = {{jobs}, (stored_verdict_t[CHECK_COUNT]){{0}}};
    for (bool is_judged = true;;) {
        CLEANUP(patch_facts_free)
        patch_facts_t patch = {
            .bot = BYTES("bot"), .diff = BYTES("a diff"), .terms = terms, NAN, NAN};
        patch_facts_analyse(&patch, &facts.tasks);
        facts.patch = &patch;
        size_t place = checklist_next(&patch_checklist, &facts);
        if (place == CHECK_COUNT || !is_judged) {
            expect_findings(script, &facts, is_judged);
            break;
        }
        CLEANUP(ruling_free) ruling_t ruling = {0};
        checklist_ask(&patch_checklist, place, &facts, &ruling);
        is_judged = !ruling.cannot_be_judged;
        facts.verdicts[place] = (stored_verdict_t){
            ruling.verdict, .reasons = arena_keep_json(&arena, json_incref(ruling.reasons))};
        for (size_t i = 0; i < ruling.orders.count && facts.tasks.count < JOBS_MAX; i++)
            jobs[facts.tasks.count++] = play(script, &ruling.orders.items[i], played, &arena);
    }
    for (purpose_t purpose = PURPOSE_SETUP_BASE; purpose < PURPOSE_COUNT; purpose++)
        expect_int(script->name, played[purpose], bytes_of(letters_for(script, purpose)).size);
}

TEST(test_every_change_of_a_result)
{
    /* Before down, after across: gone, passed, skipped, failed, error. */
    static const char *const worse[TEST_RESULT_COUNT] = {"...xx", "x.xxx", "...xx", "....x",
                                                         "....."};
    for (test_result_t before = 0; before < TEST_RESULT_COUNT; before++)
        for (test_result_t after = 0; after < TEST_RESULT_COUNT; after++)
            expect_int(test_result_name(before), regressed_is_worse(before, after),
                       worse[before][after] == 'x');
}

TEST(test_verdicts)
{
    static const script_t rows[] = {
        {"harmless", PATCH_ACCEPTED, NULL, "p", "p"},
        {"broken before", PATCH_ACCEPTED, NULL, "f", "f"},
        {"a bug", PATCH_REJECTED, "new_failures", "p", "f", "ppp", "fff"},
        {"an error", PATCH_REJECTED, "new_errors", "p", "e", "ppp", "eee"},
        {"a new test that fails", PATCH_REJECTED, "new_failures", "g", "f", "ggg", "fff"},
        {"skipped by the code", PATCH_REJECTED, "new_failures", "p", "s", "ppp", "sss"},
        {"flips on the base", PATCH_ACCEPTED, "flaky", "p", "f", "pfp", "fpf"},
        {"flips on the base, and never passes", PATCH_WAITING, "flaky", "p", "f", "pfp", "fff",
         .reason = "never passed"},
        {"passes only without the others", PATCH_WAITING, "flaky", "p", "f", "ppp", "ppp", "ppf",
         "fff", .reason = "never passed"},
        {"the base's rerun times out", PATCH_REJECTED, "new_failures", "p", "f", "pTp", "fTf"},
        {"every rerun of the base times out", PATCH_WAITING, "new_failures", "p", "f", "TTT", "fff",
         "TTT", "fff", .reason = "no rerun on the base finished"},
        {"flips with the patch", PATCH_WAITING, "new_failures unsteady", "p", "f", "ppp", "fpf"},
        {"needs another test", PATCH_REJECTED, "new_failures", "p", "f", "fff", "fff", "ppp",
         "fff"},
        {"spoiled by another", PATCH_REJECTED, "new_failures", "p", "f", "ppp", "ppp", "ppp",
         "fff"},
        {"failed only once", PATCH_WAITING, "new_failures unsteady", "p", "f", "ppp", "ppp", "ppp",
         "ppp"},
        {"flips in the whole suite", PATCH_ACCEPTED, "flaky", "p", "f", "ppp", "ppp", "ppf", "ppp"},
        {"removed", PATCH_WAITING, "removed_tests", "p", "g", .reason = "t was removed"},
        {"goes missing on the base", PATCH_REJECTED, "new_failures", "p", "f", NULL, NULL, "pgp",
         "fff", .runner = "junit"},
        {"a hang", PATCH_REJECTED, NULL, "p", "T"},
        {"a hang mended", PATCH_WAITING, NULL, "T", "p"},
        {"a test edited", PATCH_ACCEPTED, NULL, "p", "p", .base_tests = "p", "tests/a.py"},
        {"a test bent to fit", PATCH_WAITING, "base_test_failures", "p", "p", "ppp",
         .base_tests = "f", "tests/a.py"},
        {"the base's test is flaky", PATCH_ACCEPTED, NULL, "p", "p", "ppf", .base_tests = "f",
         "tests/a.py", .again_base_tests = "fp"},
        {"the base's test is flaky, and never passes", PATCH_WAITING, NULL, "p", "p", "ppf",
         .base_tests = "f", "tests/a.py", .again_base_tests = "fff", .reason = "never passed"},
        {"the base's tests hang", PATCH_WAITING, NULL, "p", "p", .base_tests = "T", "tests/a.py"},
        {"guarded", PATCH_WAITING, NULL, "p", "p", .path = "setup.cfg"},
        {"guarded, with a bug", PATCH_REJECTED, "new_failures", "p", "f", "ppp", "fff",
         .path = "setup.cfg"},
        {"guarded, with a hang", PATCH_REJECTED, NULL, "p", "T", .path = "setup.cfg"},
        {"a new runtime broke it", PATCH_ACCEPTED, NULL, "pf", "f", .is_cached = true, true},
        {"the base had hung", PATCH_ACCEPTED, NULL, "Tp", "p", .is_cached = true},
        {"a hang needs no reruns", PATCH_REJECTED, "base_test_failures", "p", "T",
         .base_tests = "f", "tests/a.py"},
        {"a hang on both trees", PATCH_WAITING, NULL, "T", "T", .reason = "the base's suite"},
        {"the base had more time", PATCH_WAITING, NULL, "pT", "T", .is_cached = true},
        {"the base keeps the time", PATCH_REJECTED, NULL, "pp", "T", .is_cached = true},
        {"other runtimes", PATCH_WAITING, NULL, "p", "p", .workers_differ = true,
         .reason = "runtimes differ"},
        {"other runtimes, and a failure", PATCH_WAITING, NULL, "p", "f", .workers_differ = true},
        {"other runtimes, and a hang", PATCH_WAITING, NULL, "p", "T", .workers_differ = true},
        {"an unreadable report", PATCH_WAITING, NULL, "p", "U", .reason = "a.xml"},
        {"the base's is unreadable", PATCH_WAITING, NULL, "U", "f", .reason = "a.xml"},
        {"on the base's layer", PATCH_ACCEPTED, NULL, "p", "p", .setup_base = "p"},
        {"a new package", PATCH_WAITING, .path = "requirements.txt", .changes_setup = true,
         .reason = "it wants x"},
        {"a new package that it may install", PATCH_ACCEPTED, NULL, "p", "p",
         .path = "requirements.txt", .setup_base = "p", "p", true, true},
        {"its own set-up, and a bug", PATCH_REJECTED, "new_failures", "p", "f", "ppp", "fff",
         .path = "requirements.txt", .setup_base = "p", "p", true, true},
        {"its set-up fails once", PATCH_ACCEPTED, NULL, "p", "p", .path = "requirements.txt",
         .setup_patched = "fp", true, true},
        {"its set-up fails", PATCH_REJECTED, .path = "requirements.txt",
         .reason = "set-up failed: no such package", "p", "ff", true, true},
        {"the index is down", FLOW_NOT_JUDGED, .path = "requirements.txt",
         .reason = "index was down", "p", "oo", true, true},
        {"the base's set-up fails", FLOW_NOT_JUDGED, .reason = "the base's set-up failed", "f"},
        {"it may install, but not configure", PATCH_WAITING, NULL, "p", "p", .path = "setup.cfg",
         .reason = "test configuration", "p", "p", true, true},
        {"make fails already", PATCH_WAITING, NULL, "f", "f", .command = "make",
         .reason = "hiding"},
        {"make fails no more", PATCH_ACCEPTED, "fixed", "f", "p", .command = "make",
         .fixed_base = "fff"},
        {"a flaky test is not fixed", PATCH_ACCEPTED, NULL, "f", "p", .fixed_base = "fpf"},
        {"an edited test is not fixed", PATCH_ACCEPTED, NULL, "f", "p", .base_tests = "f",
         .path = "tests/test_a.py"},
        {"make fails by chance", PATCH_ACCEPTED, "flaky", "p", "f", "pfp", "fpf",
         .command = "make"},
    };
    for (EACH_ROW(row, rows))
        check(row);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_change_of_a_result),
        cmocka_unit_test(test_verdicts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
