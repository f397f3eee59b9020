/* The checks of the landing queue, with their jobs played from a script. */
#include "reports.h"
#include "rules/landing/checks.h"
#include "rules/landing/facts.h"

#define PASSED FLOW_PASSED
#define FAILING FLOW_FAILED
#define UNJUDGED FLOW_NOT_JUDGED

#define JOBS_MAX 128

/* What the test "t" comes to in each run on a tree: a letter of "gpsfe" (gone, passed, skipped,
 * failed, error), T for a timeout, U for a report that cannot be parsed, B for a build that fails,
 * L for a later step that fails, or R for a job that is refused. The last letter repeats. */
typedef struct {
    const char *name;
    flow_state_t state;
    const char *parent, *candidate;             /* The runs of the whole suite. */
    int runs;                                   /* How many runs of any kind it takes. */
    const char *reason;                         /* A part of the verdicts' reasons. */
    const char *listed_as;                      /* The evidence's lists that are not empty. */
    const char *alone_parent, *alone_candidate; /* With NULL, they are like the last whole run. */
    const char *runner, *command;

    /* The accepted verdict, as JSON: its lists, and the evidence of the checks that were waived. */
    const char *lists, *waived;
    const char *must_pass;
    bool is_revert, base_had_failures, is_on_judged_base;

    const char *candidate_tree, *finding;
    int faults; /* How many findings there are, with those that the report leaves out. */
    bool changes_setup, workers_differ;
    const char *setup; /* How each set-up ends: passed, or failed in an outage. */
} script_t;

typedef struct {
    const script_t *script;
    arena_t arena;
    task_t jobs[JOBS_MAX];
    job_spec_t specs[JOBS_MAX];
    facts_t facts;
    size_t played[2][2]; /* By tree, and by whether the test ran alone. */
    json_t *evidence;
    buffer_t reasons;
} play_t;

static json_t *variants_of(bool has_recipe)
{
    return json_pack("[{s:s, s:o?, s:s, s:n, s:n}]", "name", "", "recipe",
                     has_recipe ? json_object() : NULL, "digest", "d", "build", "test");
}

static json_t *survey_of_tree(const script_t *script, const char *tree)
{
    return json_pack("{s:s, s:n, s:{s:s, s:n, s:o, s:[], s:[], s:[], s:[], s:[]}}", "tree", tree,
                     "entropy", "plan", "text", "", "why_no_shards", "variants",
                     variants_of(script->setup), "setup_inputs", "artifacts", "caches", "secrets",
                     "hosts");
}

static json_t *survey_of(const script_t *script, const order_t *order)
{
    if (bytes_is(order->job.mounts.tarball, "candidate"))
        return survey_of_tree(script, script->candidate_tree ? script->candidate_tree : "new");
    if (!order->job.mounts.files.size)
        return survey_of_tree(script, "old");
    json_t *change = script->changes_setup
                         ? json_pack("{s:[], s:s, s:o, s:n}", "paths", "wants", "it wants x",
                                     "variants", variants_of(true), "why_unusable")
                         : json_null();
    return json_pack(
        "{s:s, s:n, s:n, s:{}, s:[], s:[], s:b, s:b, s:o, s:[{s:s, s:s, s:i, s:b, s:b}]}", "tree",
        "new", "entropy", "entropy_removed", "renamed", "left_out", "new_at_top", "moves_modules",
        false, "moves_submodule", false, "setup_change", change, "changes", "path", "code.py",
        "change", "modified", "assertions", 0, "changes_examples", false, "may_drop_tests", false);
}

static json_t *command_of(const script_t *script, char letter)
{
    static const char results[] = "gpsfe";
    const char *found = strchr(results, letter == 'L' ? 'p' : letter);
    test_result_t result = found ? found - results : TEST_ABSENT;
    bool has_failed = result >= TEST_FAILED || letter == 'B' || letter == 'L';
    bool has_only_status = !found || string_is(script->runner, "status");
    json_t *tests = json_array();
    if (!has_only_status)
        json_array_append_new(tests, test_entry("other", "passed"));
    if (!has_only_status && result != TEST_ABSENT)
        json_array_append_new(tests, test_entry("t", test_result_name(result)));
    if (has_only_status || letter == 'L')
        json_array_append_new(tests, test_entry("(exit status)", has_failed ? "failed" : "passed"));
    const char *runner = script->runner ? script->runner : "pytest";
    return json_pack("{s:b, s:s, s:i, s:s, s:s, s:n, s:[s*], s:o}", "passed",
                     !has_failed && letter != 'U', "reason", "why", "status", has_failed, "runner",
                     has_only_status ? "status" : runner, "collection", "", "why_unfinished",
                     "unreadable", letter == 'U' ? "a.xml: it is cut short" : NULL, "tests", tests);
}

