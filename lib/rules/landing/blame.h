/* Tells whether a candidate is to blame for a test that did not pass on it, from how often the test
 * passes on the candidate and on its parent. Pure.
 *
 * The gate can leave an unsteady test to a person. The queue cannot, so it runs the test again in
 * growing batches until the counts decide. It first runs the test without the others, which is
 * quick and is enough to blame a candidate. Only the whole suite can clear one, since the patch may
 * have made one test spoil another. */
#pragma once
#include "base/base.h"

/* A test is run again at most so often on each tree, alone and again with the whole suite. */
#define BLAME_RERUNS_MAX 23
/* A test that needs only to pass once, and a command that needs only to succeed once, get so many
 * reruns. One that fails half the time by chance fails them and its first run once in 4,096. */
#define BLAME_TRIES 11

typedef enum {
    FAILURE_IS_WORSE, /* In the first runs, it was worse off on the candidate. */
    FAILURE_ON_BOTH,  /* It failed in both first runs, which may be chance on the parent. */
    /* The parent is no measure for it, as for a new test. It must pass once. */
    FAILURE_MUST_PASS,
} failure_kind_t;

/* How a test came out in the reruns of one kind on one tree. Some of those that were ordered may
 * have shown nothing. */
typedef struct {
    int ordered, passed, failed;
} tally_t;

typedef struct {
    tally_t parent, candidate;
} tallies_t;

typedef struct {
    failure_kind_t kind;
    bool can_run_alone;
    /* The verdict's base had no failure, so one on the parent is likely to be chance. */
    bool was_green;
    tallies_t alone, whole;
} rerun_record_t;

typedef struct {
    enum {
        BLAME_UNKNOWN, /* It needs the reruns below. */
        BLAME_CANDIDATE,
        BLAME_CHANCE,
        BLAME_PARENT, /* It never passes on the parent either. */
    } on;
    bool is_alone; /* The reruns that decided, or that are needed, leave out the other tests. */
    int parent_reruns, candidate_reruns; /* How many are needed in all. */
} blame_t;

blame_t blame_assign(const rerun_record_t *record);

/* Returns how many reruns there are to be in all after the next batch. */
int blame_next_batch(int ordered);

/* Returns the counts with those of the first runs added. */
tallies_t blame_with_first_runs(failure_kind_t kind, tallies_t reruns);
