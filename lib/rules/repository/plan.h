/* A plan says how a repository is set up, built and tested. The survey makes it from the
 * repository's usual files and its reflex.yaml (worker/python/reflex_cell/repository/). A flow
 * turns it into the field `setup` of its jobs, by which a worker finds or builds their layer. Pure.
 */
#pragma once
#include "rules/flow/report.h"

/* One combination of the plan's matrix. */
typedef struct {
    const char *name;     /* Such as "python=3.11". It is empty if there is no matrix. */
    const json_t *recipe; /* What the set-up job is to do. NULL needs no set-up. */
    const char *digest;   /* The hash of the recipe and of its input files, or NULL. */
    const char *setup;    /* The recipe's shell text, or NULL. */
    const char *build;    /* Shell text to run in each tree before its tests, or NULL. */
    json_t *test;         /* The words of the test command, or NULL if none was found. */
    /* That command as shell text, with package.json's scripts written out. NULL if it calls none.
     */
    const char *test_script;
} variant_t;

/* There is always at least one. */
typedef struct {
    variant_t *items;
    size_t count;
} variants_t;

typedef struct {
    const char *text; /* The plan, written as a reflex.yaml. */
    variants_t variants;
    strings_t setup_inputs; /* The files that the digests cover. */
    strings_t artifacts, caches, secrets, hosts;
    const char *why_no_shards; /* It is NULL if the test command can be split. */
} repository_plan_t;

/* What a patch changes about the set-up. */
typedef struct {
    strings_t paths;
    const char *wants; /* A sentence that names the packages which it asks for. */
    variants_t variants;
    const char *why_unusable; /* The patched tree's files cannot be read. It is NULL if they can. */
} setup_change_t;

/* The report of a set-up job. */
typedef struct {
    const char *why_failed; /* It is NULL if the layer is ready. */
    bool has_met_outage; /* It failed while an index was down, so the tree may not be to blame. */
    strings_t runtime;   /* NAME==VERSION of each tool and package in the layer. */
    bool is_cached;      /* The worker had the layer already. */
    double seconds;
} setup_report_t;

const repository_plan_t *plan_decode(decoding_t *decoding, json_t *json);
/* Returns NULL for JSON's null. */
const setup_change_t *setup_change_decode(decoding_t *decoding, json_t *json);

/* On what terms a flow has a variant set up. */
typedef struct {
    /* A set-up runs the repository's code, so only jobs of the same scope share its layer. */
    const char *scope;
    /* Jobs may also use a layer of this scope, but never build one for it. It may be NULL. */
    const char *trusted_scope;
    bool has_network; /* It may reach the package indexes. */
    bool uses_patch;  /* It runs on the patched tree. */
    /* The flow's first set-up, whose packages later jobs must get on any worker; or NULL. */
    const setup_report_t *first;
    strings_t caches;
    const char *cache_scope;
    bool writes_caches;
} setup_terms_t;

/* Returns the JSON text for a job's `wants.setup`. It is absent if the job needs none. */
bytes_t plan_setup_field(arena_t *arena, const variant_t *variant, const setup_terms_t *terms);

/* Returns the memory limit of a set-up job, or 0 for the usual one. A low limit is meant for the
 * tests, and an installer may need more than they do. */
int64_t plan_setup_memory_mb(int64_t of_tests_mb, int64_t usual_mb);

/* Returns the strings as a new JSON array. */
json_t *strings_to_json(strings_t strings);
