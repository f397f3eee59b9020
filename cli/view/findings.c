#include "cli/view/findings.h"

#include "base/not_checked.h"
#include "cli/view/json.h"
#include "cli/view/terminal.h"

#define BRIEF_MAX 3

json_t *findings_of(wire_t *subject)
{
    return json_of_wire(wire_get(subject, "findings"));
}

json_int_t findings_number(const json_t *finding, const char *key)
{
    return json_integer_value(json_object_get(finding, key));
}

static bool starts_with(bytes_t text, const char *start)
{
    return bytes_is(bytes_slice(text, 0, strlen(start)), start);
}

static void add_place(buffer_t *out, const json_t *finding)
{
    buffer_format(out, "%s", json_text_of(finding, "path"));
    if (findings_number(finding, "line") > 0)
        buffer_format(out, ":%lld", findings_number(finding, "line"));
    buffer_format(out, ": ");
}

/* Each line is printed after the indent, so that no part of a message can pass for a line of the
 * diff or for a verdict. */
static void print_after(const char *indent, const char *lead, style_t style, const json_t *finding)
{
    CLEANUP(buffer_free) buffer_t text = {0};
    buffer_format(&text, "%s", lead);
    add_place(&text, finding);
    buffer_format(&text, "%s", json_text_of(finding, "message"));
    terminal_indented(indent, style, buffer_bytes(&text));
}

void findings_print_message(const char *indent, const json_t *finding)
{
    print_after(indent, "", PLAIN, finding);
}

void findings_print_in_full(const char *indent, const json_t *finding)
{
    CLEANUP(memory_free)
    char *lead = string_format("%lld. %s, ", findings_number(finding, "number"),
                               json_text_of(finding, "check"));
    print_after(indent, lead, YELLOW, finding);
    terminal_indented(indent, FAINT, bytes_of(json_text_of(finding, "advice")));
}

/* Whether a line of a check's detail says what one of its findings or a warning says too. */
static bool is_told_elsewhere(bytes_t line, const json_t *findings)
{
    for (size_t i = 0; i < json_array_size(findings); i++) {
        CLEANUP(buffer_free) buffer_t place = {0};
        add_place(&place, json_array_get(findings, i));
        if (starts_with(line, place.data))
            return true;
    }
    return starts_with(line, NOT_CHECKED_IN_DETAIL);
}

void findings_print_check(const char *indent, style_t style, wire_t *check, const json_t *findings)
{
    json_auto_t *own = json_array();
    size_t i;
    json_t *finding;
    json_array_foreach (findings, i, finding)
        if (bytes_is(wire_bytes(check, "name"), json_text_of(finding, "check")))
            json_array_append(own, finding);

    size_t printed = 0;
    for (bytes_t rest = wire_bytes(check, "detail"), line; bytes_split(&rest, '\n', &line);)
        if (line.size > 0 && !is_told_elsewhere(line, own))
            terminal_indented(printed++ ? indent : "", style, line);
    if (printed == 0)
        putchar('\n');
    for (i = 0; i < MIN(json_array_size(own), BRIEF_MAX); i++) {
        CLEANUP(memory_free)
        char *lead = string_format("%lld. ", findings_number(json_array_get(own, i), "number"));
        print_after(indent, lead, PLAIN, json_array_get(own, i));
    }
    if (json_array_size(own) > BRIEF_MAX)
        terminal_print(FAINT, "%sand %zu more\n", indent, json_array_size(own) - BRIEF_MAX);
}

void findings_print_warnings(const json_t *warnings, bool in_full)
{
    size_t unchecked = 0;
    for (size_t i = 0; i < json_array_size(warnings); i++) {
        bytes_t warning = bytes_of(json_string_value(json_array_get(warnings, i)));
        if (!starts_with(warning, NOT_CHECKED_IN_WARNING))
            terminal_indented("  warning: ", YELLOW, warning);
        else if (unchecked++ < BRIEF_MAX || in_full)
            terminal_indented("  ", FAINT, warning);
    }
    if (unchecked > BRIEF_MAX && !in_full)
        terminal_print(FAINT, "  and %zu more things not checked, which --json has\n",
                       unchecked - BRIEF_MAX);
}

void findings_print_commands(const json_t *findings, int64_t id, bool has_diff)
{
    if (json_array_size(findings) == 0)
        return;
    terminal_print(FAINT, "  `reflex replay %" PRId64 " [N]` runs a finding again", id);
    if (!has_diff)
        terminal_print(FAINT, "; `reflex approvals %" PRId64 "` shows each in the diff", id);
    putchar('\n');
}
