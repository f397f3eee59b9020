/* Test results as JUnit XML. */
#pragma once
#include <jansson.h>

#include "base/bytes.h"
#include "base/fault.h"

/* Adds a <testsuite>. A suite that has not passed, with no test to blame, gets an error case that
 * gives the `reason`; or else a CI server would show it as green. With `by_path`, the tests' names
 * begin with their files and classes. */
void junit_add_suite(buffer_t *suites, bytes_t name, const json_t *tests, bool by_path,
                     const char *reason);

int junit_write(const char *path, const buffer_t *suites, fault_t *fault);
