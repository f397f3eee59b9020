/* The tests that are worse off after a patch, and whether the patch is to blame. Pure.
 *
 * They are first run again without the other tests, which is quick. But a test that needs another
 * fails alone on any tree, and one that another spoils passes alone. So what comes out the same way
 * every time, against the first run, is settled by running the whole suite again. */
#pragma once
#include "rules/patch/case.h"

typedef enum {
    FATE_STANDS,
    FATE_FLAKY,    /* it flips on the base too */
    FATE_UNSTEADY, /* it flips only with the patch, or the base flips too seldom to explain it */
    FATE_RUN_ALONE,
    FATE_RUN_WHOLE,
} fate_t;

typedef struct {
    const char *name;
    const json_t *test; /* its entry after the patch; NULL if it is gone */
    test_result_t after;
    fate_t fate;
    bool never_passed; /* with the patch, though it is flaky */
} suspect_t;

typedef struct {
    suspect_t *items;
    size_t count;
} suspects_t;

#define SUSPECTS_EACH(suspect, self) \
    for (suspect_t *suspect = (self)->items; suspect && suspect < (self)->items + (self)->count; \
         suspect++)

/* Mending one test makes up for no other, so each is looked at alone. */
bool suspects_is_worse(test_result_t before, test_result_t after);

/* Of the job with this purpose, against the base's; none unless both have finished. */
suspects_t suspects_find(const case_t *known, purpose_t purpose);
void suspects_free(suspects_t *self);

/* Fills the errors and the test failures of `delta`. The flaky never count. */
void suspects_count(const suspects_t *self, bool with_unsteady, double *delta);
