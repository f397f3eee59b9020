#include "cli/view/display.h"

#include "cli/view/json.h"
#include "cli/view/suite.h"

static int status_of(outcome_t outcome)
{
    switch (outcome) {
    case OUTCOME_OK:
        return STATUS_OK;
    case OUTCOME_NONE:
        return STATUS_WAITING;
    case OUTCOME_REFUSED:
        return STATUS_REFUSED;
    default:
        return STATUS_FAILED;
    }
}

int display_run(void *context, const run_t *run)
{
    display_t *display = context;
    invocation_t *invocation = display->invocation;
    if (run->outcome && bytes_is(wire_bytes(run->fields, "kind"), "test"))
        return suite_show(run, invocation->json, NULL);

    display->counts[run->outcome]++;
    const char *difference = display->comparison ? comparison_add(display->comparison, run) : NULL;
    if (invocation->json) {
        CLEANUP(buffer_free) buffer_t line = {0};
        run_add_json(run, &line);
        if (display->comparison)
            json_add_text(&line, "difference", bytes_of(difference));
        buffer_format(&line, "}");
        json_print(&line);
    } else if (display->name_width) {
        run_print_brief(run, display->name_width);
    } else {
        run_print_whole(run, !display->logs_shown);
    }
    return status_of(run_shown_as(run));
}

void display_totals(const display_t *display, size_t total, int64_t elapsed_us)
{
    terminal_print(BOLD, "\n%zu runs in %s:", total, figure_of_ms((double)elapsed_us / 1000).text);
    const char *separator = " ";
    for (outcome_t outcome = OUTCOME_OK; outcome < OUTCOME_COUNT; outcome++) {
        if (display->counts[outcome] == 0)
            continue;
        fputs(separator, stdout);
        terminal_print(outcome_style(outcome), "%zu %s", display->counts[outcome],
                       outcome_name(outcome));
        separator = ", ";
    }
    terminal_print(FAINT, display->counts[OUTCOME_OK] < total ? "  (`reflex result ID` has more)\n"
                                                              : "\n");
}

void display_cancelled(const invocation_t *invocation, const char *noun, int64_t id, bool changed)
{
    if (invocation->json)
        printf("{\"id\":%" PRId64 ",\"cancelled\":%s}\n", id, changed ? "true" : "false");
    else
        printf("%s %" PRId64 " %s.\n", noun, id, changed ? "is cancelled" : "had already finished");
}
