#include "rules/flow/ruling.h"

#include "base/text.h"

#define REASON_BYTES_MAX 1200
#define CAUSE_BYTES_MAX 300

static const char *const verdicts[VERDICT_COUNT] = {
    [VERDICT_SKIPPED] = "skipped",
    [VERDICT_PASSED] = "passed",
    [VERDICT_WAITING] = "waiting",
    [VERDICT_FAILED] = "failed",
};

const char *verdict_name(verdict_t verdict)
{
    return verdicts[verdict];
}

verdict_t verdict_parse(bytes_t name)
{
    verdict_t verdict = VERDICT_COUNT - 1;
    while (verdict != VERDICT_NONE && !bytes_is(name, verdicts[verdict]))
        verdict--;
    return verdict;
}

void ruling_free(ruling_t *self)
{
    buffer_free(&self->detail);
    json_decref(self->reasons);
    json_decref(self->evidence);
    free(self->orders.items);
    arena_free(&self->arena);
    *self = (ruling_t){0};
}

void ruling_order(ruling_t *self, order_t order)
{
    self->orders.items = memory_grow(self->orders.items, self->orders.count, sizeof(order));
    self->orders.items[self->orders.count++] = order;
}

void ruling_give(ruling_t *self, verdict_t verdict, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    CLEANUP(memory_free) char *text = string_vformat(format, arguments);
    va_end(arguments);
    self->verdict = verdict;
    buffer_add(&self->detail, bytes_of(text));
}

void ruling_add_reason(ruling_t *self, verdict_t verdict, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    CLEANUP(memory_free) char *text = string_vformat(format, arguments);
    va_end(arguments);
    self->verdict = MAX(self->verdict, verdict);
    if (!self->reasons)
        self->reasons = json_array();
    if (json_array_size(self->reasons) == REASONS_MAX)
        return;
    json_t *reason = evidence_text(bytes_of(text), REASON_BYTES_MAX);
    buffer_join(&self->detail, "\n", bytes_of(json_string_value(reason)));
    json_array_append_new(self->reasons, reason);
}

const void *ruling_require_report(ruling_t *self, const task_t *task, const char *what)
{
    if (task->report)
        return task->report;
    bytes_t rest = task_why_no_report(task), why = bytes_of("");
    /* After a semicolon comes advice to raise the reflex's limits. Those do not apply to a job that
     * only reads the reflex. */
    bool has_wrong_advice = !kinds[task->kind].executes &&
                            (task->outcome == OUTCOME_TIMEOUT || task->outcome == OUTCOME_MEMORY);
    bytes_split(&rest, has_wrong_advice ? ';' : '\n', &why);
    ruling_give(self, VERDICT_FAILED, "%s did not finish (job %" PRId64 "): %.*s", what,
                task->job_id, BYTES_FORMAT(text_head(why, CAUSE_BYTES_MAX)));
    return NULL;
}
