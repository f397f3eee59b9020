/* Tests the lander's decisions: first by tables, and then by a simulation of whole queues in which
 * patches fail, conflict and are cancelled, others push, and landers die. */
#include "rules/landing/queue.h"
#include "unit.h"

#define ENTRIES_MAX 5

/* In the tables the tip is "T", and an entry's candidate is named after its place. */
#define WAITING(stage) \
    { \
        0, QUEUE_##stage \
    }
#define ON(parent, candidate, stage, ...) \
    { \
        0, QUEUE_##stage, parent, candidate, .is_in_mirror = true, __VA_ARGS__ \
    }
#define ENTRIES(...) {__VA_ARGS__}, sizeof((queue_entry_t[]){__VA_ARGS__}) / sizeof(queue_entry_t)

TEST(test_next_action)
{
    /* clang-format off */
    static const struct {
        const char *name;
        queue_entry_t entries[ENTRIES_MAX];
        size_t count;
        queue_verb_t verb;
        size_t entry;
        const char *parent;
        size_t window;
        bool is_pausing;
    } rows[] = {
        {"the first goes on the tip", ENTRIES(WAITING(READY), WAITING(READY)), QUEUE_MAKE, 0, "T"},
        {"the next goes on the one ahead", ENTRIES(ON("T", "a", TESTING), WAITING(READY)),
         QUEUE_MAKE, 1, "a"},
        {"one that is being judged holds those behind",
         ENTRIES(WAITING(JUDGING), WAITING(READY)), QUEUE_WAIT},
        {"and so does one that is exporting",
         ENTRIES(WAITING(EXPORTING), WAITING(READY)), QUEUE_WAIT},
        {"a failing one is left out, and is not dropped yet",
         ENTRIES(ON("T", "a", TESTING), ON("a", "b", FAILING), WAITING(READY)), QUEUE_MAKE, 2, "a"},
        {"those behind a failing one start again",
         ENTRIES(ON("T", "a", TESTING), ON("a", "b", FAILING), ON("b", "c", PASSED)),
         QUEUE_DISCARD, 2},
        {"a failure on the tip is final", ENTRIES(ON("T", NULL, FAILING)), QUEUE_FAIL, 0, "T"},
        {"a failure on an old tip is not", ENTRIES(ON("old", "a", FAILING)), QUEUE_DISCARD, 0},
        {"a pass on an old tip is not pushed", ENTRIES(ON("old", "a", PASSED)), QUEUE_DISCARD, 0},
        {"a revert displaces the line", ENTRIES(WAITING(READY), ON("T", "a", PASSED)),
         QUEUE_DISCARD, 1},
        {"a run of passes is one push",
         ENTRIES(ON("T", "a", PASSED), ON("a", "b", PASSED), ON("b", "c", TESTING)), QUEUE_PUSH, 1},
        {"a pass waits for the one ahead",
         ENTRIES(ON("T", "a", TESTING), ON("a", "b", PASSED)), QUEUE_WAIT},
        {"a push stops at a failing one",
         ENTRIES(ON("T", "a", PASSED), ON("a", "b", FAILING), ON("a", "c", PASSED)), QUEUE_PUSH, 0},
        {"an unresolved push is repeated as it was",
         ENTRIES(ON("T", "a", PASSED, .push = QUEUE_PUSH_UNRESOLVED),
                 ON("a", "b", PASSED, .push = QUEUE_PUSH_UNRESOLVED), ON("b", "c", PASSED)),
         QUEUE_PUSH, 1},
        {"after a refusal one commit is offered",
         ENTRIES(ON("T", "a", PASSED, .push = QUEUE_PUSH_REFUSED),
                 ON("a", "b", PASSED, .push = QUEUE_PUSH_REFUSED)), QUEUE_PUSH, 0},
        {"testing goes on while pushes pause",
         ENTRIES(ON("T", "a", PASSED, .push = QUEUE_PUSH_REFUSED), WAITING(READY)),
         QUEUE_MAKE, 1, "a", .is_pausing = true},
        {"an empty mirror is filled before a push",
         ENTRIES(ON("T", "a", PASSED), {0, QUEUE_PASSED, "a", "b"}), QUEUE_RESTORE, 1, "a"},
        {"the window bounds the chain",
         ENTRIES(ON("T", "a", TESTING), ON("a", "b", PASSED), WAITING(READY)),
         QUEUE_WAIT, .window = 2},
        {"a fault of the fleet is tried again",
         ENTRIES(ON("T", "a", UNJUDGED), ON("a", "b", TESTING)), QUEUE_RETRY, 0, "T"},
        {"but not for ever", ENTRIES(ON("T", "a", UNJUDGED, .setbacks = QUEUE_SETBACKS_MAX - 1)),
         QUEUE_GIVE_UP, 0, "T"},
        {"and it may be the fault of one ahead",
         ENTRIES(ON("T", "a", TESTING), ON("a", "b", UNJUDGED, .setbacks = QUEUE_SETBACKS_MAX - 1)),
         QUEUE_WAIT},
        {"a probe that passes on the tip is never pushed",
         ENTRIES(ON("T", "a", PASSED, .is_bisecting = true)), QUEUE_BISECT, 0},
        {"a bisection holds up nobody",
         ENTRIES(ON("old", "a", TESTING, .is_bisecting = true), ON("T", "b", PASSED)),
         QUEUE_PUSH, 1},
        {"bisections leave half of the window to the line",
         ENTRIES(ON("old", "a", TESTING, .is_bisecting = true),
                 ON("old", "b", FAILING, .is_bisecting = true), WAITING(READY)),
         QUEUE_MAKE, 2, "T", .window = 2},
    };
    /* clang-format on */
    for (EACH_ROW(row, rows)) {
        queue_action_t action = queue_next(&(queue_t){
            "T", row->entries, row->count, row->window ? row->window : 20, !row->is_pausing});
        expect_int(row->name, action.verb, row->verb);
        if (action.verb != QUEUE_WAIT)
            expect_int(row->name, action.entry - row->entries, (int64_t)row->entry);
        expect_bytes(row->name, bytes_of(action.parent), bytes_of(row->parent));
    }
}

