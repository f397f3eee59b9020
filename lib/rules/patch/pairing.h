/* Tells which test of a later run is which test of an earlier one. Pure.
 *
 * Most keep their names. A function that was renamed or moved is followed by moves.h, and then the
 * rows of each function are paired: by their ids, then by their ids without the numbers that tell
 * their places, and then by their order. Unless the ids vary from run to run, a row that only its
 * order pairs counts as replaced, or else one that is lost could hide behind a new one.
 */
#pragma once
#include "rules/flow/test_results.h"

/* The last three may be NULL. */
typedef struct {
    const test_results_t *before, *after;
    const test_results_t *repeated; /* The earlier tree again. A name that this lacks varies. */
    const test_results_t *unedited; /* The later code with the earlier test files. */
    const json_t *renamed;          /* As moves.h takes it. */
} pairing_runs_t;

/* The objects have only the tests that are not simply paired with the one of their own name. */
typedef struct {
    pairing_runs_t runs;
    json_t *origins;    /* For a later name: the earlier one, or null. */
    json_t *successors; /* For an earlier name: the later one, or null. */
    json_t *moves;      /* For a function that was followed: its new name. */
    json_t *guessed;    /* The later names, as keys, of rows that only their order has paired. */
    json_t *replaced;   /* The earlier names, as keys, of rows whose successors may be others. */
    json_t *lookalikes; /* The earlier names, as keys, of rows that no id tells from another. */
    bool may_vary;      /* A repeated run could pair more of the tests. */
} pairing_t;

pairing_t pairing_find(pairing_runs_t runs);
void pairing_free(pairing_t *self);

/* The earlier name of a later test, or NULL if it is new. */
const char *pairing_origin(const pairing_t *self, const char *name);
/* The later name of an earlier test, or NULL if it is gone. */
const char *pairing_successor(const pairing_t *self, const char *name);
/* Whether the earlier test of this name has another in each run. */
bool pairing_varies(const pairing_t *self, const char *name);

/* Returns false for an entry that stands for the exit status, or for an uncollected file. */
bool test_is_real(const test_t *test);