static json_t *static_of(const script_t *script)
{
    json_t *findings = json_array();
    if (script->finding)
        json_array_append_new(findings, json_pack("{s:s, s:i, s:s, s:s, s:{}, s:n}", "path",
                                                  "code.py", "line", 7, "message", script->finding,
                                                  "advice", "", "witness", "test"));
    return json_pack("{s:{s:{s:s, s:n, s:n, s:n, s:n, s:[], s:o, s:{s:i}}}}", "sections", "static",
                     "summary", "it parses", "skipped", "failure", "doubt", "share", "not_checked",
                     "findings", findings, "evidence", "faults", script->faults);
}

static void play_command(play_t *self, const order_t *order, task_t *job)
{
    const script_t *script = self->script;
    bool is_candidate = strstr(order->purpose, "patched"),
         is_alone = strstr(order->purpose, "alone");
    const char *whole = is_candidate ? script->candidate : script->parent;
    const char *alone = is_candidate ? script->alone_candidate : script->alone_parent;
    const char *letters = !is_alone ? whole : alone ? alone : whole + strlen(whole) - 1;
    size_t earlier = self->played[is_candidate][is_alone]++;
    char letter = letters[MIN(earlier, strlen(letters) - 1)];
    expect_bytes(script->name, order->job.mounts.tarball,
                 bytes_of(is_candidate && !script->changes_setup ? "candidate" : "parent"));
    if (letter == 'T' || letter == 'R')
        job->outcome = letter == 'T' ? OUTCOME_TIMEOUT : OUTCOME_REFUSED;
    else
        job->report = report_of(&self->arena, KIND_COMMAND, command_of(script, letter));
    if (script->workers_differ && is_candidate)
        job->runtime = bytes_of("another");
}

static void play(play_t *self, const char *check, const order_t *order)
{
    const script_t *script = self->script;
    size_t place = self->facts.tasks.count++;
    expect(script->name, place < JOBS_MAX);
    kind_t kind = order->job.kind;
    task_t *job = &self->jobs[place];
    self->specs[place] = order->job;
    *job = (task_t){(int64_t)place + 1,
                    kind,
                    bytes_of(check),
                    bytes_of(order->purpose),
                    .round = order->round,
                    .outcome = OUTCOME_OK,
                    .runtime = bytes_of("usual")};
    if (kind == KIND_COMMAND)
        play_command(self, order, job);
    else if (kind == KIND_SETUP)
        job->report = report_of(&self->arena, kind,
                                json_pack("{s:b, s:b, s:b, s:i, s:s, s:[]}", "passed",
                                          !string_is(script->setup, "o"), "outage",
                                          string_is(script->setup, "o"), "cached", false, "seconds",
                                          1, "reason", "no index", "runtime"));
    else
        job->report = report_of(&self->arena, kind,
                                kind == KIND_SURVEY ? survey_of(script, order) : static_of(script));
}

static json_t *parse(play_t *self, const char *text)
{
    CLEANUP(memory_free) char *json = bytes_string(bytes_of(text ? text : "{}"));
    for (char *quote; (quote = strchr(json, '\''));)
        *quote = '"';
    json_t *parsed = json_loads(json, 0, NULL);
    expect(self->script->name, parsed);
    return arena_keep_json(&self->arena, parsed);
}

static landing_facts_t landing_of(play_t *self)
{
    const script_t *script = self->script;
    const char *own = script->is_on_judged_base ? "old" : "older";
    json_t *summary =
        json_pack("{s:{s:s, s:i}, s:{s:s}}", "before", "tree", script->is_revert ? "new" : own,
                  "test_failures", script->base_had_failures, "after", "tree",
                  script->is_revert ? own : "judged");
    landing_facts_t landing = {BYTES("candidate"), script->is_revert,
                               arena_keep_json(&self->arena, summary), parse(self, script->lists)};
    const json_t *waived = parse(self, script->waived);
    for (size_t place = 0; place < CHECK_COUNT; place++) {
        const json_t *evidence = json_object_get(waived, patch_checklist.checks[place].name);
        landing.checks[place] = (accepted_check_t){evidence != NULL, .evidence = evidence};
    }
    return landing;
}

