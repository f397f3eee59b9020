/* A version that replaces another is on probation until enough of its production runs have passed.
 * If it fails three times in a row on inputs that the version before it passes, that version serves
 * again. These are the rules, and they are pure.
 *
 * A failed run is at first only a suspect. store/probation.h gathers the suspects, and once there
 * are three in a row, flows/probation.h tries their inputs on the earlier version. A suspect then
 * either counts or is dropped. A dropped one neither adds to the row nor breaks it, so a caller's
 * bad inputs can neither cause a rollback nor prevent one. */
#pragma once
#include "rules/flow/ruling.h"
#include "rules/sealed.h"

#define PROBATION_FAILURES 3
/* One check tries at most so many runs. */
#define PROBATION_SUSPECTS_MAX 20

typedef struct {
    int64_t runs[PROBATION_SUSPECTS_MAX];
    size_t count;
} suspects_t;

typedef struct {
    int64_t passes, passes_needed;
    suspects_t suspects;
} probation_tally_t;

/* Counts the next production run. Returns false, and counts nothing, if the probation is passed or
 * the suspects must be checked first. */
bool probation_count(probation_tally_t *self, int64_t run_id, bool has_passed);
bool probation_needs_check(const probation_tally_t *self);
/* Returns a number of runs that probation_count() is sure not to take more than. */
int64_t probation_runs_wanted(const probation_tally_t *self);

typedef struct {
    int64_t id;
    bytes_t inputs; /* A payload. */
    int64_t timeout_ms;
    outcome_t outcome;
    bytes_t error_type, error_message;
} failed_run_t;

typedef struct {
    sealed_version_t version, earlier;
    struct {
        failed_run_t *items;
        size_t count; /* At most PROBATION_SUSPECTS_MAX. */
    } runs;
    tasks_t tasks;
} probation_facts_t;

/* Orders the sealed runs or, once those have finished, gives a verdict and the runs that count:
 *
 *     failed   the earlier version is to serve again
 *     waiting  the version stays, but only a person can tell whether it should
 *     passed   the version stays
 *
 * The detail names runs and versions, and quotes no input and no error, since bots may read it. */
void probation_judge(const probation_facts_t *facts, ruling_t *ruling, suspects_t *ret_counted);
