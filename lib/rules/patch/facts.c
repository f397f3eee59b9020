#include "rules/patch/facts.h"

#include "base/tree.h"
#include "rules/bot/thresholds.h"
#include "rules/patch/reruns.h"
#include "rules/patch/test_name.h"

/* No worker would run a refused job. A command is unusable if its worker could not make the layer
 * that another worker had. Neither is the patch's fault. A cached job like that is run again. */
static void stop_if_not_run(const task_t *job, ruling_t *ruling)
{
    const command_report_t *report = job->kind == KIND_COMMAND ? job->report : NULL;
    bool is_refused = job->outcome == OUTCOME_REFUSED;
    if (!is_refused && !(report && report->unusable && !job->is_cached))
        return;
    ruling->cannot_be_judged = true;
    ruling_add_reason(ruling, VERDICT_SKIPPED, PATCH_NOT_JUDGED "job %" PRId64 " %s: %.*s",
                      job->job_id, is_refused ? "was refused" : "could not start",
                      BYTES_FORMAT(is_refused ? job->error_message : bytes_of(report->unusable)));
}

static const check_t checks[CHECK_COUNT] = {
#define CHECK(name, ...) {#name, check_##name, __VA_ARGS__},
#include "rules/patch/checks.def"
#undef CHECK
};

const checklist_t patch_checklist = {checks, CHECK_COUNT, stop_if_not_run, PATCH_NOT_JUDGED};

static void note_file(json_t *files, const char *test_name, bool is_example)
{
    bytes_t file = test_name ? test_name_file(test_name) : BYTES_NONE;
    if (file.data && !json_is_true(json_object_getn(files, file.data, file.size)))
        json_object_setn_new(files, file.data, file.size, json_boolean(!is_example));
}

/* Returns an object with a key for each file that the base's tests are in, or have moved to. Its
 * value is true for a file of tests, and false for code that only has doctests. */
static json_t *files_with_tests(const patch_facts_t *self, const tasks_t *jobs)
{
    json_t *files = json_object();
    const task_t *base = jobs_find(jobs, PURPOSE_BASE);
    const command_report_t *report = base ? base->report : NULL;
    if (!report)
        return files;
    ITEMS_EACH (test, report->tests) {
        note_file(files, test->name, test->is_example);
        note_file(files, pairing_successor(&self->regressed.pairing, test->name), test->is_example);
    }
    return files;
}

static void list_files(patch_facts_t *self, const tasks_t *jobs)
{
    const survey_report_t *survey = jobs_survey(jobs, PURPOSE_SURVEY_PATCH);
    if (!survey)
        return;
    json_auto_t *holds_tests = files_with_tests(self, jobs);
    self->files.items = memory_new(survey->changes.count, sizeof(changed_file_t));
    ITEMS_EACH (change, survey->changes) {
        const json_t *holds = json_object_get(holds_tests, change->path);
        self->files.items[self->files.count++] = (changed_file_t){
            .survey = change,
            .role = json_is_true(holds) ? PATH_TEST : paths_role(self->terms, change->path),
            .has_examples = json_is_false(holds),
        };
    }
}

void patch_facts_analyse(patch_facts_t *self, const tasks_t *jobs)
{
    const survey_report_t *base = jobs_survey(jobs, PURPOSE_SURVEY_BASE);
    if (base && base->plan->variants.items[0].test)
        json_object_set(self->terms, "test_command", base->plan->variants.items[0].test);
    self->regressed = regressed_find(jobs, PURPOSE_PATCHED);
    self->base_tests_regressed = regressed_find(jobs, PURPOSE_PATCHED_WITH_BASE_TESTS);
    if (json_integer_value(patch_term(self, "reruns")) > 0) {
        reruns_assign_causes(jobs, &self->regressed);
        reruns_assign_causes(jobs, &self->base_tests_regressed);
    }
    list_files(self, jobs);
}