static void free_ruling(void *ruling)
{
    ruling_free(ruling);
}

static flow_state_t judge(play_t *self)
{
    const script_t *script = self->script;
    json_t *terms = parse(self, "{'base': 'pinned', 'timeout_s': 9, 'reruns': 3}");
    json_object_set_new(terms, "test_command",
                        json_pack("[s]", script->command ? script->command : "pytest"));
    landing_adapt_terms(terms);
    landing_facts_t landing = landing_of(self);
    self->evidence = parse(self, NULL);
    self->facts =
        (facts_t){{self->jobs},
                  arena_alloc(&self->arena, landing_checklist.count, sizeof(stored_verdict_t)),
                  .landing = &landing};
    for (size_t place;
         (place = checklist_next(&landing_checklist, &self->facts)) < landing_checklist.count;) {
        CLEANUP(patch_facts_free)
        patch_facts_t patch = {.bot = BYTES("bot"),
                               .tarball = BYTES("parent"),
                               .diff = BYTES("a diff"),
                               .project_id = 4,
                               .is_on_branch = true,
                               .is_in_queue = true,
                               .terms = terms,
                               .must_pass =
                                   script->must_pass ? parse(self, script->must_pass) : NULL};
        patch_facts_analyse(&patch, &self->facts.tasks);
        self->facts.patch = &patch;
        ruling_t *ruling = arena_alloc(&self->arena, 1, sizeof(*ruling));
        arena_keep(&self->arena, ruling, free_ruling);
        checklist_ask(&landing_checklist, place, &self->facts, ruling);
        expect(script->name, ruling->verdict != VERDICT_WAITING);
        self->facts.verdicts[place].verdict = ruling->verdict;
        ITEMS_EACH (order, ruling->orders)
            play(self, landing_checklist.checks[place].name, order);
        if (ruling->verdict)
            json_object_update(self->evidence, ruling->evidence);
        if (ruling->reasons)
            buffer_add(&self->reasons, buffer_bytes(&ruling->detail));
        if (ruling->cannot_be_judged)
            return UNJUDGED;
    }
    return checklist_conclude(&landing_checklist, &self->facts);
}

static void play_free(play_t *self)
{
    arena_free(&self->arena);
    buffer_free(&self->reasons);
}

static void check(const script_t *script)
{
    CLEANUP(play_free) play_t self = {script};
    expect_int(script->name, judge(&self), script->state);
    expect_int(script->name,
               self.played[0][0] + self.played[0][1] + self.played[1][0] + self.played[1][1],
               script->runs);
    if (script->state != PASSED)
        expect_mention(script->name, self.reasons.data, script->reason);
    static const char *const lists[] = {"tests", "flaky", "paths"};
    for (EACH_ROW(list, lists))
        expect_int(script->name, json_array_size(json_object_get(self.evidence, *list)) > 0,
                   script->listed_as && strstr(script->listed_as, *list));
}

TEST(test_tests_that_are_worse_off)
{
    static const script_t rows[] = {
        {"harmless", PASSED, "p", "p", 2},
        {"mended", PASSED, "f", "p", 2},
        {"broken", FAILING, "p", "f", 12, "t fails in 6 of 6 runs with this change, and in 0 of 6",
         "tests"},
        {"skipped", FAILING, "p", "s", 12, "t is skipped", "tests"},
        {"gone", FAILING, "p", "g", 12, "t is gone", "tests"},
        {"an error in place of a failure", FAILING, "f", "e", 12, "t fails", "tests"},
        {"new and failing", FAILING, "g", "f", 15, "12 of 12 runs with this change; see", "tests"},
        {"new and flaky", PASSED, "g", "ffp", 9, NULL, "flaky"},
        {"failed once", PASSED, "p", "fp", 16, NULL, "flaky"},
        {"spoiled by another", FAILING, "p", "f", 22, "t fails", "tests", "p", "p"},
        {"needs another", FAILING, "p", "f", 22, "t fails", "tests", "f", "f"},
        {"cannot run alone", FAILING, "p", "f", 12, "t fails", "tests", .runner = "tap"},
        {"a rerun that hangs is no pass", FAILING, "p", "fT", 12, "t fails", "tests"},
        {"the build failed once", PASSED, "p", "Bp", 6, NULL, "flaky"},
        {"the parent's build failed once", FAILING, "Bp", "g", 13, "t is gone", "tests"},
        {"only a status", FAILING, "p", "f", 12, "the test_command fails", "tests",
         .runner = "status"},
        {"only a status, and flaky", PASSED, "ppf", "ffp", 6, NULL, "flaky", .runner = "status"},
        {"a later step fails", FAILING, "p", "L", 12, "the test_command fails", "tests"},
        {"a flaky test hid a later step", FAILING, "p", "fL", 25, "never succeeds", "flaky",
         .command = "make"},
    };
    for (EACH_ROW(row, rows))
        check(row);
}

