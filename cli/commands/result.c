/* The commands that act on runs by their ids: `result`, `logs` and `cancel`.
 *
 * Jobs and CI runs draw their ids from one sequence, and these commands take either. They first
 * treat every id as a job's, and look for CI runs only if the fleet does not know one. So the usual
 * case costs no extra request. */
#include "cli/batch.h"
#include "cli/command.h"
#include "cli/saving.h"
#include "cli/view/ci.h"
#include "cli/view/display.h"
#include "cli/view/json.h"
#include "cli/view/logs.h"
#include "cli/view/shards.h"

static const option_t option_files = {"files", "DIR",
                                      "save the run's files here (in DIR/ID for several runs)"};
static const option_t option_follow = {"follow", NULL, "keep printing until the run ends"};

/* Call this after a request for the batch has failed with -ENOENT. Sets a flag in `is_ci` for each
 * id that is a CI run's. If none is, the original fault stands. An id that is neither a CI run's
 * nor a job's is also a fault, so that a mistyped id stops the command before it acts on the
 * others. */
static int find_ci_runs(const batch_t *batch, bool *is_ci)
{
    fault_t *fault = &batch->invocation->fault, original = *fault;
    bool has_any = false;
    for (size_t i = batch->delivered; i < batch->count; i++) {
        int r = ci_fetch(batch->invocation, batch->ids[i], CI_AS_IT_IS, NULL);
        is_ci[i] = r == 0;
        has_any |= is_ci[i];
        if (r == -ENOENT)
            r = batch_check_exists(batch, i);
        if (r < 0)
            return r;
    }
    *fault = original;
    return has_any ? 0 : fault_code(fault);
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
    invocation_t *invocation = context;
    int status = display_run(&(display_t){invocation}, run);
    bool is_suite = run->outcome && bytes_is(wire_bytes(run->fields, "kind"), "test");
    if (invocation_option(invocation, &option_files) && !is_suite &&
        save_files(invocation, run) < 0)
        return fault_code(&invocation->fault);
    return status;
}

/* Shows the rest of a batch in which some ids may be CI runs', one id at a time. */
static int show_each(batch_t *batch, bool wait)
{
    invocation_t *invocation = batch->invocation;
    CLEANUP(memory_free) bool *is_ci = memory_new(batch->count, sizeof(bool));
    int status = find_ci_runs(batch, is_ci);
    while (status >= 0 && batch->delivered < batch->count) {
        batch_t one = {invocation, &batch->ids[batch->delivered], 1};
        int r = is_ci[batch->delivered]
                    ? ci_show(invocation, *one.ids, wait ? CI_ONCE_ENDED : CI_AS_IT_IS)
                    : batch_collect(&one, wait, show_run, invocation);
        if (r < 0)
            return r;
        fflush(stdout);
        status = MAX(status, r);
        batch->has_plain_runs |= one.has_plain_runs;
        batch->delivered++;
    }
    return status;
}

static int command_result(invocation_t *invocation)
{
    bool wait = invocation_option(invocation, &option_wait);
    CLEANUP(batch_free) batch_t batch = {invocation};
    if (batch_parse_ids(&batch) < 0)
        return fault_code(&invocation->fault);
    int r = batch_collect(&batch, wait, show_run, invocation);
    if (r == -ENOENT) {
        r = show_each(&batch, wait);
        r = r < 0 ? r : MAX(r, batch.status);
    }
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

static int print_logs(invocation_t *invocation, int64_t id, bool follows)
{
    return logs_read(invocation->session.client,
                     logs_watch(id, print_log, &(batch_t){invocation, &id, 1}), follows,
                     &invocation->fault);
}

/* Follows those jobs of a CI run that have this purpose, once the run has come so far. */
static int follow_parts(invocation_t *invocation, int64_t id, ci_wait_t wait, const char *purpose)
{
    CLEANUP(message_destroy) message_t *run = NULL;
    if (ci_fetch(invocation, id, wait, &run) < 0)
        return fault_code(&invocation->fault);
    if (!invocation->json)
        return shards_follow(invocation, message_body(run), purpose);
    WIRE_EACH (part, message_body(run), "parts")
        if (bytes_is(wire_bytes(part, "purpose"), purpose) &&
            print_logs(invocation, wire_int(part, "job"), true) < 0)
            return fault_code(&invocation->fault);
    return 0;
}

/* The logs of a CI run are those of its set-ups and its shards. */
static int print_ci_logs(invocation_t *invocation, int64_t id, bool follows)
{
    if (follows) {
        int r = follow_parts(invocation, id, CI_ONCE_SURVEYED, "setup");
        return r < 0 ? r : follow_parts(invocation, id, CI_ONCE_STARTED, "shard");
    }
    CLEANUP(message_destroy) message_t *run = NULL;
    if (ci_fetch(invocation, id, CI_AS_IT_IS, &run) < 0)
        return fault_code(&invocation->fault);
    if (!invocation->json)
        return shards_print(invocation, message_body(run));
    WIRE_EACH (part, message_body(run), "parts")
        if (print_logs(invocation, wire_int(part, "job"), false) < 0)
            return fault_code(&invocation->fault);
    return 0;
}

static int command_logs(invocation_t *invocation)
{
    fault_t *fault = &invocation->fault;
    bool follows = invocation_option(invocation, &option_follow);
    CLEANUP(batch_free) batch_t batch = {invocation};
    if (batch_parse_ids(&batch) < 0 || session_connect(&invocation->session, fault) < 0)
        return fault_code(fault);
    int r = print_logs(invocation, batch.ids[0], follows);
    bool is_ci = false;
    if (r != -ENOENT || (r = find_ci_runs(&batch, &is_ci)) < 0)
        return r;
    return print_ci_logs(invocation, batch.ids[0], follows);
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

/* Cancels a batch in which some ids may be CI runs', one id at a time. */
static int cancel_each(const batch_t *batch, bool *is_ci, bool *cancelled)
{
    int r = find_ci_runs(batch, is_ci);
    for (size_t i = 0; r == 0 && i < batch->count; i++)
        r = is_ci[i]
                ? ci_request_cancel(batch->invocation, batch->ids[i], &cancelled[i])
                : batch_cancel(&(batch_t){batch->invocation, &batch->ids[i], 1}, &cancelled[i]);
    return r;
}

static int command_cancel(invocation_t *invocation)
{
    CLEANUP(batch_free) batch_t batch = {invocation, .has_plain_runs = true};
    CLEANUP(memory_free) bool *cancelled = memory_new(invocation->argument_count, sizeof(bool));
    CLEANUP(memory_free) bool *is_ci = memory_new(invocation->argument_count, sizeof(bool));
    if (batch_parse_ids(&batch) < 0)
        return fault_code(&invocation->fault);
    int r = batch_cancel(&batch, cancelled);
    if (r == -ENOENT)
        r = cancel_each(&batch, is_ci, cancelled);
    if (r < 0)
        return r;
    for (size_t i = 0; i < batch.count; i++)
        display_cancelled(invocation, is_ci[i] ? "CI run" : "Run", batch.ids[i], cancelled[i]);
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
