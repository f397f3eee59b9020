#include "cli/view/run.h"

#include "base/text.h"
#include "base/tree.h"

#define BRIEF_WIDTH 72
#define OUTPUT_SHOWN_BYTES (2 * KIB)
#define FILES_SHOWN 20

style_t outcome_style(outcome_t outcome)
{
    if (outcome == OUTCOME_OK)
        return GREEN;
    return outcome >= OUTCOME_ERROR && outcome <= OUTCOME_CRASHED ? RED : YELLOW;
}

const char *outcome_mark(outcome_t outcome)
{
    style_t style = outcome_style(outcome);
    return style == GREEN ? "✓" : style == RED ? "✗" : "•";
}

outcome_t run_shown_as(const run_t *self)
{
    return self->outcome == OUTCOME_OK && self->why_not_passed.data ? OUTCOME_ERROR : self->outcome;
}

void run_print_title(const run_t *self, outcome_t marked_as)
{
    terminal_print(outcome_style(marked_as), "%s ", outcome_mark(marked_as));
    terminal_write(stdout, BOLD,
                   wire_bytes(self->fields, wire_get(self->fields, "reflex") ? "reflex" : "kind"));
    if (wire_get(self->fields, "version"))
        terminal_print(PLAIN, " %.*s", BYTES_FORMAT(wire_bytes(self->fields, "version")));
    if (wire_get(self->fields, "env"))
        terminal_print(FAINT, " in %.*s", BYTES_FORMAT(wire_bytes(self->fields, "env")));
}

static buffer_t error_line(const run_t *self)
{
    /* Without a traceback, the error's type is one of the fleet's own names, and the message says
     * the same more clearly. */
    bytes_t message = wire_bytes(self->fields, "error_message");
    buffer_t line = {0};
    if (wire_get(self->fields, "traceback") || message.size == 0)
        buffer_format(&line, "%.*s%s", BYTES_FORMAT(wire_bytes(self->fields, "error_type")),
                      message.size > 0 ? ": " : "");
    buffer_add(&line, message);
    return line;
}

void run_print_error(const run_t *self)
{
    bytes_t traceback = wire_bytes(self->fields, "traceback");
    bytes_t message = wire_bytes(self->fields, "error_message");
    terminal_indented("  ", PLAIN, traceback);
    if (traceback.size == 0 ||
        (message.size > 0 && !memmem(traceback.data, traceback.size, message.data, message.size))) {
        CLEANUP(buffer_free) buffer_t line = error_line(self);
        terminal_indented("  ", PLAIN, buffer_bytes(&line));
    }
}

void run_print_warnings(const run_t *self)
{
    WIRE_EACH (warning, self->fields, "warnings")
        terminal_print(YELLOW, "  warning: %.*s\n", BYTES_FORMAT(wire_as_bytes(warning)));
}

static int print_path(void *context, const char *path, bytes_t payload, fault_t *fault)
{
    (void)fault;
    if (++*(int *)context > FILES_SHOWN)
        return 0;
    terminal_print(FAINT, "  file    ");
    terminal_print(PLAIN, "%s (%s)\n", path, figure_of_bytes((double)payload_size(payload)).text);
    return 0;
}

static void print_output(const run_t *self)
{
    bytes_t shown = text_head(buffer_bytes(&self->output), OUTPUT_SHOWN_BYTES);
    terminal_print(FAINT, "  output  ");
    terminal_write(stdout, PLAIN, shown);
    if (shown.size < self->output.size)
        terminal_print(FAINT, "… (%s; --json has it all)",
                       figure_of_bytes((double)self->output.size).text);
    putchar('\n');
}

static void print_figures(const run_t *self)
{
    wire_t *fields = self->fields;
    terminal_print(FAINT, "  %s, %s CPU, %s", figure_of_ms(wire_real(fields, "wall_ms")).text,
                   figure_of_ms(wire_real(fields, "cpu_ms")).text,
                   figure_of_bytes(wire_real(fields, "memory_peak_bytes")).text);
    if (wire_int(fields, "attempts") > 1)
        terminal_print(FAINT, ", attempt %" PRId64, wire_int(fields, "attempts"));
    terminal_print(PLAIN, "  trust %" PRId64, wire_int(fields, "trust_score"));
    if (wire_int(fields, "trust_delta"))
        terminal_print(outcome_style(self->outcome), " (%+" PRId64 ")",
                       wire_int(fields, "trust_delta"));
    putchar('\n');
}

static bytes_t state_text(const run_t *self)
{
    if (self->has_tests && self->outcome == OUTCOME_OK)
        return self->why_not_passed.data ? buffer_bytes(&self->why_not_passed) : bytes_of("passed");
    return wire_bytes(self->fields, self->outcome ? "outcome" : "state");
}

void run_print_whole(const run_t *self, bool with_logs)
{
    fault_t unused;
    run_print_title(self, run_shown_as(self));
    terminal_print(outcome_style(run_shown_as(self)), "  %.*s", BYTES_FORMAT(state_text(self)));
    terminal_print(FAINT, "  run %" PRId64 "\n", wire_int(self->fields, "id"));
    if (with_logs) {
        terminal_indented("  stdout  ", PLAIN, buffer_bytes(&self->out));
        terminal_indented("  stderr  ", PLAIN, buffer_bytes(&self->err));
    }
    if (self->output.data)
        print_output(self);
    if (self->outcome != OUTCOME_OK)
        run_print_error(self);
    run_print_warnings(self);
    int files = 0;
    tree_each(buffer_bytes(&self->files), print_path, &files, &unused);
    if (files > FILES_SHOWN)
        terminal_print(FAINT, "          and %d more\n", files - FILES_SHOWN);
    if (wire_get(self->fields, "wall_ms"))
        print_figures(self);
}

void run_print_brief(const run_t *self, size_t name_width)
{
    wire_t *fields = self->fields;
    style_t style = outcome_style(self->outcome);
    terminal_print(style, "%s ", outcome_mark(self->outcome));
    terminal_print(FAINT, "%6" PRId64 "  ", wire_int(fields, "id"));
    terminal_cell(PLAIN, wire_bytes(fields, "reflex"), name_width, true);
    if (wire_get(fields, "env"))
        terminal_print(FAINT, "  %-8.*s", BYTES_FORMAT(wire_bytes(fields, "env")));
    terminal_print(style, "  %-9.*s", BYTES_FORMAT(state_text(self)));
    terminal_print(FAINT, "%9s  ",
                   wire_get(fields, "wall_ms") ? figure_of_ms(wire_real(fields, "wall_ms")).text
                                               : "");
    CLEANUP(buffer_free) buffer_t error = error_line(self);
    terminal_cell(PLAIN, buffer_bytes(self->output.data ? &self->output : &error), BRIEF_WIDTH,
                  false);
    if (wire_count(fields, "warnings") > 0)
        terminal_print(YELLOW, "  (with warnings)");
    putchar('\n');
}
