/* Makes and prints the diff between two stored versions of a reflex, for `sandbox diff` and
 * `approvals`. A patch's diff is printed here too. */
#pragma once
#include "cli/session.h"

/* Fetches both versions and appends their diff, which is empty if they are the same. An absent
 * `from` stands for an empty file. */
int diff_versions(session_t *session, bytes_t name, bytes_t from, bytes_t to, buffer_t *out,
                  fault_t *fault);

void diff_print(const char *indent, bytes_t diff);
