#include "rules/flow/task.h"

#include "base/text.h"

#define MESSAGE_BYTES_MAX 300
#define BLOCKED "the sandbox blocks "

const task_t *tasks_find(const tasks_t *self, const char *purpose)
{
    const task_t *found = NULL;
    ITEMS_EACH (task, *self)
        if (bytes_is(task->purpose, purpose) && (!found || task->round > found->round))
            found = task;
    return found;
}

const task_t *tasks_find_interrupted(const tasks_t *self, int64_t retries_max)
{
    const task_t *found = NULL;
    ITEMS_EACH (task, *self) {
        if (task->is_judged ||
            (task->outcome != OUTCOME_LOST && task->outcome != OUTCOME_CANCELLED))
            continue;
        if (!task_may_be_retried(task, retries_max))
            return task;
        found = task;
    }
    return found;
}

bool task_may_be_retried(const task_t *self, int64_t retries_max)
{
    return self->outcome == OUTCOME_LOST && self->retries < retries_max;
}

bytes_t task_why_no_report(const task_t *self)
{
    if (self->report)
        return BYTES_NONE;
    if (self->outcome == OUTCOME_OK)
        return bytes_of(self->report_flaw ? self->report_flaw : "its report cannot be read");
    return self->error_message.data ? self->error_message : bytes_of(outcome_name(self->outcome));
}

static bytes_t find_warning(const task_t *self, const char *start)
{
    for (bytes_t rest = self->warnings, line; bytes_split(&rest, '\n', &line);)
        if (bytes_is(bytes_slice(line, 0, strlen(start)), start))
            return line;
    return BYTES_NONE;
}

bytes_t task_blocked_act(const task_t *self)
{
    return find_warning(self, BLOCKED);
}

bytes_t task_lacked_grant(const task_t *self)
{
    bool is_refused =
        self->outcome == OUTCOME_REFUSED && bytes_is(self->error_type, ERROR_NOT_GRANTED);
    return is_refused ? self->error_message : find_warning(self, WARNING_HOST_WITHHELD);
}

static bytes_t first_line(bytes_t text)
{
    bytes_t line = bytes_of("");
    bytes_split(&text, '\n', &line);
    return text_head(line, MESSAGE_BYTES_MAX);
}

static void add_what_happened(const task_t *self, buffer_t *out)
{
    if (self->outcome == OUTCOME_OK)
        buffer_add(out, bytes_of(self->difference ? self->difference : "ok"));
    else if (self->outcome == OUTCOME_TIMEOUT)
        buffer_format(out, "still running after %.1f s", self->wall_ms / 1000);
    else if (self->outcome == OUTCOME_ERROR || self->outcome == OUTCOME_REJECTED)
        buffer_format(out, "%.*s: %.*s", BYTES_FORMAT(self->error_type),
                      BYTES_FORMAT(first_line(self->error_message)));
    else
        buffer_add(out, first_line(self->error_message));
}

void task_describe(const task_t *self, buffer_t *out)
{
    buffer_format(out, "%.*s (job %" PRId64 "), %s%.*s: ", BYTES_FORMAT(self->label), self->job_id,
                  self->shown_inputs.data ? "on " : "with no inputs",
                  BYTES_FORMAT(self->shown_inputs));
    add_what_happened(self, out);
}

json_t *task_evidence(const task_t *self)
{
    CLEANUP(buffer_free) buffer_t result = {0};
    add_what_happened(self, &result);
    return json_pack("{s:I, s:o, s:o, s:s, s:o}", "job", (json_int_t)self->job_id, "case",
                     evidence_text(self->label, MESSAGE_BYTES_MAX), "inputs",
                     evidence_text(self->shown_inputs, MESSAGE_BYTES_MAX), "outcome",
                     outcome_name(self->outcome), "result",
                     evidence_text(buffer_bytes(&result), 2 * (size_t)MESSAGE_BYTES_MAX));
}

json_t *evidence_text(bytes_t text, size_t size_max)
{
    if (!text.data)
        return json_null();
    CLEANUP(buffer_free) buffer_t clean = {0};
    text_add_clean(&clean, text_head(text, size_max));
    return json_stringn(clean.data, clean.size);
}

json_t *evidence_list(bytes_t text, char separator)
{
    json_t *pieces = json_array();
    for (bytes_t piece; bytes_split(&text, separator, &piece);)
        json_array_append_new(pieces, evidence_text(piece, SIZE_MAX));
    return pieces;
}
