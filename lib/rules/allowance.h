/* What a job may use, and whether it is too large to take. Pure. */
#pragma once
#include "base/settings.h"

/* 0 means not stated. */
typedef struct {
    int64_t timeout_ms;
    int64_t memory_mb;
} allowance_t;

/* For a job that only reads sources. Not the fleet's defaults, which may be set too low to parse
 * the largest. */
#define ALLOWANCE_TO_READ ((allowance_t){30000, 1024})

/* The submitter's wish outranks the file's, and the file's outranks the default. A test suite calls
 * its reflex many times, so there the file can only raise the default. Returns -E2BIG past the
 * fleet's ceiling. */
int allowance_decide(const settings_t *settings, allowance_t requested, allowance_t declared,
                     bool is_suite, allowance_t *ret_allowance, fault_t *fault);

/* Returns -E2BIG, naming the limit and its setting. */
int allowance_check_sizes(const settings_t *settings, int64_t source_bytes, int64_t inputs_bytes,
                          fault_t *fault);