void patch_facts_free(patch_facts_t *self)
{
    free(self->files.items);
    regressed_free(&self->regressed);
    regressed_free(&self->base_tests_regressed);
}

/* A job that is really lost ends the flow. So one that looks lost here has been removed since. */
const task_t *patch_find_missing_job(const tasks_t *jobs)
{
    ITEMS_EACH (job, *jobs)
        if (job->outcome == OUTCOME_LOST ||
            (!job->report && bytes_is(job->check, checks[CHECK_applies].name)))
            return job;
    return NULL;
}

json_t *patch_term(const patch_facts_t *self, const char *key)
{
    return json_object_get(self->terms, key);
}

bool patch_measures_roi_and_entropy(const patch_facts_t *self)
{
    return json_is_true(patch_term(self, TERM_SNAPSHOTS));
}

bool patch_has_roi_command(const patch_facts_t *self)
{
    return patch_measures_roi_and_entropy(self) &&
           json_array_size(patch_term(self, "roi_command")) > 0;
}

bool patch_may_install(const patch_facts_t *self)
{
    return json_is_true(patch_term(self, "may_install"));
}

json_t *patch_given_command(const patch_facts_t *self)
{
    return thresholds_is_built_in(self->terms, "test_command") ? NULL
                                                               : patch_term(self, "test_command");
}

const variant_t *patch_variant(const facts_t *facts, which_tree_t tree)
{
    const tasks_t *jobs = &facts->tasks;
    return tree == TREE_PATCHED && jobs_have_own_setup(jobs)
               ? jobs_survey(jobs, PURPOSE_SURVEY_PATCH)->setup_change->variants.items
               : jobs_survey(jobs, PURPOSE_SURVEY_BASE)->plan->variants.items;
}

const char *patch_pinned_base(const patch_facts_t *self)
{
    return self->is_on_branch ? NULL : json_string_value(patch_term(self, "base"));
}

bool patch_has_trusted_base(const patch_facts_t *self)
{
    return self->is_from_operator || self->is_on_branch || patch_pinned_base(self);
}

/* A person who has let a patch have its own set-up has also vouched for the base that it holds. */
bool patch_setup_has_network(const facts_t *facts)
{
    const patch_facts_t *self = facts->patch;
    return patch_has_trusted_base(self) || patch_may_install(self) ||
           jobs_have_own_setup(&facts->tasks);
}

static const char *own_scope(const patch_facts_t *self, arena_t *arena)
{
    return arena_format(arena, "flow:%" PRId64, self->id);
}

/* A base that a bot chose never fills a layer or a cache for a pinned one, or for the branch. */
static const char *base_scope(const patch_facts_t *self, arena_t *arena)
{
    if (!self->is_on_branch)
        return arena_format(arena, "%s:%" PRId64 ":%.*s",
                            patch_pinned_base(self) ? "pinned" : "patch", self->token_id,
                            BYTES_FORMAT(self->bot));
    return self->project_id ? arena_format(arena, "branch:%" PRId64, self->project_id)
                            : own_scope(self, arena); /* Its project has been removed. */
}

/* A set-up runs its tree's code, so a patched tree's layer serves only its own patch. The trees of
 * the queue have not landed, so its jobs read the branch's layers and caches but never write them.
 */
static bytes_t setup_field(const facts_t *facts, arena_t *arena, which_tree_t tree,
                           bool writes_caches)
{
    const patch_facts_t *self = facts->patch;
    bool is_own = tree == TREE_PATCHED && jobs_have_own_setup(&facts->tasks);
    const char *of_base = base_scope(self, arena);
    const task_t *first = jobs_find_setup(&facts->tasks, tree);
    setup_terms_t terms = {
        .scope = is_own ? own_scope(self, arena) : of_base,
        .has_network = patch_setup_has_network(facts),
        .uses_patch = is_own,
        .first = first && !repository_why_unfinished(first).data ? first->report : NULL,
        .caches = jobs_survey(&facts->tasks, PURPOSE_SURVEY_BASE)->plan->caches,
        .cache_scope = of_base,
        .writes_caches = writes_caches && !self->is_in_queue,
    };
    if (self->is_in_queue && !is_own) {
        terms.scope = arena_format(arena, "queue:%" PRId64, self->project_id);
        terms.trusted_scope = of_base;
    }
    return plan_setup_field(arena, patch_variant(facts, tree), &terms);
}

