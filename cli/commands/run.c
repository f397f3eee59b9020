/* `sandbox run` and `run`. Both submit a batch of runs and print the results. The first runs any
 * version of any reflexes, and the second runs one reflex's verified version. */
#include "cli/batch.h"
#include "cli/command.h"
#include "cli/view/display.h"
#include "cli/view/logs.h"
#include "cli/workspace/bundles.h"

#define NAME_WIDTH_MAX 40

static const option_t option_inputs = {
    "inputs", "FILE", "a run for each line of JSON, or each item of a .json array"};

/* `context` is a flag that says whether standard output is in the middle of a line. */
static void echo_log(void *context, int stream, bytes_t chunk)
{
    terminal_write(stream == STREAM_STDOUT ? stdout : stderr, PLAIN, chunk);
    fflush(stdout);
    if (stream == STREAM_STDOUT && chunk.size > 0)
        *(bool *)context = chunk.data[chunk.size - 1] != '\n';
}

static int await(batch_t *batch, const targets_t *targets, comparison_t *comparison,
                 int64_t started_us)
{
    invocation_t *invocation = batch->invocation;
    display_t display = {invocation, .logs_shown = batch->count == 1, .comparison = comparison};
    for (size_t i = 0; batch->count > 1 && i < targets->count; i++)
        display.name_width =
            MIN(MAX(display.name_width, strlen(targets->items[i].name)), NAME_WIDTH_MAX);

    if (!invocation->json && batch->count == 1) {
        bool mid_line = false;
        int r = logs_read(invocation->session.client,
                          logs_watch(batch->ids[0], echo_log, &mid_line), true, &invocation->fault);
        if (mid_line)
            putchar('\n');
        if (r < 0)
            return r;
    }
    int status = batch_collect(batch, true, display_run, &display);
    if (status >= 0 && !invocation->json && batch->count > 1)
        display_totals(&display, batch->count, clock_us() - started_us);
    if (status >= 0 && !invocation->json && comparison)
        comparison_print(comparison);
    return status;
}

static void print_ids(const batch_t *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        printf(batch->invocation->json ? "{\"id\":%" PRId64 "}\n" : "%" PRId64 "\n", batch->ids[i]);
}

/* Whether a submission may have been refused part of the way through. The runs that were accepted
 * go on, and their ids are the only way to see or to cancel them. After -EEXIST the runs belong to
 * an earlier submission with the same key. */
static bool leaves_runs_behind(int submitted)
{
    return submitted < 0 && submitted != -EINTR && submitted != -ENOTCONN && submitted != -EEXIST;
}

static int command_sandbox_run(invocation_t *invocation)
{
    fault_t *fault = &invocation->fault;
    CLEANUP(inputs_free) inputs_t inputs = {0};
    CLEANUP(targets_free) targets_t targets = {0};
    CLEANUP(batch_free) batch_t batch = {invocation, .has_plain_runs = true};
    if (inputs_load(&inputs, invocation_option(invocation, &option_input),
                    invocation_option(invocation, &option_inputs), fault) < 0 ||
        targets_load(&targets, &invocation->session, invocation->arguments,
                     invocation->argument_count, fault) < 0)
        return fault_code(fault);
    int environments = bundles_attach_environments(
        &invocation->session, &targets, invocation_option(invocation, &option_env), fault);
    if (environments < 0)
        return environments;
    CLEANUP(comparison_destroy)
    comparison_t *comparison = environments > 1 ? comparison_new(environments, inputs.count) : NULL;

    int64_t started_us = clock_us();
    int r = batch_submit(&batch, &targets, &inputs);
    if (invocation_option(invocation, &option_no_wait) || leaves_runs_behind(r))
        print_ids(&batch);
    else if (r == 0)
        r = await(&batch, &targets, comparison, started_us);
    return batch_update_workspace(&batch, batch_conclude(&batch, r));
}

COMMAND(sandbox_run) = {
    .name = "sandbox run",
    .arguments = "REFLEX...",
    .options = OPTIONS(&option_input, &option_inputs, &option_env, &option_timeout, &option_no_wait,
                       &option_key, &option_on),
    .summary = "Run reflexes, each in a fresh isolated process",
    .help = TARGETS_HELP
    "  reflex sandbox run summarize_invoice --input '{\"amounts\": [40, 60]}'\n"
    "  reflex sandbox run summarize_invoice --inputs invoices.jsonl --json\n"
    "  reflex sandbox run summarize_invoice --env dev --env prod   # and compare\n"
    "  reflex sandbox run answers/ --timeout 3\n",
    .position = 20,
    .run = command_sandbox_run,
};

static int note_if_waiting(void *context, const run_t *run)
{
    *(bool *)context = bytes_is(wire_bytes(run->fields, "state"), "awaiting_approval");
    return STATUS_OK;
}

/* All the runs are of one version, so the first tells whether they wait for a person. */
static int await_verified(batch_t *batch, const targets_t *targets, int64_t started_us)
{
    invocation_t *invocation = batch->invocation;
    bool waits = false;
    int r = batch_collect(&(batch_t){invocation, batch->ids, 1}, false, note_if_waiting, &waits);
    if (r < 0)
        return r;
    if (waits)
        terminal_note("%s is restricted: a person must run `reflex approve %" PRId64 "`%s",
                      targets->items[0].name, batch->ids[0],
                      batch->count > 1 ? ", and so for each of its runs" : "");
    if (!waits || invocation_option(invocation, &option_wait))
        return await(batch, targets, NULL, started_us);
    terminal_note("it then runs by itself; `reflex result %" PRId64 " --wait` shows the result",
                  batch->ids[0]);
    return batch_collect(batch, false, display_run, &(display_t){invocation});
}

static int command_run(invocation_t *invocation)
{
    fault_t *fault = &invocation->fault;
    CLEANUP(inputs_free) inputs_t inputs = {0};
    CLEANUP(targets_free) targets_t targets = {0};
    CLEANUP(batch_free) batch_t batch = {invocation, .verified = true, .has_plain_runs = true};
    if (inputs_load(&inputs, invocation_option(invocation, &option_input),
                    invocation_option(invocation, &option_inputs), fault) < 0 ||
        targets_name(&targets, invocation->arguments[0], fault) < 0)
        return fault_code(fault);

    int64_t started_us = clock_us();
    int r = batch_submit(&batch, &targets, &inputs);
    if (invocation_option(invocation, &option_no_wait) || leaves_runs_behind(r))
        print_ids(&batch);
    else if (r == 0)
        r = await_verified(&batch, &targets, started_us);
    return batch_update_workspace(&batch, batch_conclude(&batch, r));
}

COMMAND(run) = {
    .name = "run",
    .arguments = "NAME",
    .options = OPTIONS(&option_input, &option_inputs, &option_timeout, &option_no_wait, &option_key,
                       &option_wait, &option_on),
    .summary = "Run a reflex's verified version, as its class allows",
    .help = "A run of a restricted reflex waits for `reflex approve`.\n\n"
            "  reflex run summarize_invoice --input '{\"amounts\": [40, 60]}'\n",
    .position = 80,
    .run = command_run,
};
