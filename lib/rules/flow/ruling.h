/* A ruling is a check's answer each time that it is asked. It is either a verdict, with the words
 * and the evidence for it, or orders for jobs that must run before the check is asked again. */
#pragma once
#include "rules/flow/task.h"

/* A check gives at most so many reasons, and so does a patch. */
#define REASONS_MAX 20

/* The later a verdict comes here, the graver it is. */
typedef enum {
    VERDICT_NONE,
    VERDICT_SKIPPED,
    VERDICT_PASSED,
    VERDICT_WAITING, /* A person must decide. The later checks go on meanwhile. */
    VERDICT_FAILED,
    VERDICT_COUNT,
} verdict_t;

const char *verdict_name(verdict_t verdict);
verdict_t verdict_parse(bytes_t name);

/* Starts as {0}. */
typedef struct {
    verdict_t verdict;
    buffer_t detail;  /* It tells a person what was found, and what to change. */
    json_t *reasons;  /* The lines that ruling_add_reason() has added to the detail, or NULL. */
    json_t *evidence; /* An object for programs to read, or NULL. */
    /* Nothing can be judged, so the flow ends without a pass or a failure. The verdict then says
     * whose fault that is: `failed` blames the candidate, and `skipped` does not. */
    bool cannot_be_judged;

    struct {
        order_t *items;
        size_t count;
    } orders;
    arena_t arena; /* It holds what the orders point to. */
} ruling_t;

void ruling_free(ruling_t *self);

void ruling_order(ruling_t *self, order_t order);

/* Gives the verdict, and appends to the detail. */
void ruling_give(ruling_t *self, verdict_t verdict, const char *format, ...) PRINTF(3);
/* For a check that can find several things. Adds a line to the detail, and gives the verdict unless
 * the ruling has a graver one. Only the first REASONS_MAX are kept. */
void ruling_add_reason(ruling_t *self, verdict_t verdict, const char *format, ...) PRINTF(3);

/* Returns the task's report. If it has none, fails the check, saying that `what` did not finish. */
const void *ruling_require_report(ruling_t *self, const task_t *task, const char *what);

/* The arguments for "%zu test%s". */
#define PLURAL(count) (count), (count) == 1 ? "" : "s"
