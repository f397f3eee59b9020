/* A gap is a way in which the runs of a suite on two trees can fail to show whether a patch does
 * harm. The gate has a person decide on a patch that has one, and keeps the gaps with its verdict.
 * The landing queue then lets through only the gaps that the person has seen. Pure. */
#pragma once
#include "rules/patch/facts.h"

typedef enum {
    GAP_BASE_UNFINISHED,
    GAP_PATCHED_UNFINISHED,
    GAP_RUNTIMES,   /* The two runs had different packages. */
    GAP_UNREADABLE, /* A test report cannot be parsed. */
    GAP_RENUMBERED, /* A row of parameters fails, and may be one that failed before. */
    GAP_NO_PASS,    /* No test passes with the patch. */
    GAP_STATUS,     /* What fails anyway could hide the failure of a step that reports no tests. */
    GAP_COUNT,
} gap_t;

/* The word by which a verdict's evidence lists the gap. */
const char *gap_name(gap_t gap);

/* `has_allowed_failure` says that the patch makes a test fail, and that this accounts for the
 * command's exit status. Both first runs must have been ordered. */
bool gap_is_open(gap_t gap, const facts_t *facts, bool has_allowed_failure);

/* Returns the run whose passes vouch for the patch: that with the base's tests, if there is one. */
const task_t *gap_vouching_job(const tasks_t *jobs);
