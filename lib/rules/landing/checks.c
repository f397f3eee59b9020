#include "rules/landing/checks.h"

#include "rules/evidence/report.h"
#include "rules/evidence/rule.h"
#include "rules/landing/facts.h"
#include "rules/landing/suite.h"

#define SURVEY_CANDIDATE "survey_candidate"

/* The survey is the parent's with another tarball, so it is the next landing's of its parent. */
static void order_candidate_survey(const facts_t *facts, ruling_t *ruling)
{
    order_t order = ruling->orders.items[0];
    assert(string_is(order.purpose, purposes[PURPOSE_SURVEY_BASE].name));
    order.purpose = SURVEY_CANDIDATE;
    order.job.mounts.tarball = facts->landing->candidate_tarball;
    ruling_order(ruling, order);
}

/* Returns the hash that the verdict gives the candidate, or NULL if it is of another parent. */
static const char *foreseen_tree(const facts_t *facts)
{
    const landing_facts_t *landing = facts->landing;
    const char *before = landing_judged_tree(landing->summary, "before");
    const char *after = landing_judged_tree(landing->summary, "after");
    const char *parent = jobs_survey(&facts->tasks, PURPOSE_SURVEY_BASE)->tree;
    if (landing->is_revert)
        return string_is(parent, after) ? before : NULL;
    return string_is(parent, before) ? after : NULL;
}

/* Some jobs see the candidate as its own tarball, and others as its parent with the diff. Both must
 * be one tree, or else what lands would not be what was judged. */
static void require_one_tree(const facts_t *facts, ruling_t *ruling)
{
    const task_t *job = tasks_find(&facts->tasks, SURVEY_CANDIDATE);
    if (repository_why_unfinished(job).data) {
        ruling_add_reason(ruling, VERDICT_FAILED, "its tree cannot be used (job %" PRId64 "): %.*s",
                          job->job_id, BYTES_FORMAT(repository_why_unfinished(job)));
        return;
    }
    const char *tree = ((const survey_report_t *)job->report)->tree;
    const char *patched = jobs_survey(&facts->tasks, PURPOSE_SURVEY_PATCH)->tree;
    const char *foreseen = foreseen_tree(facts);
    bool is_patched = string_is(tree, patched);
    if (!is_patched || (foreseen && !string_is(tree, foreseen)))
        ruling_add_reason(ruling, VERDICT_FAILED,
                          "its commit has the tree %s (job %" PRId64 "), and %s %s; the "
                          "repository's .gitattributes may have git convert a file that it changes",
                          tree, job->job_id, is_patched ? "its verdict is for" : "its diff gives",
                          is_patched ? foreseen : patched);
}

static void judge_applies(const facts_t *facts, ruling_t *ruling)
{
    check_applies(facts, ruling);
    if (!ruling->verdict)
        order_candidate_survey(facts, ruling);
    else if (ruling->verdict == VERDICT_PASSED)
        require_one_tree(facts, ruling);
    else if (ruling->verdict == VERDICT_FAILED)
        ruling_add_reason(ruling, VERDICT_FAILED, "see `reflex logs %" PRId64 "`",
                          jobs_find(&facts->tasks, PURPOSE_SURVEY_PATCH)->job_id);
}

static bool verdict_has_changed(const landing_facts_t *landing, const char *path)
{
    const json_t *changed = json_object_get(landing->lists, "changed");
    for (size_t i = 0; i < json_array_size(changed); i++)
        if (string_is(json_string_value(json_array_get(changed, i)), path))
            return true;
    return false;
}

/* A merge follows a file that has been renamed since the verdict. So a change to a harmless file
 * can arrive in a guarded one, where no person has seen it. Only an operator asks for a revert. */
static void judge_paths(const facts_t *facts, ruling_t *ruling)
{
    json_t *paths = json_array();
    ITEMS_EACH (change, jobs_survey(&facts->tasks, PURPOSE_SURVEY_PATCH)->changes) {
        const char *why = patch_why_guarded(facts, change->path);
        if (!why || facts->landing->is_revert || verdict_has_changed(facts->landing, change->path))
            continue;
        ruling_add_reason(ruling, VERDICT_FAILED,
                          "since a file was renamed, it now touches %s, which %s", change->path,
                          why);
        json_array_append_new(paths, json_string(change->path));
    }
    if (ruling->verdict) {
        ruling->evidence = json_pack("{s:o}", "paths", paths);
        return;
    }
    json_decref(paths);
    ruling_give(ruling, VERDICT_PASSED, "it touches no guarded file that its verdict did not");
}

/* A set-up has the network. On a newer tip, it may read a file of the patch that it did not read
 * when the patch was judged, and nobody has agreed to that. */