TEST(test_tests_that_fail_on_both_trees)
{
    static const script_t rows[] = {
        {"a known failure", PASSED, "f", "f", 7, .base_had_failures = true},
        {"a failure since the verdict", PASSED, "f", "f", 12},
        {"chance hid a break", FAILING, "fp", "f", 24, "t fails", "tests"},
        {"chance hid a break, and it needs another", FAILING, "fp", "f", 29, "t fails", "tests",
         "f"},
        {"chance on both", PASSED, "fp", "fp", 16, NULL, "flaky"},
        {"chance hid a break in the status", FAILING, "fp", "f", 24, "the test_command fails",
         "tests", .runner = "status"},
        {"the status never succeeds", FAILING, "f", "f", 18, "never succeeds", .runner = "status"},
    };
    for (EACH_ROW(row, rows))
        check(row);
}

TEST(test_what_the_verdict_allows)
{
    static const script_t rows[] = {
        {"a tolerated failure", PASSED, "p", "f", 2, .lists = "{'new_failures': ['t']}"},
        {"another was tolerated", FAILING, "p", "f", 12, "t fails", "tests",
         .lists = "{'new_failures': ['u']}"},
        {"an approved removal", PASSED, "p", "g", 2, .lists = "{'removed_tests': ['t']}"},
        {"an approved removal is no failure", FAILING, "p", "f", 12, "t fails", "tests",
         .lists = "{'removed_tests': ['t']}"},
        {"unsteady", PASSED, "p", "ffp", 9, NULL, "flaky",
         .lists = "{'new_failures': ['t'], 'unsteady': ['t']}"},
        {"unsteady, and now broken", FAILING, "p", "f", 15, "t fails", "tests",
         .lists = "{'new_failures': ['t'], 'unsteady': ['t']}"},
        {"must pass", FAILING, "s", "s", 15, "t is skipped", "tests", .must_pass = "['t']"},
        {"must pass, and is flaky", PASSED, "s", "sp", 9, NULL, "flaky", .must_pass = "['t']"},
        {"must pass, and is gone", FAILING, "g", "g", 2, "no such test", "tests",
         .must_pass = "['t']"},
        {"must pass, but overruled", PASSED, "s", "s", 2, .must_pass = "['t']",
         .waived = "{'task': {'unmet': [{'name': 't', 'test': 't'}]}}"},
        {"a finding", FAILING, "p", "p", 2, "code.py:7: no f", "paths", .finding = "no f"},
        {"a finding needs no reruns", FAILING, "p", "f", 2, "t fails in its one run", "tests paths",
         .finding = "no f"},
        {"an overruled finding", PASSED, "p", "p", 2, .finding = "no f",
         .waived = "{'static': {'findings': [{'path': 'code.py', 'line': 2, 'message': 'no f'}]}}"},
        {"another finding was overruled", FAILING, "p", "p", 2, "no g", "paths", .finding = "no g",
         .waived = "{'static': {'findings': [{'path': 'code.py', 'line': 7, 'message': 'no f'}]}}"},
        {"overruled findings crowd out another", FAILING, "p", "p", 2, "more faults",
         .finding = "no f", .faults = 12,
         .waived =
             "{'static': {'faults': 11, 'findings': [{'path': 'code.py', 'message': 'no f'}]}}"},
        {"an approved set-up", PASSED, "p", "p", 2, .changes_setup = true,
         .waived = "{'install': {}}"},
        {"a set-up that nobody saw", FAILING, "p", "p", 0, "now changes the set-up",
         .changes_setup = true},
    };
    for (EACH_ROW(row, rows))
        check(row);
}

