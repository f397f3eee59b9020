#include "scheduler/landing/line.h"

static const char *const stage_names[QUEUE_STAGE_COUNT] = {
    [QUEUE_JUDGING] = "judging",   [QUEUE_EXPORTING] = "exporting", [QUEUE_READY] = "ready",
    [QUEUE_TESTING] = "testing",   [QUEUE_PASSED] = "passed",       [QUEUE_FAILING] = "failing",
    [QUEUE_UNJUDGED] = "unjudged",
};

const char *line_stage_name(queue_stage_t stage)
{
    return stage_names[stage];
}

static const char *keep_text(line_t *self, row_t row, const char *column)
{
    bytes_t text = row_bytes(row, column);
    return text.data ? arena_keep(&self->arena, bytes_string(text), free) : NULL;
}

static queue_entry_t entry_of(line_t *self, row_t row)
{
    queue_entry_t entry = {
        .id = row_number(row, "id"),
        .stage = QUEUE_STAGE_COUNT - 1,
        .parent = keep_text(self, row, "parent"),
        .candidate = keep_text(self, row, "candidate"),
        .setbacks = row_number(row, "setbacks"),
        .is_bisecting = row_number(row, "is_bisecting"),
    };
    while (entry.stage != QUEUE_JUDGING &&
           !bytes_is(row_bytes(row, "stage"), stage_names[entry.stage]))
        entry.stage--;
    if (row_bytes(row, "is_refused").data)
        entry.push = row_number(row, "is_refused") ? QUEUE_PUSH_REFUSED : QUEUE_PUSH_UNRESOLVED;
    return entry;
}

/* Carries over what has been made for the landings that are still in line. */
static void recall_made(line_t *self, queue_entry_t *entries, size_t count)
{
    zhashx_t *earlier = self->made;
    self->made = zhashx_new();
    zhashx_set_destructor(self->made, (zhashx_destructor_fn *)memory_free);
    for (queue_entry_t *entry = entries; entry < entries + count; entry++) {
        digits_t key = digits_of(entry->id);
        const made_t *known = earlier ? zhashx_lookup(earlier, key.text) : NULL;
        made_t *made = memory_new(1, sizeof(*made));
        if (known)
            *made = *known;
        zhashx_insert(self->made, key.text, made);
        entry->is_in_mirror = string_is(entry->candidate, made->candidate.text);
    }
    zhashx_destroy(&earlier);
}

int line_load(line_t *self, const claim_t *claim, fault_t *fault)
{
    arena_free(&self->arena);
    db_t *db = claim_read(claim);
    row_t project = db_query(db, lander_project, value_number(claim->project_id));
    self->wakes = row_number(project, "wakes");
    self->project = keep_text(self, project, "name");
    self->is_check_due = bytes_is(row_bytes(project, "remote_check"), "due");
    self->has_check_failed = bytes_is(row_bytes(project, "remote_check"), "failed");
    self->trouble = keep_text(self, project, "trouble");
    self->is_tip_awaited = row_number(project, "is_tip_awaited");

    row_t rows = db_query(db, lander_line, value_number(claim->project_id));
    queue_entry_t *entries = arena_alloc(&self->arena, rows_count(rows), sizeof(*entries));
    ROWS_EACH (row, rows)
        entries[row.index] = entry_of(self, row);
    self->queue = (queue_t){keep_text(self, project, "tip"), entries, rows_count(rows),
                            claim->settings->landing_window};
    if (claim_finish(claim, db, fault) < 0)
        return fault_code(fault);
    recall_made(self, entries, self->queue.count);
    return 0;
}

void line_free(line_t *self)
{
    arena_free(&self->arena);
    zhashx_destroy(&self->made);
}

bool line_has_push(const line_t *self)
{
    for (size_t i = 0; i < self->queue.count; i++)
        if (self->queue.entries[i].push != QUEUE_NOT_PUSHED)
            return true;
    return false;
}

made_t *line_made(const line_t *self, const queue_entry_t *entry)
{
    return zhashx_lookup(self->made, digits_of(entry->id).text);
}

void line_forget_made(line_t *self)
{
    zhashx_destroy(&self->made);
}
