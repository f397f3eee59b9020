/* `ci list`, `ci show` and `ci cancel`: the commands for CI runs that have been submitted already,
 * by `reflex ci` or over HTTP. */
#include "cli/command.h"
#include "cli/listing.h"
#include "cli/view/artifacts.h"
#include "cli/view/ci.h"
#include "cli/view/display.h"
#include "cli/view/json.h"

static const option_t option_project = {
    "project", "NAME", "only the runs of this project, or of a folder with this name"};
static const option_t option_state = {"state", "STATE",
                                      "running, passed, failed, cancelled or not_judged"};
static const option_t option_limit = {"limit", "N", "only the newest N"};
static const option_t option_ci_wait = {"wait", NULL, "wait until the run has ended"};

static void pack_filters(const void *context, packer_t *arguments)
{
    const invocation_t *invocation = context;
    pack_string(arguments, "project", invocation_option(invocation, &option_project));
    pack_string(arguments, "state", invocation_option(invocation, &option_state));
}

static int command_ci_list(invocation_t *invocation)
{
    fault_t *fault = &invocation->fault;
    const char *given = invocation_option(invocation, &option_limit);
    int64_t limit = INT32_MAX;
    CLEANUP(listing_free) listing_t runs = {0};
    if ((given && settings_parse_number("--limit", given, 1, INT32_MAX, &limit, fault) < 0) ||
        listing_fetch_some(&runs, &invocation->session, OP_ci_list, pack_filters, invocation, limit,
                           fault) < 0)
        return fault_code(fault);
    if (invocation->json)
        for (size_t i = 0; i < runs.count; i++)
            json_print_wire(runs.items[i]);
    else if (runs.count > 0)
        ci_print_list(runs.items, runs.count);
    else if (invocation_option(invocation, &option_project) ||
             invocation_option(invocation, &option_state))
        puts("No CI run matches. `reflex ci list` with no options lists them all.");
    else
        puts("There is no CI run yet. To start one, run `reflex ci` in a repository.");
    return STATUS_OK;
}

COMMAND(ci_list) = {
    .name = "ci list",
    .options = OPTIONS(&option_project, &option_state, &option_limit),
    .summary = "List the CI runs, the newest first",
    .help = "A bot sees only its own.\n\n"
            "  reflex ci list --project shop --state failed --limit 10\n",
    .position = 262,
    .run = command_ci_list,
};

static int command_ci_show(invocation_t *invocation)
{
    int64_t id;
    if (invocation_id(invocation, &id) < 0 || artifacts_check_folder(invocation) < 0)
        return -EINVAL;
    return ci_show(invocation, id,
                   invocation_option(invocation, &option_ci_wait) ? CI_ONCE_ENDED : CI_AS_IT_IS);
}

COMMAND(ci_show) = {
    .name = "ci show",
    .arguments = "ID",
    .options = OPTIONS(&option_ci_wait, &option_junit, &option_artifacts),
    .summary = "Show a CI run, with the tests that failed",
    .help = "Exit status: 0 passed, 1 ended in any other way, 3 still running. After Ctrl-C the "
            "run goes on.\n\n"
            "  id=$(reflex ci --no-wait -- pytest -q)\n"
            "  reflex ci show $id --wait --junit report.xml --artifacts out\n",
    .position = 264,
    .run = command_ci_show,
};

static int command_ci_cancel(invocation_t *invocation)
{
    int64_t id;
    bool changed;
    if (invocation_id(invocation, &id) < 0 || ci_request_cancel(invocation, id, &changed) < 0)
        return fault_code(&invocation->fault);
    display_cancelled(invocation, "CI run", id, changed);
    return STATUS_OK;
}

COMMAND(ci_cancel) = {
    .name = "ci cancel",
    .arguments = "ID",
    .summary = "Stop a CI run and its jobs",
    .help = "  reflex ci cancel 12\n",
    .position = 266,
    .run = command_ci_cancel,
};