TEST(test_what_cannot_be_compared)
{
    static const script_t rows[] = {
        {"it hangs", FAILING, "p", "T", 4, "does not finish with this change"},
        {"it hung once", PASSED, "p", "Tp", 3},
        {"the parent hangs", FAILING, "T", "p", 4, "nothing to compare with"},
        {"the parent hangs, as approved", PASSED, "T", "p", 2,
         .waived = "{'tests': {'gaps': ['base_unfinished']}}"},
        {"another gap was approved", FAILING, "p", "T", 4, "does not finish",
         .waived = "{'tests': {'gaps': ['base_unfinished']}}"},
        {"an unreadable report", FAILING, "p", "U", 4, "cannot be parsed"},
        {"other runtimes", FAILING, "p", "p", 6, "runtimes differ", .workers_differ = true},
        {"a status that never succeeds, as approved", PASSED, "f", "f", 4, .runner = "status",
         .base_had_failures = true, .waived = "{'tests': {'gaps': ['status', 'no_pass']}}"},
        {"a refused job", UNJUDGED, "p", "R", 2, "was refused"},
        {"a refused rerun", UNJUDGED, "pR", "f", 12, "was refused"},
        {"an index is down", UNJUDGED, "p", "p", 0, "no index", .setup = "o"},
        {"the commit is another tree", FAILING, "p", "p", 0, "its diff gives new",
         .candidate_tree = "odd"},
        {"the verdict is for another tree", FAILING, "p", "p", 0, "its verdict is for judged",
         .is_on_judged_base = true},
    };
    for (EACH_ROW(row, rows))
        check(row);
}

TEST(test_reverts)
{
    static const script_t rows[] = {
        {"it removes the patch's test", PASSED, "p", "g", 2, .is_revert = true,
         .must_pass = "['t']"},
        {"it brings back a failure", PASSED, "p", "f", 2, .is_revert = true,
         .lists = "{'fixed': ['t']}"},
        {"it breaks a later patch", FAILING, "p", "f", 12, "t fails", "tests", .is_revert = true},
        {"it mends a hang", PASSED, "T", "p", 2, .is_revert = true},
        {"it restores an old fault", PASSED, "p", "p", 2, .is_revert = true, .finding = "no f",
         .is_on_judged_base = true},
        {"it takes away what is called", FAILING, "p", "p", 2, "no f", "paths", .is_revert = true,
         .finding = "no f"},
    };
    for (EACH_ROW(row, rows))
        check(row);
}

TEST(test_jobs_share_the_cache_and_write_nothing_for_the_branch)
{
    CLEANUP(play_free) play_t self = {&(script_t){"set up", PASSED, "p", "p", .setup = "p"}};
    assert_int_equal(judge(&self), PASSED);
    const job_spec_t *parent = &self.specs[jobs_find(&self.facts.tasks, PURPOSE_BASE) - self.jobs];
    const job_spec_t *own = &self.specs[jobs_find(&self.facts.tasks, PURPOSE_PATCHED) - self.jobs];
    assert_true(parent->cache == CACHE_USE && own->cache == CACHE_USE);
    expect_bytes("inputs", own->inputs, parent->inputs);
    expect_bytes("set-up", own->wants.setup, parent->wants.setup);
    json_auto_t *setup = json_loadb(own->wants.setup.data, own->wants.setup.size, 0, NULL);
    assert_string_equal(json_string_value(json_object_get(setup, "scope")), "queue:4");
    assert_string_equal(json_string_value(json_object_get(setup, "trusted_scope")), "branch:4");
    assert_true(json_is_true(json_object_get(setup, "has_network")));
    assert_true(json_is_false(json_object_get(setup, "writes_caches")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_tests_that_are_worse_off),
        cmocka_unit_test(test_tests_that_fail_on_both_trees),
        cmocka_unit_test(test_what_the_verdict_allows),
        cmocka_unit_test(test_what_cannot_be_compared),
        cmocka_unit_test(test_reverts),
        cmocka_unit_test(test_jobs_share_the_cache_and_write_nothing_for_the_branch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
