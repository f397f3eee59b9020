/* The commands that act on runs by their ids: `result`, `logs` and `cancel`. */
#include "cli/batch.h"
#include "cli/command.h"
#include "cli/saving.h"
#include "cli/view/display.h"
#include "cli/view/json.h"
#include "cli/view/logs.h"

static const option_t option_files = {"files", "DIR",
                                      "save the run's files here (in DIR/ID for several runs)"};
static const option_t option_follow = {"follow", NULL, "keep printing until the run ends"};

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

static int command_result(invocation_t *invocation)
{
    CLEANUP(batch_free) batch_t batch = {invocation};
    int r = batch_parse_ids(&batch);
    if (r == 0)
        r = batch_collect(&batch, invocation_option(invocation, &option_wait), show_run,
                          invocation);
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
