/* What the checks of the patch gate know of a patch, and how they order jobs on its trees. Pure.
 *
 * A patch gets its verdict like this. broker/ops/patch.c stores it as a flow. Each time that the
 * flow's jobs have all finished, flows/patch.c fills in these facts, and has the checks of
 * checks.def asked in order. A check that needs jobs orders them, and is asked again when they have
 * finished. When every check has its verdict, those add up to the patch's (rules/flow/check.h), and
 * findings.h tells it to the user. docs/patches.md has the rules that the checks apply. */
#pragma once
#include "rules/flow/check.h"
#include "rules/patch/paths.h"
#include "rules/patch/regressed.h"

typedef enum {
#define CHECK(name, ...) CHECK_##name,
#include "rules/patch/checks.def"
#undef CHECK
    CHECK_COUNT,
} patch_check_t;

#define CHECK(name, ...) judge_t check_##name;
#include "rules/patch/checks.def"
#undef CHECK

extern const checklist_t patch_checklist;

/* A reason begins with this when the fleet could not judge the patch. The cause follows. */
#define PATCH_NOT_JUDGED "it could not be judged, since "

/* A key of the terms, beside the bot's thresholds. It switches the ROI and the entropy on. */
#define TERM_SNAPSHOTS "ENABLE_SNAPSHOT_TRACKER"

/* A file that the patch changes. */
typedef struct {
    const file_change_t *survey; /* What the survey says of it. */
    path_role_t role;  /* A file that the base ran tests from is a test, whatever its name. */
    bool has_examples; /* It is code with doctests, which the base runs. */
} changed_file_t;

/* The task whose hidden tests a patch must pass. Only its name is for the bot to read. */
typedef struct {
    int64_t id; /* It is 0 if the patch has no task. */
    bytes_t name;
    /* The tests are either the payload of a patch, or the files of a manifest. */
    bytes_t diff, manifest;
    /* Arrays of names. A test of `keep_passing` may be skipped if it is skipped on the base too. */
    json_t *must_pass, *keep_passing;
} hidden_task_t;

typedef struct patch_facts {
    /* What was submitted. */
    int64_t id, token_id; /* The token is the one that submitted the patch. */
    bool is_from_operator;
    bytes_t bot;
    bytes_t tarball, diff; /* The payloads of the base and of the patch. */
    int64_t project_id;    /* It is 0 if the patch has no project. */
    bool is_on_branch;     /* The base is a commit of the project's branch. */
    bool is_in_queue;      /* The base may also hold patches that have yet to land. */
    /* The bot's thresholds at that time, and the fleet's settings. Unless an operator has set the
     * test_command, patch_facts_analyse() puts the base's own in its place. */
    json_t *terms;
    double roi_before, roi_after; /* As the engine reports them, or NAN. */
    int64_t usual_memory_mb;      /* The fleet's limit for a job in a repository. */
    int64_t timeout_ms_max;       /* The longest time limit that the fleet gives a job. */

    /* What the patch is asked to do. */
    const json_t *must_pass; /* An array of the names of tests, or NULL. */
    hidden_task_t hidden_task;

    /* The files that a cached run of the base has kept. They serve the jobs that are ordered along
     * with that run, when it is not yet one of the flow's tasks. */
    bytes_t cached_base_files;

    /* What patch_facts_analyse() works out from the jobs that have finished so far. */
    struct {
        changed_file_t *items;
        size_t count;
    } files;
    regressed_t regressed;            /* In the patched tree, with its own tests. */
    regressed_t base_tests_regressed; /* In the patched code, with the base's test files. */
} patch_facts_t;

void patch_facts_analyse(patch_facts_t *self, const tasks_t *jobs);
void patch_facts_free(patch_facts_t *self);

/* Once the patch is known to apply, returns a job whose report the later checks count on and which
 * can no longer be read, or NULL. */
const task_t *patch_find_missing_job(const tasks_t *jobs);

json_t *patch_term(const patch_facts_t *self, const char *key);
bool patch_measures_roi_and_entropy(const patch_facts_t *self);
bool patch_has_roi_command(const patch_facts_t *self);
bool patch_may_install(const patch_facts_t *self);
/* Returns the hash that the base must have, or NULL. No pin applies to a base on the branch. */
const char *patch_pinned_base(const patch_facts_t *self);
/* Whether an operator or the project's branch has given the base, and not the bot. */
bool patch_has_trusted_base(const patch_facts_t *self);
/* Returns the test_command if an operator has set one, and otherwise NULL. */
json_t *patch_given_command(const patch_facts_t *self);

/* Returns how this tree is set up and built. The gate uses only the first variant of a matrix. */
const variant_t *patch_variant(const facts_t *facts, which_tree_t tree);
/* Whether the set-ups may reach the package indexes. It is for the checks after `install`. */
bool patch_setup_has_network(const facts_t *facts);
/* Returns why a person must see the patch's change to this file, to follow "which", or NULL. */
const char *patch_why_guarded(const facts_t *facts, const char *path);

/* Returns a job on the base, or on the patched tree, with the bot's limits. A job that executes
 * the tree also gets the tree's layer.
 * It takes over `inputs`, an object of the arguments for the job's run(). */
job_spec_t patch_job(const facts_t *facts, ruling_t *ruling, kind_t kind, which_tree_t tree,
                     json_t *inputs);
/* Orders such a job for one of the purposes of jobs.h, and returns the order. */
order_t *patch_order(const facts_t *facts, ruling_t *ruling, purpose_t purpose, int64_t round,
                     json_t *inputs);
/* Orders a run of the bot's command. `more` has further arguments for the job, or is NULL. */
order_t *patch_order_run(const facts_t *facts, ruling_t *ruling, purpose_t purpose, int64_t round,
                         json_t *more);