/* In the simulation a tree is a set of changes, one bit for each. */
#define PATCHES 24
#define OUTSIDE_PUSHES 8
#define COMMITS_MAX 8192
#define STEPS_MAX 100000

typedef struct commit {
    digits_t name;
    const struct commit *parent;
    uint64_t tree;
    bool is_judged;
} commit_t;

typedef struct {
    queue_entry_t entry;
    const commit_t *parent, *candidate;
    uint64_t conflicts_with, breaks_with, kills_workers_with; /* These are sets of changes. */
    bool is_revert, is_open, was_requested;
    int times_landed, rounds_left;
} patch_t;

typedef struct {
    const char *name;
    uint64_t seed;
    size_t window;
    patch_t patches[PATCHES];
    commit_t commits[COMMITS_MAX];
    size_t commit_count;
    const commit_t *remote_tip, *known_tip;
    /* A push whose answer was lost, and that may still reach the remote. */
    const commit_t *late_commit, *late_replaces;
    int outside_pushes;
    int *verbs_seen;
} world_t;

static uint64_t bit_of(const world_t *self, const patch_t *patch)
{
    return (uint64_t)1 << (patch - self->patches);
}

static bool one_in(world_t *self, size_t count)
{
    return random_below(&self->seed, count) == 0;
}

static commit_t *add_commit(world_t *self, const commit_t *parent, uint64_t change)
{
    expect(self->name, self->commit_count < COMMITS_MAX);
    commit_t *commit = &self->commits[self->commit_count++];
    *commit =
        (commit_t){digits_of(commit - self->commits), parent, (parent ? parent->tree : 0) | change};
    return commit;
}

static bool descends_from(const commit_t *commit, const commit_t *ancestor)
{
    while (commit && commit != ancestor)
        commit = commit->parent;
    return commit;
}

static void move_remote(world_t *self, const commit_t *from, const commit_t *to)
{
    if (self->remote_tip != from)
        return;
    for (const commit_t *commit = to; commit != from; commit = commit->parent) {
        expect(self->name, commit && commit->is_judged);
        for (patch_t *patch = self->patches; patch < self->patches + PATCHES; patch++)
            if (patch->is_open && patch->candidate == commit)
                expect_int(self->name, ++patch->times_landed, 1);
    }
    self->remote_tip = to;
}

static void fetch(world_t *self)
{
    if (self->known_tip == self->remote_tip)
        return;
    self->known_tip = self->remote_tip;
    for (patch_t *patch = self->patches; patch < self->patches + PATCHES; patch++) {
        if (patch->entry.push && descends_from(self->remote_tip, patch->candidate))
            patch->is_open = false;
        patch->entry.push = QUEUE_NOT_PUSHED;
    }
}

