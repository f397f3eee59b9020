/* Finds the tests of a run that a person means by a name. Pure.
 *
 * A name is a path of words, which "/", "::" or "." may separate. It may leave out words at either
 * end, so each of these means tests/test_cart.py::TestCart::test_add, with all its rows:
 *
 *     test_add    TestCart::test_add    tests/test_cart.py    test_add (test_cart.TestCart)
 *
 * If a name fits tests in several ways, only the closest fit counts. */
#pragma once
#include "rules/flow/test_results.h"

typedef struct {
    const test_t **items;
    size_t count;
} found_tests_t;

typedef struct test_lookup test_lookup_t;

/* It borrows `tests`, and `aliases`, which may be NULL. That is an object of further names, each
 * with the name that it stands for. */
test_lookup_t *test_lookup_new(const test_results_t *tests, const json_t *aliases);
void test_lookup_destroy(test_lookup_t **self_p);

/* The result lasts as long as the lookup. */
found_tests_t test_lookup_find(test_lookup_t *self, const char *name);

/* Returns those of `names` that have not passed, as a new array of {name, test, outcome, detail}.
 * There is an item for each test that a name stands for and that did not pass. If a name stands for
 * none, its `outcome` is "missing" and its `test` is null. */
json_t *test_lookup_unmet(test_lookup_t *self, const json_t *names);
/* Returns one such item. `test` may be NULL. */
json_t *test_lookup_describe(const char *name, const test_t *test);
