/* Turns a CI run and its repository's plan into jobs: a set-up for each recipe, and then the shards
 * of each variant. It decides which runs share a layer or a build cache. Pure. */
#pragma once
#include "rules/repository/reports.h"

#define PURPOSE_SURVEY "survey"
#define PURPOSE_SETUP "setup"
#define PURPOSE_SHARD "shard"

/* A priority orders a token's own jobs. The numbers are stored. */
typedef enum {
    PRIORITY_LOW = -1,
    PRIORITY_NORMAL,
    PRIORITY_HIGH,
} priority_t;

/* An absent name is `normal`. Returns false for an unknown one. */
bool priority_parse(bytes_t name, priority_t *ret_priority);

/* What a CI run was asked to do, and on what terms. */
typedef struct {
    int64_t id, token_id;
    bytes_t project, tarball, variables;
    int64_t shards;
    job_limits_t limits; /* As they were asked for. */
    bool names_project;  /* Otherwise `project` is only the name of the folder that was sent. */
    bool is_untrusted;   /* The submitter does not vouch for the tree. */
    bool may_install;    /* Its set-ups may reach the package indexes. */

    /* These come from the fleet's settings. */
    int64_t usual_memory_mb, artifacts_mb;

    /* Only the shards need these. */
    bytes_t hosts;           /* What the project has granted, separated by spaces. */
    bytes_t earlier_reports; /* A manifest, by which the shards divide the tests. */
} ci_request_t;

typedef struct {
    order_t *items;
    size_t count;
} orders_t;

/* What the functions below return is kept in `arena`. */

/* Returns the plan of a run that has no survey: its command, with the Python requirements that are
 * on the lines of `packages`. */
const repository_plan_t *orders_plain_plan(arena_t *arena, json_t *command, bytes_t packages);

/* Says why the plan cannot be run as it was asked for, or returns NULL. */
const char *orders_why_refused(arena_t *arena, const ci_request_t *request,
                               const repository_plan_t *plan);

/* Variants with the same recipe share a set-up. A plan with nothing to install has none. */
orders_t orders_of_setups(arena_t *arena, const ci_request_t *request,
                          const repository_plan_t *plan);
/* `tasks` has the set-ups, with their reports, if any were ordered. A shard's round counts through
 * the shards of each variant in turn. */
orders_t orders_of_shards(arena_t *arena, const ci_request_t *request,
                          const repository_plan_t *plan, const tasks_t *tasks);
