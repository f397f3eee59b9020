/* Finds the failed tests that may show a fault of a candidate. This module takes them from the
 * first run on each tree, leaves out those that the accepted verdict accounts for, and counts how
 * the rest came out in the reruns. blame.h draws the conclusions. Pure. */
#pragma once
#include "rules/landing/blame.h"
#include "rules/landing/facts.h"

typedef struct {
    regressed_test_t test;
    test_result_t wanted; /* A run counts as a pass unless the test is worse off than this. */
    rerun_record_t record;
    blame_t blame;
} failed_test_t;

typedef struct {
    failed_test_t *items;
    size_t count;
    bool has_allowed_failure; /* A test fails that the verdict has let fail. */
    json_t *missing;          /* The names of --must-pass that no run had a test for. */
} failed_tests_t;

failed_tests_t failed_tests_find(const facts_t *facts);
void failed_tests_free(failed_tests_t *self);