static void push(world_t *self, const queue_t *queue, const queue_entry_t *last)
{
    const commit_t *commit = self->patches[last->id].candidate;
    bool is_repeat = self->late_commit && self->late_replaces == self->known_tip;
    if (is_repeat)
        expect(self->name, commit == self->late_commit);
    bool is_refused = !is_repeat && one_in(self, 6);
    for (const queue_entry_t *entry = queue->entries; entry <= last; entry++) {
        if (entry->is_bisecting)
            continue;
        expect(self->name, entry->is_in_mirror);
        self->patches[entry->id].entry.push =
            is_refused ? QUEUE_PUSH_REFUSED : QUEUE_PUSH_UNRESOLVED;
    }
    if (!is_refused && one_in(self, 4)) {
        self->late_commit = commit;
        self->late_replaces = self->known_tip;
    } else if (!is_refused) {
        move_remote(self, self->known_tip, commit);
    }
    fetch(self);
}

static void place(patch_t *patch, queue_stage_t stage, const commit_t *parent,
                  const commit_t *candidate)
{
    patch->parent = parent;
    patch->candidate = candidate;
    patch->entry = (queue_entry_t){patch->entry.id,
                                   stage,
                                   parent ? parent->name.text : NULL,
                                   candidate ? candidate->name.text : NULL,
                                   .is_in_mirror = candidate,
                                   .is_bisecting = patch->entry.is_bisecting};
}

static void make(world_t *self, patch_t *patch, const commit_t *parent)
{
    if (parent->tree & patch->conflicts_with)
        place(patch, QUEUE_FAILING, parent, NULL);
    else
        place(patch, QUEUE_TESTING, parent, add_commit(self, parent, bit_of(self, patch)));
}

/* Whether the branch itself, and not a candidate ahead, has one of these changes. */
static bool branch_has(const world_t *self, const patch_t *patch, uint64_t changes)
{
    return (self->remote_tip->tree | bit_of(self, patch)) & changes;
}

static void carry_out(world_t *self, const queue_t *queue, queue_action_t action)
{
    patch_t *patch = &self->patches[action.entry->id];
    if (action.verb != QUEUE_PUSH && action.verb != QUEUE_RESTORE)
        expect(self->name, patch->entry.push != QUEUE_PUSH_UNRESOLVED);
    switch (action.verb) {
    case QUEUE_MAKE:
        make(self, patch, &self->commits[strtol(action.parent, NULL, 10)]);
        break;
    case QUEUE_RESTORE:
        patch->entry.is_in_mirror = true;
        break;
    case QUEUE_DISCARD:
        place(patch, QUEUE_READY, NULL, NULL);
        break;
    case QUEUE_RETRY:
        patch->entry.stage = QUEUE_TESTING;
        patch->entry.setbacks++;
        break;
    case QUEUE_PUSH:
        push(self, queue, action.entry);
        break;
    case QUEUE_FAIL:
        expect(self->name, branch_has(self, patch, patch->conflicts_with | patch->breaks_with));
        patch->entry.is_bisecting = true;
        break;
    case QUEUE_GIVE_UP:
        expect(self->name, branch_has(self, patch, patch->kills_workers_with));
        patch->is_open = false;
        break;
    case QUEUE_BISECT:
        patch->is_open = patch->rounds_left-- > 0;
        make(self, patch, one_in(self, 2) ? self->known_tip : self->commits);
        break;
    case QUEUE_WAIT:
        break;
    }
}

static int rank_of(const patch_t *patch)
{
    return 2 * (patch->entry.push != QUEUE_PUSH_UNRESOLVED) + !patch->is_revert;
}

/* Returns how many landings are open. */
static size_t step_lander(world_t *self)
{
    queue_entry_t entries[PATCHES];
    queue_t queue = {self->known_tip->name.text, entries, 0, self->window, !one_in(self, 3)};
    size_t testing = 0;
    for (int rank = 0; rank < 4; rank++) {
        for (const patch_t *patch = self->patches; patch < self->patches + PATCHES; patch++) {
            if (patch->is_open && rank_of(patch) == rank) {
                entries[queue.count++] = patch->entry;
                testing += patch->entry.stage == QUEUE_TESTING;
            }
        }
    }
    expect(self->name, testing <= self->window);
    queue_action_t action = queue_next(&queue);
    self->verbs_seen[action.verb]++;
    if (action.verb != QUEUE_WAIT)
        carry_out(self, &queue, action);
    return queue.count;
}

