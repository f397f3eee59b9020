/* The check `tampering` waits for a person if the survey has found that a patch may deceive the
 * test runner or a reader, or may change what gets tested. */
#include "rules/patch/facts.h"

static void look_at_file(const changed_file_t *file, ruling_t *ruling)
{
    const file_change_t *change = file->survey;
    const char *sign = file->role == PATH_TEST ? change->sign_as_test : change->sign_as_code;
    if (sign)
        ruling_add_reason(ruling, VERDICT_WAITING, "%s may be out to fool the tests: %s",
                          change->path, sign);
    if (change->text_direction)
        ruling_add_reason(ruling, VERDICT_WAITING, "%s: %s", change->path, change->text_direction);
    if (change->is_unscanned)
        ruling_add_reason(ruling, VERDICT_WAITING,
                          "%s is too large to be scanned whole, and what has changed in it cannot "
                          "be scanned apart",
                          change->path);
}

void check_tampering(const facts_t *facts, ruling_t *ruling)
{
    const json_t *terms = facts->patch->terms;
    const survey_report_t *survey = jobs_survey(&facts->tasks, PURPOSE_SURVEY_PATCH);
    ITEMS_EACH (file, facts->patch->files)
        look_at_file(file, ruling);
    ITEMS_EACH (name, survey->new_at_top)
        if (paths_is_named(terms, *name) && paths_role(terms, *name) == PATH_CODE)
            ruling_add_reason(
                ruling, VERDICT_WAITING,
                "it adds %s, which a command names; make would take that for its target", *name);
    if (survey->moves_modules)
        ruling_add_reason(ruling, VERDICT_WAITING,
                          "it changes whether Python looks for modules in src/");
    if (survey->moves_submodule)
        ruling_add_reason(ruling, VERDICT_WAITING,
                          "it moves a submodule, whose new files were not tested");
    if (!ruling->verdict)
        ruling_give(ruling, VERDICT_PASSED, "there is no sign of it");
}
