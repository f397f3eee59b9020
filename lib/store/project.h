/* A project holds what operators have granted to the tests of one repository: secrets, and hosts
 * that they may reach. It also lists the tokens that may use those. A flow asks here for what its
 * plan names, and then has the secrets given to the jobs that run the tests.
 *
 * No value of a secret passes through this module. A queued job only refers to its secrets, and the
 * broker that leases the job decrypts them (broker/ops/secret_lease.h). The patch gate never calls
 * this module, so no job of a patch has a secret. */
#pragma once
#include "rules/repository/plan.h"
#include "store/job.h"

typedef struct {
    int64_t token_id; /* The token that submitted the work. */
    /* The project that the submitter named. It is absent if there is only a default, such as the
     * name of the repository's folder, which gets nothing. */
    bytes_t project;
    /* The submitter does not vouch for the tree, as with a pull request from a fork. Such a tree
     * is granted nothing, and that is no error: its tests run without. */
    bool is_untrusted;
} project_request_t;

typedef struct {
    bytes_t hosts;             /* For a job's `wants.hosts`. It is absent if there are none. */
    const array_t *secret_ids; /* It is NULL if there are none. */
} project_grant_t;

/* Grants all the secrets and hosts that the plan names, or fails with -EPERM and a message that
 * says what an operator must run. A plan that names none costs no query. The grant lasts as long as
 * the unit, so ask again in the step that orders the tests. */
int project_grant(db_t *db, const project_request_t *request, const repository_plan_t *plan,
                  project_grant_t *ret_grant, fault_t *fault);

/* Fails with -EPERM if a project has this name and the token may not use it. Any other name is a
 * free label for a CI run. */
int project_check_name(db_t *db, bytes_t name, int64_t token_id, fault_t *fault);

/* Whether an operator has listed the token on the project with this name, which may be absent. */
bool project_lists_token(db_t *db, bytes_t project, int64_t token_id);

/* Gives the grant's secrets, if it has any, to command jobs that this unit has just queued with
 * CACHE_NEVER. Their commands get them as variables, and their set-ups do not. */
void project_give_secrets(db_t *db, const project_grant_t *grant, const queued_job_t *jobs,
                          size_t count);
