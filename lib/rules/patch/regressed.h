/* The regressed tests: those that are worse off after a patch than they were on the base. This
 * module finds them in the first run on each tree. reruns.h then tells, from more runs, whether the
 * patch is to blame for each. Pure. */
#pragma once
#include "rules/patch/jobs.h"
#include "rules/patch/pairing.h"

/* Why a test is worse off, as far as is known. */
typedef enum {
    CAUSE_PATCH,            /* The patch is to blame. */
    CAUSE_FLAKY_ON_BASE,    /* Its result changes from run to run on the base too. */
    CAUSE_FLAKY_WITH_PATCH, /* Its result changes from run to run only with the patch. */
    CAUSE_REMOVED,          /* It is gone, and not because something broke. */
    /* It fails, but may be a row of parameters that failed on the base under another number. */
    CAUSE_RENUMBERED,
    CAUSE_UNCONFIRMED,       /* No rerun on the base finished, so it may be flaky there. */
    CAUSE_UNKNOWN_RUN_ALONE, /* It must be run again, without the other tests. */
    CAUSE_UNKNOWN_RUN_ALL,   /* The whole suite must be run again. */
} cause_t;

typedef struct {
    const char *name;      /* Its name after the patch; or on the base, if it is gone. */
    const char *base_name; /* It is NULL for a new test. */
    const test_t *test;    /* Its entry after the patch. It is NULL for a test that is gone. */
    test_result_t after;
    cause_t cause;
    bool is_certain;   /* Chance has no part in its result, so it needs no reruns. */
    bool never_passed; /* It is flaky, and yet it has not passed once with the patch. */
    bool is_some_row;  /* A row of its function was removed, but that may have been another row. */
} regressed_test_t;

typedef struct {
    regressed_test_t *items;
    size_t count;
    purpose_t purpose; /* That of the job which was compared with the base's. */
    pairing_t pairing; /* It tells which test of that job is which test of the base. */
} regressed_t;

/* Mending one test makes up for no other, so each test is looked at alone. */
bool regressed_is_worse(test_result_t before, test_result_t after);

/* Compares the job that has this purpose with the base's. Finds no tests if the two cannot be
 * compared. */
regressed_t regressed_find(const tasks_t *jobs, purpose_t purpose);
void regressed_free(regressed_t *self);

/* Whether the test counts against the bot's thresholds, or may yet turn out to. */
bool regressed_is_counted(const regressed_test_t *test);
/* Fills in the errors and the test failures of `delta`, which goes by measure_t. The doubtful tests
 * are those for which the reruns could neither blame the patch nor clear it. */
void regressed_count(const regressed_t *self, bool with_doubtful, double *delta);
