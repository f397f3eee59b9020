/* `reflex ci`: uploads a working tree, asks the fleet for a CI run on it, prints the shards' output
 * as it comes, and ends with the run's status. The fleet drives the run and merges its results, so
 * the run goes on if this command dies. ci_runs.c has the commands that find a run again. */
#include <signal.h>

#include "cli/command.h"
#include "cli/interrupt.h"
#include "cli/repository.h"
#include "cli/view/ci.h"
#include "cli/view/shards.h"

static const option_t option_shards = {"shards", "N", "split a pytest suite over this many jobs"};
static const option_t option_requirements = {
    "requirements", "R", "a file of the repository, or a package, in place of requirements.txt",
    .repeats = true};
static const option_t option_ci_no_wait = {"no-wait", NULL,
                                           "print the run's id and return; the run goes on"};

static int add_variable(invocation_t *invocation, bytes_t given, packer_t *out)
{
    const char *token = invocation->session.settings.token, *own = getenv(given.data);
    bool has_value = strchr(given.data, '=');
    if (!has_value && !own)
        return fault_set(&invocation->fault, -EINVAL,
                         "--setenv %s: that is not set here; write it as NAME=VALUE", given.data);
    CLEANUP(memory_free)
    char *variable =
        string_format("%s%s%s", given.data, has_value ? "" : "=", has_value ? "" : own);
    if (token && strstr(variable, token))
        return fault_set(&invocation->fault, -EINVAL,
                         "--setenv would put REFLEX_TOKEN in a cell; leave it out");
    pack_string(out, NULL, variable);
    return 0;
}

/* Opens the map of the request, and adds all but the tree. That comes last, so that a mistake in an
 * option is reported before anything is uploaded. */
static int pack_options(invocation_t *invocation, const char *project, packer_t *out)
{
    int64_t timeout_ms;
    pack_map(out, NULL);
    if (invocation_timeout(invocation, &timeout_ms) < 0 ||
        invocation_pack_number(invocation, &option_memory, MEMORY_MB_MIN, INT32_MAX, "memory_mb",
                               out) < 0 ||
        invocation_pack_labels(invocation, &option_on, out) < 0 ||
        invocation_pack_number(invocation, &option_shards, 1, SHARDS_MAX, "shards", out) < 0)
        return -EINVAL;
    pack_int(out, "timeout_ms", timeout_ms);
    pack_string(out, "project", project);
    pack_strings(out, "command", invocation->arguments, invocation->argument_count);
    pack_bool(out, "survey", true);
    bytes_t rest = invocation_values(invocation, &option_requirements), each;
    if (rest.data) {
        pack_array(out, "requirements");
        while (bytes_split(&rest, '\0', &each))
            pack_text(out, NULL, each);
        pack_end(out);
    }
    pack_array(out, "variables");
    for (rest = invocation_values(invocation, &option_setenv); bytes_split(&rest, '\0', &each);)
        if (add_variable(invocation, each, out) < 0)
            return -EINVAL;
    pack_end(out);
    return 0;
}

static int submit(invocation_t *invocation, int64_t *ret_id)
{
    CLEANUP(memory_free) char *folder = NULL;
    CLEANUP(packer_free) packer_t arguments = {0};
    CLEANUP(buffer_free) buffer_t tarball = {0};
    CLEANUP(message_destroy) message_t *reply = NULL;
    if (repository_find(invocation, &folder) < 0 ||
        pack_options(invocation, strrchr(folder, '/') + 1, &arguments) < 0 ||
        repository_send(invocation, true, invocation_option(invocation, &option_junit), &tarball) <
            0)
        return fault_code(&invocation->fault);
    pack_binary(&arguments, "tree", buffer_bytes(&tarball));

    /* A CI server stops a step with SIGTERM. This request is completed even after a signal, because
     * only its reply says which run to cancel. */
    interrupt_catch(SIGINT);
    interrupt_catch(SIGTERM);
    if (invocation_call(invocation, OP_ci_submit, &arguments, &reply) < 0)
        return fault_code(&invocation->fault);
    invocation_note_unplaced(invocation, message_body(reply));
    *ret_id = wire_int(message_body(reply), "id");
    return 0;
}