/* A job that executes the tree starts from the bytecode that the base's first run has compiled,
 * unless it may have other packages than that run had. */
static bytes_t given_files(const facts_t *facts, arena_t *arena, kind_t kind, which_tree_t tree)
{
    buffer_t manifest = {0};
    if (tree == TREE_PATCHED)
        tree_add(&manifest, bytes_of(GIVEN_FOLDER "patch"), facts->patch->diff);
    const task_t *base = jobs_find(&facts->tasks, PURPOSE_BASE);
    if (kind != KIND_SETUP && kinds[kind].executes && !jobs_have_own_setup(&facts->tasks))
        tree_copy_file(&manifest, GIVEN_FOLDER "bytecode",
                       base ? base->files : facts->patch->cached_base_files, "bytecode");
    return arena_keep_buffer(arena, &manifest);
}

job_spec_t patch_job(const facts_t *facts, ruling_t *ruling, kind_t kind, which_tree_t tree,
                     json_t *inputs)
{
    const patch_facts_t *self = facts->patch;
    int64_t memory_mb = json_integer_value(patch_term(self, "memory_mb"));
    if (kind == KIND_SETUP)
        memory_mb = plan_setup_memory_mb(memory_mb, self->usual_memory_mb);
    return (job_spec_t){
        .kind = kind,
        .mounts = {.tarball = self->tarball,
                   .files = given_files(facts, &ruling->arena, kind, tree)},
        .wants.setup =
            kinds[kind].executes ? setup_field(facts, &ruling->arena, tree, false) : BYTES_NONE,
        .limits = {json_integer_value(patch_term(self, "timeout_s")) * 1000, memory_mb,
                   json_integer_value(patch_term(self, "processes_max"))},
        .inputs = arena_json_text(&ruling->arena, arena_keep_json(&ruling->arena, inputs)),
        .audience = {AUDIENCE_BOT, self->bot},
    };
}

order_t *patch_order(const facts_t *facts, ruling_t *ruling, purpose_t purpose, int64_t round,
                     json_t *inputs)
{
    const purpose_traits_t *traits = &purposes[purpose];
    job_spec_t job = patch_job(facts, ruling, traits->kind, traits->tree, inputs);
    if (purpose == PURPOSE_BASE) { /* It makes the bytecode, so it must compile afresh. */
        job.mounts.files = BYTES_NONE;
        job.wants.setup = setup_field(facts, &ruling->arena, TREE_BASE, true);
    }
    job.cache = traits->is_cached ? CACHE_USE : CACHE_NEVER;
    job.cache_variant = round;
    ruling_order(ruling, (order_t){traits->name, job, round});
    return &ruling->orders.items[ruling->orders.count - 1];
}

order_t *patch_order_run(const facts_t *facts, ruling_t *ruling, purpose_t purpose, int64_t round,
                         json_t *more)
{
    bool is_roi = purpose == PURPOSE_ROI_BASE || purpose == PURPOSE_ROI_PATCHED;
    json_t *inputs =
        json_pack("{s:O, s:b, s:b, s:b}", "command",
                  patch_term(facts->patch, is_roi ? "roi_command" : "test_command"), "for_verdict",
                  true, "prints_roi", is_roi, "keeps_bytecode", purpose == PURPOSE_BASE);
    json_object_set_new(inputs, "build",
                        json_pack("s?", patch_variant(facts, purposes[purpose].tree)->build));
    json_object_update(inputs, more);
    return patch_order(facts, ruling, purpose, round, inputs);
}
