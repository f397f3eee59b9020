/* The suspects are the tests that may show a fault of a candidate. This module finds them in the
 * first run on each tree, leaves out those that the accepted verdict accounts for, and counts how
 * the rest came out in the reruns. blame.h draws the conclusions. Pure. */
#pragma once
#include "rules/landing/blame.h"
#include "rules/landing/facts.h"

typedef struct {
    regressed_test_t test;
    test_result_t wanted; /* A run counts as a pass unless the test is worse off than this. */
    suspect_record_t record;
    blame_t blame;
} suspect_t;

typedef struct {
    suspect_t *items;
    size_t count;
    bool has_allowed_failure; /* A test fails that the verdict has let fail. */
    json_t *missing;          /* The names of --must-pass that no run had a test for. */
} suspects_t;

suspects_t suspects_find(const facts_t *facts);
void suspects_free(suspects_t *self);
