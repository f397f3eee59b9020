#include "rules/landing/queue.h"

static bool has_spent_its_tries(const queue_entry_t *entry)
{
    return entry->stage == QUEUE_UNJUDGED && entry->setbacks + 1 >= QUEUE_SETBACKS_MAX;
}

/* The landings behind such an entry are built without it. */
static bool is_dropping_out(const queue_entry_t *entry)
{
    return entry->stage == QUEUE_FAILING || has_spent_its_tries(entry);
}

/* Returns the last entry of the run of passed candidates that starts at the tip. The run stops at a
 * failing entry, so that the branch rests on that entry's parent, which makes its failure final.
 *
 * An unresolved push is repeated as it was. After a refusal only the first commit is offered, so
 * that a commit which the remote objects to holds up none of those ahead of it. */
static const queue_entry_t *find_push(const queue_t *self)
{
    const queue_entry_t *last = NULL;
    for (const queue_entry_t *entry = self->entries; entry < self->entries + self->count; entry++) {
        if (entry->is_bisecting)
            continue;
        if (entry->stage != QUEUE_PASSED ||
            !string_is(entry->parent, last ? last->candidate : self->tip))
            break;
        if (last && (last->push == QUEUE_PUSH_REFUSED ||
                     (last->push == QUEUE_PUSH_UNRESOLVED && entry->push != last->push)))
            break;
        if (!entry->is_in_mirror)
            return NULL;
        last = entry;
    }
    return last;
}

/* What one walk along the line finds. */
typedef struct {
    queue_action_t upkeep; /* The first action that needs no room in the window. */
    queue_action_t test;   /* The first action that starts a test. */
} findings_t;

static void note(queue_action_t *first, queue_verb_t verb, const queue_entry_t *entry,
                 const char *parent)
{
    if (first->verb == QUEUE_WAIT)
        *first = (queue_action_t){verb, entry, parent};
}

/* Notes what the entry needs, given the commit that its candidate belongs on. That is NULL if it is
 * not known yet. Returns the same for the next entry. */
static const char *visit(const queue_t *self, const queue_entry_t *entry, const char *parent,
                         findings_t *found)
{
    if (entry->stage < QUEUE_READY)
        return NULL;
    if (entry->stage == QUEUE_READY) {
        if (parent)
            note(&found->test, QUEUE_MAKE, entry, parent);
        return NULL;
    }
    if (!string_is(entry->parent, parent)) {
        note(&found->upkeep, QUEUE_DISCARD, entry, NULL);
        return NULL;
    }
    if (is_dropping_out(entry)) {
        if (string_is(parent, self->tip))
            note(&found->upkeep, entry->stage == QUEUE_FAILING ? QUEUE_FAIL : QUEUE_GIVE_UP, entry,
                 parent);
        return parent;
    }
    if (!entry->is_in_mirror)
        note(&found->upkeep, QUEUE_RESTORE, entry, parent);
    if (entry->stage == QUEUE_UNJUDGED)
        note(&found->test, QUEUE_RETRY, entry, parent);
    return entry->candidate;
}

static findings_t walk_line(const queue_t *self)
{
    findings_t found = {0};
    const char *parent = self->tip;
    size_t depth = 0;
    for (const queue_entry_t *entry = self->entries; entry < self->entries + self->count; entry++) {
        if (entry->is_bisecting)
            continue;
        /* The window also bounds the chain, since one failure wastes all the work behind it. */
        if (depth >= self->window && entry->stage == QUEUE_READY)
            parent = NULL;
        parent = visit(self, entry, parent, &found);
        depth += !is_dropping_out(entry);
    }
    return found;
}

queue_action_t queue_next(const queue_t *self)
{
    const queue_entry_t *last = self->may_push ? find_push(self) : NULL;
    if (last)
        return (queue_action_t){QUEUE_PUSH, last};
    findings_t found = walk_line(self);
    if (found.upkeep.verb != QUEUE_WAIT)
        return found.upkeep;

    size_t testing = 0, probing = 0;
    const queue_entry_t *to_bisect = NULL;
    for (const queue_entry_t *entry = self->entries; entry < self->entries + self->count; entry++) {
        testing += entry->stage == QUEUE_TESTING;
        probing += entry->stage == QUEUE_TESTING && entry->is_bisecting;
        if (!to_bisect && entry->is_bisecting && entry->stage != QUEUE_TESTING)
            to_bisect = entry;
    }
    if (testing >= self->window)
        return (queue_action_t){QUEUE_WAIT};
    /* Bisecting goes first, or a long line would starve it. It gets half of the window at most. */
    if (to_bisect && 2 * probing < self->window)
        return (queue_action_t){QUEUE_BISECT, to_bisect};
    return found.test;
}
