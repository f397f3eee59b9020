/* Makes the structs of reports from JSON, as a flow does, for the tests of the checks. */
#pragma once
#include "rules/flow/report.h"
#include "unit.h"

/* Takes over `json`, and fails the test unless that is a whole report of this kind. */
static inline const void *report_of(arena_t *arena, kind_t kind, json_t *json)
{
    const char *flaw = NULL;
    const void *report =
        report_decode(kind, arena_json_text(arena, arena_keep_json(arena, json)), arena, &flaw);
    if (!report)
        fail_msg("the test's %s report is not whole: %s", kinds[kind].name, flaw);
    return report;
}

static inline json_t *test_entry(const char *name, const char *outcome)
{
    return json_pack("{s:s, s:s, s:n}", "name", name, "outcome", outcome, "detail");
}