/* A fault of the fleet that comes by chance never comes often enough to end a landing. */
static void step_flow(world_t *self, patch_t *patch)
{
    queue_entry_t *entry = &patch->entry;
    if (entry->stage < QUEUE_READY) {
        entry->stage++;
    } else if (entry->stage == QUEUE_TESTING) {
        uint64_t tree = patch->candidate->tree;
        bool is_lost = tree & patch->kills_workers_with ||
                       (entry->setbacks < QUEUE_SETBACKS_MAX - 1 && one_in(self, 8));
        entry->stage = is_lost                     ? QUEUE_UNJUDGED
                       : tree & patch->breaks_with ? QUEUE_FAILING
                                                   : QUEUE_PASSED;
        self->commits[patch->candidate - self->commits].is_judged =
            entry->stage == QUEUE_PASSED && !entry->is_bisecting;
    }
}

static void step_world(world_t *self)
{
    patch_t *patch = &random_pick(&self->seed, self->patches);
    if (!patch->was_requested)
        patch->was_requested = patch->is_open = true;
    else if (patch->is_open && patch->entry.push != QUEUE_PUSH_UNRESOLVED && one_in(self, 150))
        patch->is_open = false;
    else if (patch->is_open)
        step_flow(self, patch);

    if (self->outside_pushes < OUTSIDE_PUSHES && one_in(self, 150))
        self->remote_tip =
            add_commit(self, self->remote_tip, (uint64_t)1 << (PATCHES + self->outside_pushes++));
    if (self->late_commit && one_in(self, 10))
        move_remote(self, self->late_replaces, self->late_commit);
    bool is_taken_over = one_in(self, 100);
    for (size_t i = 0; is_taken_over && i < PATCHES; i++)
        self->patches[i].entry.is_in_mirror = false;
    if (is_taken_over || one_in(self, 20))
        fetch(self);
}

static uint64_t some_change(world_t *self, size_t rarity)
{
    size_t change = random_below(&self->seed, PATCHES + OUTSIDE_PUSHES);
    return one_in(self, rarity) ? (uint64_t)1 << change : 0;
}

static void populate(world_t *self)
{
    self->window = 1 + random_below(&self->seed, 12);
    self->remote_tip = self->known_tip = add_commit(self, NULL, 0);
    for (patch_t *patch = self->patches; patch < self->patches + PATCHES; patch++) {
        patch->is_revert = one_in(self, 10);
        patch->entry.id = patch - self->patches;
        patch->entry.stage = patch->is_revert ? QUEUE_READY : QUEUE_JUDGING;
        patch->conflicts_with = some_change(self, 4) & ~bit_of(self, patch);
        patch->breaks_with = some_change(self, 3);
        patch->kills_workers_with = some_change(self, 8);
        patch->rounds_left = (int)random_below(&self->seed, 4);
    }
}

static bool were_all_requested(const world_t *self)
{
    for (size_t i = 0; i < PATCHES; i++)
        if (!self->patches[i].was_requested)
            return false;
    return true;
}

/* The simulation asserts as it goes that only judged commits reach the branch, that a patch is
 * dropped only for what the branch itself has, and that the window holds. */
TEST(test_every_queue_drains_and_keeps_its_promises)
{
    int verbs_seen[QUEUE_BISECT + 1] = {0};
    CLEANUP(memory_free) world_t *self = memory_new(1, sizeof(*self));
    for (int round = 0; round < 400; round++) {
        memset(self, 0, sizeof(*self));
        self->name = round_name(round);
        self->seed = round;
        self->verbs_seen = verbs_seen;
        populate(self);
        for (int steps = 0; step_lander(self) > 0 || !were_all_requested(self); steps++) {
            expect(self->name, steps < STEPS_MAX);
            step_world(self);
        }
        for (const patch_t *patch = self->patches; patch < self->patches + PATCHES; patch++)
            expect_int(self->name, patch->times_landed,
                       (self->remote_tip->tree & bit_of(self, patch)) != 0);
    }
    for (size_t verb = 0; verb < ARRAY_LEN(verbs_seen); verb++)
        expect("each action is taken", verbs_seen[verb] > 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_next_action),
        cmocka_unit_test(test_every_queue_drains_and_keeps_its_promises),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
