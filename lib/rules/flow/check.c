#include "rules/flow/check.h"

size_t checklist_find(const checklist_t *self, bytes_t name)
{
    size_t place = 0;
    while (place < self->count && !bytes_is(name, self->checks[place].name))
        place++;
    return place;
}

static bool stands_as(const stored_verdict_t *stored, verdict_t verdict)
{
    return stored->verdict == verdict && !stored->is_waived;
}

static bool has_failure(const checklist_t *self, const facts_t *facts)
{
    for (size_t place = 0; place < self->count; place++)
        if (stands_as(&facts->verdicts[place], VERDICT_FAILED))
            return true;
    return false;
}

static bool is_held(const checklist_t *self, const check_t *check, const facts_t *facts)
{
    for (size_t place = 0; &self->checks[place] < check; place++) {
        const stored_verdict_t *stored = &facts->verdicts[place];
        if (self->checks[place].holds_later_checks &&
            (stands_as(stored, VERDICT_WAITING) || stands_as(stored, VERDICT_FAILED)))
            return !check->even_when_held;
    }
    return false;
}

static bool is_wanted(const checklist_t *self, const check_t *check, const facts_t *facts)
{
    if (facts->decision.kind == DECISION_DENIED)
        return check->is_approval;
    if (check->shares_job_of)
        return facts->verdicts[checklist_find(self, bytes_of(check->shares_job_of))].verdict;
    return !is_held(self, check, facts) && (check->even_after_failure || !has_failure(self, facts));
}

size_t checklist_next(const checklist_t *self, const facts_t *facts)
{
    size_t place = 0;
    while (place < self->count &&
           (facts->verdicts[place].verdict || !is_wanted(self, &self->checks[place], facts)))
        place++;
    return place;
}

bool checklist_starts_with(const checklist_t *self, size_t place, size_t leader,
                           const facts_t *facts)
{
    const check_t *check = &self->checks[place];
    if (!string_is(check->starts_with, self->checks[leader].name) ||
        facts->verdicts[place].verdict || !is_wanted(self, check, facts))
        return false;
    /* A check that may yet hold this one must have its say before any job of this one runs. */
    for (size_t between = leader; between < place && !check->even_when_held; between++)
        if (self->checks[between].holds_later_checks && !facts->verdicts[between].verdict)
            return false;
    ITEMS_EACH (task, facts->tasks)
        if (bytes_is(task->check, check->name))
            return false;
    return true;
}

void checklist_ask(const checklist_t *self, size_t place, const facts_t *facts, ruling_t *ruling)
{
    const check_t *check = &self->checks[place];
    ITEMS_EACH (task, facts->tasks)
        if (!ruling->verdict && bytes_is(task->check, check->name))
            self->screen(task, ruling);
    if (!ruling->verdict)
        check->judge(facts, ruling);
    assert((ruling->verdict == VERDICT_NONE) == (ruling->orders.count > 0));
}

flow_state_t checklist_conclude(const checklist_t *self, const facts_t *facts)
{
    if (facts->decision.kind == DECISION_DENIED || has_failure(self, facts))
        return FLOW_FAILED;
    bool needs_person = false;
    for (size_t place = 0; place < self->count; place++) {
        bool waits = stands_as(&facts->verdicts[place], VERDICT_WAITING);
        needs_person = waits || (needs_person && !self->checks[place].is_approval);
    }
    return needs_person ? FLOW_AWAITING_APPROVAL : FLOW_PASSED;
}
