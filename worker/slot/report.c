#include "worker/slot/report.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"

#define TEXT_FRAME_BYTES_MAX (64 * KIB)

void report_free(report_t *self)
{
    buffer_t *buffers[] = {&self->code,      &self->output, &self->error_type, &self->error_message,
                           &self->traceback, &self->unread, &self->question};
    for (size_t i = 0; i < ARRAY_LEN(buffers); i++)
        buffer_free(buffers[i]);
    while (self->warning_count > 0)
        buffer_free(&self->warnings[--self->warning_count]);
}

static void set_text(buffer_t *out, bytes_t text, size_t size_max)
{
    buffer_free(out);
    text_add_clean(out, text);
    buffer_resize(out, text_head(buffer_bytes(out), size_max).size);
}

void report_warn(report_t *self, bytes_t warning)
{
    if (self->warning_count < WARNINGS_MAX)
        set_text(&self->warnings[self->warning_count++], warning, WARNING_BYTES_MAX);
}

void report_overrule(report_t *self, outcome_t outcome, const char *error_type, const char *format,
                     ...)
{
    char message[2 * KIB];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);

    self->outcome = outcome;
    buffer_free(&self->output);
    buffer_free(&self->traceback);
    set_text(&self->error_type, bytes_of(error_type), ERROR_TYPE_BYTES_MAX);
    set_text(&self->error_message, bytes_of(message), ERROR_MESSAGE_BYTES_MAX);
}

/* A cell may claim only these outcomes. The others are for the worker and the fleet to find. */
static bool may_claim(outcome_t outcome)
{
    return outcome == OUTCOME_OK || outcome == OUTCOME_ERROR || outcome == OUTCOME_MEMORY ||
           outcome == OUTCOME_VIOLATION || outcome == OUTCOME_REJECTED ||
           outcome == OUTCOME_REFUSED;
}

static bool accept_frame(report_t *self, uint32_t kind, bytes_t body)
{
    bool code_is_due = self->expects_code;
    self->expects_code = false;
    switch (kind) {
    case FRAME_CODE:
        if (code_is_due && body.size > 0)
            buffer_set(&self->code, body);
        return code_is_due;
    case FRAME_WARNING:
        report_warn(self, body);
        return true;
    case FRAME_OUTPUT:
        buffer_set(&self->output, body);
        return true;
    case FRAME_ERROR_TYPE:
        set_text(&self->error_type, body, ERROR_TYPE_BYTES_MAX);
        return true;
    case FRAME_ERROR_MESSAGE:
        set_text(&self->error_message, body, ERROR_MESSAGE_BYTES_MAX);
        return true;
    case FRAME_TRACEBACK:
        set_text(&self->traceback, body, TRACEBACK_BYTES_MAX);
        return true;
    case FRAME_QUESTION: {
        bool is_only = !self->question.data;
        buffer_set(&self->question, body);
        return is_only;
    }
    case FRAME_OUTCOME:
        self->outcome = may_claim(outcome_parse(body)) ? outcome_parse(body) : OUTCOME_NONE;
        return self->outcome != OUTCOME_NONE;
    default:
        return false;
    }
}

/* Judges a frame by its header alone, so that nothing too large is ever held. */
static bool accept_size(report_t *self, frame_header_t header)
{
    if (header.kind == FRAME_OUTPUT && header.size > self->output_bytes_max)
        self->oversized_output_bytes = header.size;
    else if (header.kind != FRAME_OUTPUT)
        self->garbled = header.size > (header.kind == FRAME_CODE       ? CODE_BYTES_MAX
                                       : header.kind == FRAME_QUESTION ? QUESTION_BYTES_MAX
                                                                       : TEXT_FRAME_BYTES_MAX);
    return !self->garbled && !self->oversized_output_bytes;
}

bool report_feed(report_t *self, bytes_t data)
{
    if (self->garbled || self->oversized_output_bytes)
        return false;
    buffer_add(&self->unread, data);
    bytes_t rest = buffer_bytes(&self->unread), body;
    for (;;) {
        frame_header_t header;
        bool whole = frame_take(&rest, &header, &body);
        if (!accept_size(self, header))
            return false;
        if (!whole)
            break;
        self->garbled = !accept_frame(self, header.kind, body);
        if (self->garbled)
            return false;
    }
    buffer_drop_front(&self->unread, self->unread.size - rest.size);
    return true;
}