static void judge_install(const facts_t *facts, ruling_t *ruling)
{
    check_install(facts, ruling);
    json_object_clear(ruling->evidence); /* Its `paths` show no failure. */
    if (ruling->verdict != VERDICT_WAITING)
        return;
    ruling_free(ruling);
    if (facts->landing->is_revert || facts->landing->checks[CHECK_install].is_waived)
        ruling_give(ruling, VERDICT_PASSED, "it changes the set-up, and a person has agreed");
    else
        ruling_add_reason(ruling, VERDICT_FAILED,
                          "it now changes the set-up (job %" PRId64
                          "), which it did not when it was "
                          "judged; submit it again, so that a person can approve that",
                          jobs_find(&facts->tasks, PURPOSE_SURVEY_PATCH)->job_id);
}

/* The line is left out, since other patches move it. */
static bool is_same_finding(const finding_t *finding, const json_t *stored)
{
    return string_is(json_string_value(json_object_get(stored, "path")), finding->path) &&
           string_is(json_string_value(json_object_get(stored, "message")), finding->message);
}

/* Each overruled finding excuses one, so a second fault of the same wording still counts. */
static bool take_overruled(json_t *overruled, const finding_t *finding)
{
    for (size_t i = 0; i < json_array_size(overruled); i++)
        if (is_same_finding(finding, json_array_get(overruled, i)))
            return json_array_remove(overruled, i) == 0;
    return false;
}

static json_int_t count_faults(const json_t *evidence)
{
    return json_integer_value(json_object_get(evidence, "faults"));
}

static void fail_for_new_findings(const accepted_check_t *accepted, const task_t *job,
                                  ruling_t *ruling)
{
    const section_t *section =
        evidence_report_find(job->report, evidence_rules[EVIDENCE_static].name);
    json_auto_t *overruled =
        accepted->is_waived ? json_copy(json_object_get(accepted->evidence, "findings")) : NULL;
    json_t *paths = json_array();
    ITEMS_EACH (finding, section->findings) {
        if (take_overruled(overruled, finding))
            continue;
        const char *line =
            finding->line > 0 ? arena_format(&ruling->arena, ":%lld", finding->line) : "";
        ruling_add_reason(ruling, VERDICT_FAILED, "%s%s: %s (job %" PRId64 ")", finding->path, line,
                          finding->message, job->job_id);
        json_array_append_new(paths, json_string(finding->path));
    }
    ruling->evidence = json_pack("{s:o}", "paths", paths);
    /* A report lists only the first findings, so the overruled ones could crowd out a new one. */
    if (!ruling->verdict &&
        count_faults(json_object_get(section->json, "evidence")) > count_faults(accepted->evidence))
        ruling_add_reason(ruling, VERDICT_FAILED,
                          "it has more faults than were overruled (job %" PRId64 "): %s",
                          job->job_id, section->summary);
    if (!ruling->verdict)
        ruling_give(ruling, VERDICT_PASSED, "an admin has overruled all that it finds");
}

static void judge_static(const facts_t *facts, ruling_t *ruling)
{
    /* A revert that restores the verdict's base can bring back only the faults that the base had.
     */
    if (facts->landing->is_revert && foreseen_tree(facts)) {
        ruling_give(ruling, VERDICT_SKIPPED, "it restores the tree from before the patch");
        return;
    }
    const accepted_check_t *accepted = &facts->landing->checks[CHECK_static];
    check_static(facts, ruling);
    if (ruling->verdict == VERDICT_FAILED) {
        ruling_free(ruling);
        fail_for_new_findings(
            accepted,
            tasks_find(&facts->tasks, evidence_rule_purpose(&evidence_rules[EVIDENCE_static])),
            ruling);
    } else if (ruling->verdict == VERDICT_WAITING) {
        bool is_approved = accepted->is_waived && !accepted->has_failed;
        ruling->verdict = is_approved ? VERDICT_PASSED : VERDICT_FAILED;
    }
}

/* A static failure is proof, so reruns of the tests would only hold up the queue. */
static void judge_tests(const facts_t *facts, ruling_t *ruling)
{
    size_t place = checklist_find(&landing_checklist, bytes_of("static"));
    if (facts->verdicts[place].verdict == VERDICT_FAILED)
        suite_name_failures(facts, ruling);
    else
        suite_judge(facts, ruling);
}

static void stop_if_not_run(const task_t *job, ruling_t *ruling)
{
    const evidence_report_t *report = job->kind == KIND_EVIDENCE ? job->report : NULL;
    if (!report || !report->unusable) {
        patch_checklist.screen(job, ruling);
        return;
    }
    ruling->cannot_be_judged = true;
    ruling_add_reason(ruling, VERDICT_SKIPPED,
                      PATCH_NOT_JUDGED "job %" PRId64 " could not start: %s", job->job_id,
                      report->unusable);
}

static const check_t checks[] = {
    {"applies", judge_applies, .holds_later_checks = true, .shares_reports = true},
    {"install", judge_install, .holds_later_checks = true},
    {"paths", judge_paths, .holds_later_checks = true},
    {"setup", check_setup, .holds_later_checks = true, .shares_reports = true},
    {"static", judge_static},
    {"tests", judge_tests, .even_after_failure = true, .starts_with = "static"},
};

const checklist_t landing_checklist = {checks, ARRAY_LEN(checks), stop_if_not_run,
                                       PATCH_NOT_JUDGED};
