/* sandbox run, run, result, logs and cancel. */
#include "cli/batch.h"
#include "cli/command.h"
#include "cli/commands/test.h"
#include "cli/saving.h"
#include "cli/view/comparison.h"
#include "cli/view/json.h"
#include "cli/view/logs.h"
#include "cli/workspace/bundles.h"

#define NAME_WIDTH_MAX 40

static const option_t option_inputs = {
    "inputs", "FILE", "a run for each line of JSON, or each item of a .json array"};
static const option_t option_files = {"files", "DIR",
                                      "save the run's files here (in DIR/ID for several runs)"};
static const option_t option_follow = {"follow", NULL, "keep printing until the run ends"};

typedef struct {
    invocation_t *invocation;
    size_t name_width; /* 0: show each run whole */
    bool logs_shown;
    size_t counts[OUTCOME_COUNT];
    comparison_t *comparison; /* or NULL */
} display_t;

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

static int save_files(invocation_t *invocation, const run_t *run)
{
    const char *given = invocation_option(invocation, &option_files);
    size_t size = strlen(given);
    CLEANUP(memory_free)
    char *folder = size
                       ? bytes_string((bytes_t){given, size - (size > 1 && given[size - 1] == '/')})
                       : string_format(".");
    digits_t id = digits_of(wire_int(run->fields, "id"));
    const char *inside = invocation->argument_count > 1 ? id.text : NULL;
    int r = saving_write_tree(buffer_bytes(&run->files), client_chunks(invocation->session.client),
                              folder, inside, &invocation->fault);
    if (r == 0 && !invocation->json)
        terminal_print(FAINT, "  %s %s/%s%s\n",
                       run->files.data ? "Its files are in" : "It has no files for", folder,
                       inside ? inside : "", inside ? "/" : "");
    return r;
}

static int show_run(void *context, const run_t *run)
{
    display_t *display = context;
    invocation_t *invocation = display->invocation;
    if (run->outcome && bytes_is(wire_bytes(run->fields, "kind"), "test"))
        return test_show(run, invocation->json, NULL);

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
    int r = invocation_option(invocation, &option_files) ? save_files(invocation, run) : 0;
    return r < 0 ? r : status_of(run_shown_as(run));
}

static void print_totals(const display_t *display, size_t total, int64_t elapsed_us)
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

/* The context says whether standard output is in the middle of a line. */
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
    int status = batch_collect(batch, true, show_run, &display);
    if (status >= 0 && !invocation->json && batch->count > 1)
        print_totals(&display, batch->count, clock_us() - started_us);
    if (status >= 0 && !invocation->json && comparison)
        comparison_print(comparison);
    return status;
}

static void print_ids(const batch_t *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        printf(batch->invocation->json ? "{\"id\":%" PRId64 "}\n" : "%" PRId64 "\n", batch->ids[i]);
}

/* Whether a submission was refused in its middle. The runs before that go on, and their ids are the
 * only way to see or to cancel them. After -EEXIST they are another submission's, with its key. */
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

/* The runs of one name share their fate, so the first tells whether all wait for a person. */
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
    return batch_collect(batch, false, show_run, &(display_t){invocation});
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

static int command_result(invocation_t *invocation)
{
    CLEANUP(batch_free) batch_t batch = {invocation};
    int r = batch_parse_ids(&batch);
    if (r == 0)
        r = batch_collect(&batch, invocation_option(invocation, &option_wait), show_run,
                          &(display_t){invocation});
    return batch_update_workspace(&batch, r == -EINTR ? batch_conclude(&batch, r) : r);
}

COMMAND(result) = {
    .name = "result",
    .arguments = "ID...",
    .options = OPTIONS(&option_wait, &option_files),
    .summary = "Show runs, and fetch their files",
    .help = "Ctrl-C ends the wait, and the runs go on. --files replaces no file.\n\n"
            "  reflex result 12 13 --wait\n"
            "  reflex result 12 --files out/\n",
    .position = 270,
    .run = command_result,
};

static void print_log(void *context, int stream, bytes_t chunk)
{
    const batch_t *batch = context;
    FILE *out = stream == STREAM_STDOUT ? stdout : stderr;
    if (batch->invocation->json) {
        CLEANUP(buffer_free) buffer_t line = {0};
        buffer_format(&line, "{\"id\":%" PRId64, batch->ids[0]);
        json_add_text(&line, "stream", bytes_of(stream == STREAM_STDOUT ? "stdout" : "stderr"));
        json_add_text(&line, "text", chunk);
        buffer_format(&line, "}");
        json_print(&line);
        fflush(stdout);
    } else {
        logs_write(out, chunk);
    }
}

static int command_logs(invocation_t *invocation)
{
    CLEANUP(batch_free) batch_t batch = {invocation};
    if (batch_parse_ids(&batch) < 0 ||
        session_connect(&invocation->session, &invocation->fault) < 0)
        return fault_code(&invocation->fault);
    return logs_read(invocation->session.client, logs_watch(batch.ids[0], print_log, &batch),
                     invocation_option(invocation, &option_follow), &invocation->fault);
}

COMMAND(logs) = {
    .name = "logs",
    .arguments = "ID",
    .options = OPTIONS(&option_follow),
    .summary = "Print what a run printed",
    .help = "Each stream goes to the same stream here.\n\n"
            "  reflex logs 12 --follow\n",
    .position = 280,
    .run = command_logs,
};

static int command_cancel(invocation_t *invocation)
{
    CLEANUP(batch_free) batch_t batch = {invocation, .has_plain_runs = true};
    CLEANUP(memory_free) bool *cancelled = memory_new(invocation->argument_count, sizeof(bool));
    if (batch_parse_ids(&batch) < 0 || batch_cancel(&batch, cancelled) < 0)
        return fault_code(&invocation->fault);
    for (size_t i = 0; i < batch.count; i++) {
        if (invocation->json)
            printf("{\"id\":%" PRId64 ",\"cancelled\":%s}\n", batch.ids[i],
                   cancelled[i] ? "true" : "false");
        else
            printf("Run %" PRId64 " %s.\n", batch.ids[i],
                   cancelled[i] ? "is cancelled" : "had already finished");
    }
    return batch_update_workspace(&batch, STATUS_OK);
}

COMMAND(cancel) = {
    .name = "cancel",
    .arguments = "ID...",
    .summary = "Stop runs; that costs them no trust",
    .help = "  reflex cancel 12\n",
    .position = 290,
    .run = command_cancel,
};
