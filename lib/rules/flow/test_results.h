/* The results of the tests in a report, in the order in which they ran and by name. A reflex's
 * suite and a repository's command report them in the same form. */
#pragma once
#include "rules/flow/report.h"

typedef enum {
    TEST_ABSENT,
    TEST_PASSED,
    TEST_SKIPPED,
    TEST_FAILED,
    TEST_ERROR,
    TEST_RESULT_COUNT,
} test_result_t;

typedef struct {
    const char *name;
    const char *detail; /* Why it did not pass, or NULL. */
    double wall_ms;     /* It is NAN if the runner did not say. */
    test_result_t result;
    bool is_example;    /* It is a doctest in a module of code. */
    bool is_collecting; /* It stands for a file whose tests could not be collected. */
    bool has_hung;      /* It was holding up the command when the time limit came. */
    bool needs_all;     /* It cannot be run again without the other tests. */
} test_t;

typedef struct {
    test_t *items;
    size_t count;
    json_t *places; /* The index in `items` for each name. */
} test_results_t;

/* The results point to nothing in `array`, so the caller may free that. */
test_results_t test_results_decode(decoding_t *decoding, const json_t *array);

/* Returns NULL if there is no such test, or if either argument is NULL. */
const test_t *test_results_find(const test_results_t *self, const char *name);
/* Returns TEST_ABSENT where test_results_find() would return NULL. */
test_result_t test_results_get(const test_results_t *self, const char *name);
size_t test_results_count(const test_results_t *self, test_result_t result);

const char *test_result_name(test_result_t result);
