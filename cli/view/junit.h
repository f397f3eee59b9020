/* Writes test results as JUnit XML, for the --junit of `sandbox test` and `ci`. */
#pragma once
#include <jansson.h>

#include "base/bytes.h"
#include "base/fault.h"

/* Appends a <testsuite> to `suites`. `reason` says why the suite did not pass, or is NULL. If there
 * is a reason and no test failed, the suite gets an error case that gives it, since a CI server
 * would otherwise show the suite as green. With `by_path`, the tests' names begin with their files
 * and classes. */
void junit_add_suite(buffer_t *suites, bytes_t name, const json_t *tests, bool by_path,
                     const char *reason);

int junit_write(const char *path, const buffer_t *suites, fault_t *fault);
