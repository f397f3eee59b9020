/* Decides what a project's lander does next, from the branch's tip and the open landings. Pure.
 *
 * The landings in line form a chain. The first has its candidate on the tip, and each later one has
 * its candidate on that of the nearest landing ahead which is not failing. The lander takes one
 * action, reads the landings again, and asks again, until there is nothing to do. */
#pragma once
#include "base/base.h"

/* A landing ends as not judged once this many tries in a row have met a fault of the fleet. */
#define QUEUE_SETBACKS_MAX 3

/* The migration that adds the table `landing` says what each stage means. */
typedef enum {
    QUEUE_JUDGING,
    QUEUE_EXPORTING,
    QUEUE_READY,
    QUEUE_TESTING,
    QUEUE_PASSED,
    QUEUE_FAILING,
    QUEUE_UNJUDGED,
    QUEUE_STAGE_COUNT,
} queue_stage_t;

typedef enum {
    QUEUE_NOT_PUSHED,
    QUEUE_PUSH_REFUSED,
    QUEUE_PUSH_UNRESOLVED, /* The remote may have the candidate, or may yet take it. */
} queue_push_t;

typedef struct {
    int64_t id;
    queue_stage_t stage;
    const char *parent, *candidate; /* A conflict has only the parent. */
    int64_t setbacks;               /* How many earlier tries on this parent were not judged. */
    queue_push_t push;              /* What came of pushing this candidate onto this tip. */
    bool is_in_mirror;              /* The candidate exists in this lander's mirror. */
    bool is_bisecting;              /* It has failed for good, and is out of line. */
} queue_entry_t;

typedef struct {
    const char *tip;
    /* Those that have an unresolved push come first, then reverts, and then the rest by place. */
    const queue_entry_t *entries;
    size_t count;
    size_t window; /* At most this many are tested at once. */
    bool may_push; /* It is false during the pause that follows a failed push. */
} queue_t;

typedef enum {
    QUEUE_WAIT,
    QUEUE_MAKE,    /* Make the entry's candidate on `parent`, and have it tested. */
    QUEUE_RESTORE, /* Make the entry's candidate again, as it was, for the mirror lacks it. */
    QUEUE_DISCARD, /* Drop the entry's candidate, whose parent is no longer the right one. */
    QUEUE_RETRY,   /* Test the same candidate again after a pause. */
    QUEUE_PUSH,    /* Push the entry's candidate, which lands all those in line ahead of it too. */
    QUEUE_FAIL,    /* The entry fails on the tip itself, so it leaves the line. */
    QUEUE_GIVE_UP, /* End the entry as not judged. */
    QUEUE_BISECT,  /* Take the next round of the search for what the entry clashes with. */
} queue_verb_t;

typedef struct {
    queue_verb_t verb;
    const queue_entry_t *entry;
    const char *parent;
} queue_action_t;

queue_action_t queue_next(const queue_t *self);
