#include "rules/patch/task/remarks.h"

#include "rules/evidence/report.h"
#include "rules/patch/task/fixed.h"
#include "rules/patch/test_files.h"

/* The job of the check `static` has read both sides of each changed file. It was ordered
 * before the suite had run, so it may have taken code for a test. */
static bool changes_no_code(const facts_t *facts)
{
    ITEMS_EACH (file, facts->patch->files)
        if (file->role == PATH_TEST && !test_files_has(facts, file))
            return false;
    const char *name = patch_checklist.checks[CHECK_static].name;
    const task_t *job = tasks_find(&facts->tasks, name);
    const section_t *section = job && job->report ? evidence_report_find(job->report, name) : NULL;
    const json_t *evidence = section ? json_object_get(section->json, "evidence") : NULL;
    return json_is_false(json_object_get(evidence, "changes_code"));
}

json_t *task_remarks(const facts_t *facts)
{
    json_t *remarks = json_array();
    json_auto_t *fixed = patch_fixed_tests(facts);
    size_t failing = fixed_count_failing(facts);
    /* A step that reports no tests, such as a linter, has a result only while it fails. So a patch
     * may have mended the command without fixing any test. */
    if (failing > 0 && json_array_size(fixed) == 0 &&
        jobs_can_compare(&facts->tasks, PURPOSE_BASE, PURPOSE_PATCHED) &&
        jobs_command(&facts->tasks, PURPOSE_PATCHED)->why_not_passed)
        json_array_append_new(
            remarks, json_sprintf("it mends none of the failing tests: the base has %zu", failing));
    if (changes_no_code(facts))
        json_array_append_new(
            remarks, json_string("it changes no code, but only comments, docs, layout or tests"));
    return remarks;
}
