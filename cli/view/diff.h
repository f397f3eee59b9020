/* What changed between two versions. */
#pragma once
#include "cli/session.h"

/* Appends nothing if they are the same. An absent `from` is an empty file. */
int diff_versions(session_t *session, bytes_t name, bytes_t from, bytes_t to, buffer_t *out,
                  fault_t *fault);

void diff_print(const char *indent, bytes_t diff);
