/* Showing a finished test job. */
#pragma once
#include "cli/view/run.h"

/* Also adds it to `junit`, unless that is NULL. Returns its exit status. */
int test_show(const run_t *run, bool as_json, buffer_t *junit);
