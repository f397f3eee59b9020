#include "cli/view/checks.h"

#include "cli/view/findings.h"
#include "cli/view/json.h"
#include "cli/view/run.h"

#define DETAIL_INDENT "                  "
/* A patch's checks of evidence are this one and all that follow it. */
#define FIRST_OF_EVIDENCE "static"

void checks_print(wire_t *check, const json_t *findings)
{
    bytes_t verdict = wire_bytes(check, "verdict");
    bool skipped = bytes_is(verdict, "skipped");
    outcome_t like = bytes_is(verdict, "passed")   ? OUTCOME_OK
                     : bytes_is(verdict, "failed") ? OUTCOME_ERROR
                                                   : OUTCOME_NONE;
    terminal_print(skipped ? FAINT : outcome_style(like), "  %s ",
                   skipped ? "-" : outcome_mark(like));
    terminal_print(skipped ? FAINT : PLAIN, "%-14.*s", WIRE_FORMAT(check, "name"));
    findings_print_check(DETAIL_INDENT, skipped ? FAINT : PLAIN, check, findings);
}

static void add_share(buffer_t *out, double share, const json_t *missed)
{
    buffer_format(out, " (%d%%", (int)MIN(MAX(100 * share + 1e-9, 0), 100));
    const json_t *first = json_array_get(missed, 0);
    if (first)
        buffer_format(out, "; no test runs %s:%lld", json_text_of(first, "path"),
                      findings_number(first, "line"));
    if (json_array_size(missed) > 1)
        buffer_format(out, " and %zu more", json_array_size(missed) - 1);
    buffer_format(out, ")");
}

/* Adds a few words on how much a check that passed has shown. */
static void add_measure(buffer_t *out, wire_t *check)
{
    json_auto_t *evidence = json_of(wire_bytes(check, "evidence"));
    const json_t *share = json_object_get(evidence, "share");
    json_int_t calls = findings_number(evidence, "calls");
    bytes_t detail = wire_bytes(check, "detail"), clause;
    if (json_is_number(share))
        add_share(out, json_number_value(share), json_object_get(evidence, "missed"));
    else if (calls > 0)
        buffer_format(out, " (%lld call%s)", calls, calls == 1 ? "" : "s");
    else if (bytes_is(wire_bytes(check, "name"), "task") && bytes_split(&detail, ';', &clause))
        buffer_format(out, " (%.*s)", BYTES_FORMAT(clause));
}

static void print_those_with(wire_t *patch, const char *verdict, style_t style)
{
    CLEANUP(buffer_free) buffer_t names = {0};
    bool is_evidence = false;
    WIRE_EACH (check, patch, "checks") {
        is_evidence |= bytes_is(wire_bytes(check, "name"), FIRST_OF_EVIDENCE);
        if (!is_evidence || !bytes_is(wire_bytes(check, "verdict"), verdict))
            continue;
        buffer_join(&names, ", ", wire_bytes(check, "name"));
        if (string_is(verdict, "passed"))
            add_measure(&names, check);
    }
    CLEANUP(memory_free) char *lead = string_format("  %-9s", verdict);
    if (names.size > 0)
        terminal_indented(lead, style, buffer_bytes(&names));
}

void checks_print_tally(wire_t *patch)
{
    print_those_with(patch, "passed", PLAIN);
    print_those_with(patch, "skipped", FAINT);
}
