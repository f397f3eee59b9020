/* The check `install` asks whether a patch may have its own set-up. A set-up reaches the package
 * indexes, so a patch that changes its inputs waits for a person, unless its bot has the threshold
 * may_install. Nothing of the patch runs until then. */
#include "rules/patch/facts.h"

#define PATHS_TOLD_MAX 5

void check_install(const facts_t *facts, ruling_t *ruling)
{
    const setup_change_t *change = jobs_survey(&facts->tasks, PURPOSE_SURVEY_PATCH)->setup_change;
    if (!change) {
        ruling_give(ruling, VERDICT_PASSED, "it changes nothing of the set-up");
        return;
    }
    if (change->why_unusable) {
        ruling_add_reason(ruling, VERDICT_FAILED, "the patched tree cannot be set up: %s",
                          change->why_unusable);
        return;
    }
    CLEANUP(buffer_free) buffer_t paths = {0};
    for (size_t i = 0; i < MIN(change->paths.count, PATHS_TOLD_MAX); i++)
        buffer_join(&paths, ", ", bytes_of(change->paths.items[i]));
    if (change->paths.count > PATHS_TOLD_MAX)
        buffer_add(&paths, bytes_of(" and more"));
    CLEANUP(memory_free)
    char *what = string_format("it changes the set-up%s%s, and %s", paths.data ? " through " : "",
                               paths.data ? paths.data : "", change->wants);
    if (patch_may_install(facts->patch))
        ruling_give(ruling, VERDICT_PASSED, "%s; the bot may install packages", what);
    else
        ruling_add_reason(ruling, VERDICT_WAITING,
                          "%s; its set-up and its tests run only once a person approves", what);
    ruling->evidence = json_pack("{s:o}", "paths", strings_to_json(change->paths));
}
