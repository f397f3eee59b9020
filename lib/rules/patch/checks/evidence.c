/* The checks of evidence, for a patch. This file orders their jobs on the patch's two trees, and
 * rules/evidence/ has all that they share with a promotion's. */
#include "base/tree.h"
#include "rules/evidence/order.h"
#include "rules/evidence/verdict.h"
#include "rules/patch/facts.h"
#include "rules/patch/task/fixed.h"
#include "rules/patch/task/hidden.h"
#include "rules/patch/test_files.h"

static bool changes_code(const facts_t *facts)
{
    ITEMS_EACH (file, facts->patch->files)
        if (!test_files_has(facts, file) && !paths_is_prose(file->survey->path))
            return true;
    return false;
}

static json_t *test_files(const facts_t *facts)
{
    json_t *paths = json_array();
    ITEMS_EACH (file, facts->patch->files)
        if (test_files_has(facts, file))
            json_array_append_new(paths, json_string(file->survey->path));
    return paths;
}

/* The check `tests` has not failed, or has been overruled, so these failures are allowed. */
static json_t *tolerated_tests(const facts_t *facts)
{
    json_t *names = json_array();
    ITEMS_EACH (test, facts->patch->regressed)
        if (regressed_is_counted(test))
            json_array_append_new(names, json_string(test->name));
    return names;
}

static json_t *inputs_of(const facts_t *facts, const evidence_order_t *order,
                         const evidence_rule_t *rule)
{
    json_t *inputs = evidence_order_inputs(order, rule);
    json_object_update_new(inputs, json_pack("{s:O, s:s?, s:o}", "command",
                                             patch_term(facts->patch, "test_command"), "build",
                                             patch_variant(facts, TREE_PATCHED)->build,
                                             "test_files", test_files(facts)));
    if (rule->is_basic)
        return inputs;
    json_object_set_new(inputs, "tolerated", tolerated_tests(facts));
    json_object_set_new(inputs, "fixed", patch_fixed_tests(facts));
    json_object_update_new(inputs, hidden_claims(facts));
    return inputs;
}

/* Returns the job's own files, and those that the first runs of the tests have kept for it. */
static bytes_t add_kept_files(const facts_t *facts, bytes_t own, arena_t *arena)
{
    static const struct {
        purpose_t purpose;
        const char *kept, *given;
    } files[] = {
        {PURPOSE_PATCHED, "reach", GIVEN_FOLDER "reach"},
        {PURPOSE_PATCHED, "coverage", GIVEN_FOLDER "coverage.new"},
        {PURPOSE_BASE, "coverage", GIVEN_FOLDER "coverage.old"},
    };
    buffer_t manifest = {0};
    buffer_add(&manifest, own);
    for (size_t i = 0; i < ARRAY_LEN(files); i++) {
        const task_t *run = jobs_find(&facts->tasks, files[i].purpose);
        if (run)
            tree_copy_file(&manifest, files[i].given, run->files, files[i].kept);
    }
    return arena_keep_buffer(arena, &manifest);
}

static void order_job(const facts_t *facts, const evidence_rule_t *rule, ruling_t *ruling)
{
    const patch_facts_t *patch = facts->patch;
    const task_t *suite = jobs_find(&facts->tasks, PURPOSE_PATCHED);
    evidence_order_t order = {
        .terms = patch->terms,
        .suite_ms =
            suite ? suite->wall_ms : 1000 * json_number_value(patch_term(patch, "timeout_s")),
        .timeout_ms_max = patch->timeout_ms_max,
    };
    job_spec_t job =
        patch_job(facts, ruling, KIND_EVIDENCE, TREE_PATCHED, inputs_of(facts, &order, rule));
    job.limits.timeout_ms = evidence_order_timeout_ms(&order, rule);
    job.mounts.files = add_kept_files(facts, job.mounts.files, &ruling->arena);
    ruling_order(ruling, (order_t){evidence_rule_purpose(rule), job});
}

static void judge(const facts_t *facts, const evidence_rule_t *rule, ruling_t *ruling)
{
    if (evidence_verdict_give(rule, facts->patch->terms, &facts->tasks, ruling))
        return;
    if (rule->is_basic || changes_code(facts))
        order_job(facts, rule, ruling);
    else
        ruling_give(ruling, VERDICT_SKIPPED, "it changes only tests or docs");
}

#define EVIDENCE(name, ...) \
    void check_##name(const facts_t *facts, ruling_t *ruling) \
    { \
        judge(facts, &evidence_rules[EVIDENCE_##name], ruling); \
    }
#include "rules/evidence/checks.def"
#undef EVIDENCE
