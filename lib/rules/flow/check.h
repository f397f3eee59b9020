/* A check is one question about a candidate, which is a version of a reflex or a patch. It is a
 * pure function from the facts so far to a ruling. Promotion and the patch gate are each a
 * checklist: a table of checks, which are asked in order.
 *
 * This module says which check is asked next, and what the verdicts add up to. flows/review.h does
 * the asking, stores the verdicts, and queues the jobs that the checks order. */
#pragma once
#include "rules/flow/ruling.h"

typedef enum {
    FLOW_RUNNING,
    FLOW_AWAITING_APPROVAL,
    FLOW_PASSED,
    FLOW_FAILED,
    FLOW_NOT_JUDGED, /* It ended with no answer, as when a job was lost. */
    FLOW_CANCELLED,
    FLOW_STATE_COUNT,
} flow_state_t;

/* A person's latest word on a flow. */
typedef struct {
    enum {
        DECISION_NONE,
        DECISION_APPROVED,
        DECISION_DENIED,
    } kind;
    bytes_t by, reason;
} decision_t;

/* What is kept of a check's verdict from one step of its flow to the next. */
typedef struct {
    verdict_t verdict; /* It is VERDICT_NONE until the check has given one. */
    bool is_waived;    /* A person has seen that it waits or failed, and has let it through. */
    const char *detail;
    const json_t *reasons;     /* As in ruling_t. */
    const json_t *not_checked; /* What its evidence says that the check left out, or NULL. */
} stored_verdict_t;

/* All that a check may know. */
typedef struct {
    tasks_t tasks;              /* They have all finished. */
    stored_verdict_t *verdicts; /* One for each row of the checklist. */
    decision_t decision;
    /* The candidate. Exactly one of these is set. */
    const struct promotion_facts *promotion; /* rules/promotion/facts.h */
    const struct patch_facts *patch;         /* rules/patch/facts.h */
    /* A patch has this too when the landing queue judges it (rules/landing/facts.h). */
    const struct landing_facts *landing;
} facts_t;

typedef void judge_t(const facts_t *facts, ruling_t *ruling);

typedef struct {
    const char *name;
    judge_t *judge;
    /* It is asked even when an earlier check has failed. Other checks are then "not reached". */
    bool even_after_failure;
    /* While it waits or has failed, the later checks are "not reached", whatever else they say. A
     * person's decision then lets them be asked. */
    bool holds_later_checks;
    /* It needs no job of a check that holds the later ones, so it is asked all the same. */
    bool even_when_held;
    /* Its first jobs are ordered along with those of this earlier check, to save a round. It still
     * gives its verdict in its turn. */
    const char *starts_with;
    /* It reads the job of this earlier check. So it is asked whenever that check was, even after a
     * failure, and one verdict tells all that the job has found. */
    const char *shares_job_of;
    /* Later checks read its jobs' reports. Other reports are not read again after the verdict. */
    bool shares_reports;
    /* It alone says whether a person is needed, and it is asked again once one has decided. */
    bool is_approval;
} check_t;

typedef struct {
    const check_t *checks;
    size_t count;
    /* It is given each of a check's tasks before the check is asked, and may rule in its place. */
    void (*screen)(const task_t *task, ruling_t *ruling);
    /* A verdict begins with this when the fleet could not judge the candidate. The cause follows.
     */
    const char *not_judged;
} checklist_t;

/* Returns the place of the check with this name, or `count` if there is none. */
size_t checklist_find(const checklist_t *self, bytes_t name);

/* Returns the place of the check to ask next, or `count` if no more are to be asked. */
size_t checklist_next(const checklist_t *self, const facts_t *facts);

/* Whether the check at `place` is to order its first jobs now that the check at `leader` orders
 * some. */
bool checklist_starts_with(const checklist_t *self, size_t place, size_t leader,
                           const facts_t *facts);

/* Asks the check at `place`. The ruling gets either a verdict or orders. */
void checklist_ask(const checklist_t *self, size_t place, const facts_t *facts, ruling_t *ruling);

/* Once no more checks are to be asked, says whether the flow has failed, waits or has passed. */
flow_state_t checklist_conclude(const checklist_t *self, const facts_t *facts);
