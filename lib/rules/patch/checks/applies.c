/* The check `applies` has the base and the patch surveyed. Unless the base can be used and the
 * patch applies to it, nothing can be judged, and the patch is `invalid`. A survey executes nothing
 * of the repository, so what it finds holds whatever the tests go on to do. */
#include "rules/patch/facts.h"

static void order_surveys(const facts_t *facts, ruling_t *ruling)
{
    const patch_facts_t *patch = facts->patch;
    json_auto_t *inputs = json_pack(
        "{s:O?, s:O?, s:b}", "requirements", patch_term(patch, "requirements"), "command",
        patch_given_command(patch), "with_entropy", patch_measures_roi_and_entropy(patch));
    patch_order(facts, ruling, PURPOSE_SURVEY_BASE, 0, json_incref(inputs));
    patch_order(facts, ruling, PURPOSE_SURVEY_PATCH, 0, json_incref(inputs));
}

/* The job that applies a patch does not know where its base came from. */
static const char *origin_of_base(const patch_facts_t *patch, bytes_t why)
{
    static const char misfit[] = "the patch does not apply";
    if (patch->is_in_queue || !bytes_is(bytes_slice(why, 0, strlen(misfit)), misfit))
        return "";
    return patch->is_on_branch ? " (the base is the tip of the project's branch)"
                               : " (the base is --base, or else HEAD, of --repo)";
}

void check_applies(const facts_t *facts, ruling_t *ruling)
{
    const tasks_t *jobs = &facts->tasks;
    if (!jobs_find(jobs, PURPOSE_SURVEY_PATCH)) {
        order_surveys(facts, ruling);
        return;
    }
    const survey_report_t *base = jobs_survey(jobs, PURPOSE_SURVEY_BASE);
    const survey_report_t *patched = jobs_survey(jobs, PURPOSE_SURVEY_PATCH);
    const char *pinned = patch_pinned_base(facts->patch);
    if (!base) {
        bytes_t why = repository_why_unfinished(jobs_find(jobs, PURPOSE_SURVEY_BASE));
        ruling_add_reason(ruling, VERDICT_SKIPPED, "the base cannot be used: %.*s",
                          BYTES_FORMAT(why));
    } else if (pinned && !string_is(base->tree, pinned)) {
        ruling_add_reason(
            ruling, VERDICT_SKIPPED,
            "this bot must patch the tree %s, which an operator has pinned, and this base is %s",
            pinned, base->tree);
    } else if (!patched) {
        bytes_t why = repository_why_unfinished(jobs_find(jobs, PURPOSE_SURVEY_PATCH));
        ruling_add_reason(ruling, VERDICT_FAILED, "%.*s%s", BYTES_FORMAT(why),
                          origin_of_base(facts->patch, why));
    } else {
        ruling_give(ruling, VERDICT_PASSED, "it changes %zu file%s",
                    PLURAL(patched->changes.count));
        ruling->evidence = json_pack("{s:s, s:s}", "before", base->tree, "after", patched->tree);
    }
    ruling->cannot_be_judged = ruling->verdict != VERDICT_PASSED;
}
