/* The check `test_changes` waits for a person if a patch may weaken the tests. No run can show
 * that, since such a patch passes the base's tests too. It is the next patch that would slip
 * through. */
#include "rules/patch/facts.h"

void check_test_changes(const facts_t *facts, ruling_t *ruling)
{
    const command_report_t *base = jobs_find(&facts->tasks, PURPOSE_BASE)->report;
    bool has_only_status = base && base->runner == RUNNER_STATUS;
    json_int_t assertions = 0;
    size_t count = 0;
    const char *perhaps_code = NULL;
    ITEMS_EACH (file, facts->patch->files) {
        const file_change_t *change = file->survey;
        if (file->has_examples && change->changes_examples)
            ruling_add_reason(ruling, VERDICT_WAITING,
                              "it changes examples in %s that the base runs as tests",
                              change->path);
        if (file->role == PATH_CODE)
            continue;
        count++;
        assertions += change->assertions;
        if (file->role == PATH_LIKE_A_TEST && !change->is_added)
            perhaps_code = change->path;
        if (has_only_status && !change->is_added && change->may_drop_tests)
            ruling_add_reason(
                ruling, VERDICT_WAITING,
                "it may drop tests from %s, which an exit status alone would not show",
                change->path);
    }
    if (assertions < 0)
        ruling_add_reason(ruling, VERDICT_WAITING,
                          "it leaves the tests with fewer assertions (%+lld)", assertions);
    /* If that file is code, then the run with the base's tests has undone the change to it too. */
    if (perhaps_code && count > 1)
        ruling_add_reason(
            ruling, VERDICT_WAITING,
            "it changes tests and %s, which may be a test or code; set the bot's test_paths",
            perhaps_code);
    ruling->evidence =
        json_pack("{s:I, s:I}", "test_files", (json_int_t)count, "assertions", assertions);
    if (!ruling->verdict)
        ruling_give(ruling, VERDICT_PASSED, "%s",
                    count > 0 ? "there is no sign that it weakens the tests"
                              : "it changes no file of tests");
}
