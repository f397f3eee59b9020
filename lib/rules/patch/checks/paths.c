/* The check `paths` waits for a person if a patch touches a guarded file (rules/patch/paths.h), or
 * mentions a file without giving its content. */
#include "rules/patch/facts.h"

const char *patch_why_guarded(const facts_t *facts, const char *path)
{
    const survey_report_t *patch = jobs_survey(&facts->tasks, PURPOSE_SURVEY_PATCH);
    const variant_t *base = patch_variant(facts, TREE_BASE);
    paths_setup_t setup = {
        .build = base->build, .commands = base->setup, .test_script = base->test_script};
    if (patch->setup_change && patch_may_install(facts->patch))
        setup.installed = patch->setup_change->paths;
    return paths_why_guarded(facts->patch->terms, &setup, path);
}

void check_paths(const facts_t *facts, ruling_t *ruling)
{
    const survey_report_t *patch = jobs_survey(&facts->tasks, PURPOSE_SURVEY_PATCH);
    ITEMS_EACH (path, patch->left_out)
        ruling_add_reason(ruling, VERDICT_WAITING,
                          "the diff mentions %s without its content, so that change was not "
                          "tested; make it with `git diff --binary` or `diff -ruN`",
                          *path);
    ITEMS_EACH (change, patch->changes) {
        const char *why = patch_why_guarded(facts, change->path);
        if (why)
            ruling_add_reason(ruling, VERDICT_WAITING, "it touches %s, which %s", change->path,
                              why);
    }
    if (!ruling->verdict)
        ruling_give(ruling, VERDICT_PASSED, "it touches no guarded file");
}