/* Prints the shards' output until the run ends, and gives the run as it is then. */
static int follow(invocation_t *invocation, int64_t id, message_t **ret_ended)
{
    CLEANUP(message_destroy) message_t *started = NULL;
    if (ci_fetch(invocation, id, CI_ONCE_STARTED, &started) < 0)
        return fault_code(&invocation->fault);
    WIRE_EACH (warning, message_body(started), "warnings")
        terminal_note("%.*s", BYTES_FORMAT(wire_as_bytes(warning)));
    int r = shards_follow(invocation, message_body(started));
    return r < 0 ? r : ci_fetch(invocation, id, CI_ONCE_ENDED, ret_ended);
}

static int cancel_after_interrupt(invocation_t *invocation, int64_t id)
{
    bool changed;
    if (ci_request_cancel(invocation, id, &changed) < 0)
        return fault_wrap(&invocation->fault, "interrupted, but could not cancel CI run %" PRId64,
                          id);
    return fault_set(&invocation->fault, -EINTR, "interrupted; CI run %" PRId64 " %s", id,
                     changed ? "is cancelled" : "had already finished");
}

/* Reports a run that has ended, and returns its status. */
static int conclude(invocation_t *invocation, wire_t *run)
{
    fault_t *fault = &invocation->fault;
    if (ci_is_in(run, "cancelled"))
        return fault_set(fault, -EIO, "CI run %" PRId64 " was cancelled", wire_int(run, "id"));
    if (ci_is_in(run, "not_judged"))
        return fault_set(fault, -EIO, "%.*s", WIRE_FORMAT(run, "reason"));
    if (wire_get(run, "reason"))
        terminal_note("%.*s", WIRE_FORMAT(run, "reason"));
    CLEANUP(memory_free) char *counts = ci_format_counts(run);
    if (!invocation->json && wire_count(run, "jobs") > 1)
        terminal_note("%s, in %zu shards", counts, wire_count(run, "jobs"));
    if ((invocation->json && invocation_print(invocation, OP_ci_get, run) < 0) ||
        ci_write_junit(invocation, run) < 0)
        return fault_code(fault);
    return (int)wire_int(run, "status");
}

static int command_ci(invocation_t *invocation)
{
    bool waits = !invocation_option(invocation, &option_ci_no_wait);
    if (!waits && invocation_option(invocation, &option_junit))
        return fault_set(&invocation->fault, -EINVAL,
                         "--no-wait returns before there is a report; give --junit to `reflex ci "
                         "show ID --wait`");
    int64_t id = 0;
    if (submit(invocation, &id) < 0)
        return fault_code(&invocation->fault);
    if (interrupt_wait(0))
        return cancel_after_interrupt(invocation, id);
    if (!waits) {
        printf(invocation->json ? "{\"id\":%" PRId64 "}\n" : "%" PRId64 "\n", id);
        return STATUS_OK;
    }
    CLEANUP(message_destroy) message_t *ended = NULL;
    client_set_interrupt(invocation->session.client, interrupt_fd());
    int r = follow(invocation, id, &ended);
    client_set_interrupt(invocation->session.client, -1);
    if (r == -EINTR)
        return cancel_after_interrupt(invocation, id);
    if (r < 0)
        return fault_wrap(&invocation->fault, "CI run %" PRId64 " goes on without this command",
                          id);
    return conclude(invocation, message_body(ended));
}

COMMAND(ci) = {
    .name = "ci",
    .arguments = "COMMAND...",
    .options = OPTIONS(&option_timeout, &option_ci_no_wait, &option_junit, &option_repo,
                       &option_shards, &option_memory, &option_setenv, &option_requirements,
                       &option_on),
    .summary = "Run a command on a working tree, on the fleet",
    .help = "The exit status is the command's: 124 at the time limit, 137 at the memory limit, and "
            "125 for a\n"
            "fault of our own. `reflex ci list`, `show` and `cancel` find a run again; to run a "
            "program with\n"
            "one of those names, put -- before it.\n\n"
            "  reflex ci --repo . --shards 4 --junit report.xml -- pytest -q\n"
            "  reflex ci --setenv CC=clang -- make test\n",
    .position = 260,
    .passes_on_status = true,
    .run = command_ci,
};
