/* The `service` commands. A service is a set of modules that stays loaded on one worker, and whose
 * code can be replaced while it keeps its state. */
#include "cli/command.h"
#include "cli/commands/resident/request.h"
#include "cli/inputs.h"
#include "cli/listing.h"
#include "cli/view/run.h"
#include "cli/view/table.h"
#include "cli/workspace/bundles.h"

static const option_t option_prefix = {"prefix", "P", "only those whose id begins so"};

static style_t style_of(wire_t *service)
{
    bytes_t status = wire_bytes(service, "status");
    if (bytes_is(status, "waiting"))
        return YELLOW;
    return bytes_is(status, "running") ? GREEN : bytes_is(status, "failed") ? RED : FAINT;
}

static void print_title(wire_t *service, const char *key)
{
    terminal_write(stdout, BOLD, wire_bytes(service, "service"));
    terminal_print(PLAIN, " %.*s  ", WIRE_FORMAT(service, "version"));
    terminal_print(style_of(service), "%.*s\n", WIRE_FORMAT(service, key));
}

/* Starts, reloads, rolls back, restarts or stops a service. The second argument is a folder if the
 * operation takes files, and otherwise a version. */
static int change(invocation_t *invocation, op_t op)
{
    CLEANUP(request_free) resident_request_t request = {0};
    CLEANUP(buffer_free) buffer_t files = {0};
    char *second = invocation->argument_count > 1 ? invocation->arguments[1] : NULL;
    bool takes_files = field_of_type(operations[op].fields, FIELD_FILES);
    if (request_begin(&request, invocation, op) < 0 ||
        (takes_files &&
         bundles_load_folder(&invocation->session, second, &files, &invocation->fault) < 0))
        return fault_code(&invocation->fault);
    pack_binary(&request.arguments, "files", buffer_bytes(&files));
    pack_string(&request.arguments, "version", takes_files ? NULL : second);
    if (invocation_pack_number(invocation, &option_memory, 1, INT32_MAX, "memory_mb",
                               &request.arguments) < 0 ||
        invocation_pack_labels(invocation, &option_on, &request.arguments) < 0 ||
        request_finish(&request) < 0)
        return fault_code(&invocation->fault);
    if (!invocation->json)
        print_title(message_body(request.reply), "result");
    return STATUS_OK;
}

static int command_service_start(invocation_t *invocation)
{
    int r = change(invocation, OP_service_start);
    if (r == -EEXIST && invocation->json &&
        strstr(invocation->fault.message, ALREADY_STARTED) == invocation->fault.message) {
        CLEANUP(buffer_free) buffer_t line = {0};
        buffer_format(&line, "{\"result\":\"" ALREADY_STARTED "\"");
        json_add_text(&line, "service", bytes_of(invocation->arguments[0]));
        buffer_format(&line, "}");
        json_print(&line);
    }
    return r;
}

COMMAND(service_start) = {
    .name = "service start",
    .arguments = "ID DIR",
    .options = OPTIONS(&option_memory, &option_on),
    .summary = "Start a service from a folder of modules",
    .help = "  reflex service start counter examples/services/counter/v1\n",
    .position = 710,
    .run = command_service_start,
};

static int command_service_reload(invocation_t *invocation)
{
    return change(invocation, OP_service_reload);
}

COMMAND(service_reload) = {
    .name = "service reload",
    .arguments = "ID DIR",
    .summary = "Swap a service's code, and keep its state",
    .help = "If any module fails to load or to migrate, nothing changes.\n"
            "\n"
            "  reflex service reload counter examples/services/counter/v2\n",
    .position = 730,
    .run = command_service_reload,
};

static int command_service_rollback(invocation_t *invocation)
{
    return change(invocation, OP_service_rollback);
}

COMMAND(service_rollback) = {
    .name = "service rollback",
    .arguments = "ID [VERSION]",
    .summary = "Reload the version before, or the one named",
    .help = "  reflex service rollback counter\n",
    .position = 740,
    .run = command_service_rollback,
};

static int command_service_restart(invocation_t *invocation)
{
    return change(invocation, OP_service_restart);
}

COMMAND(service_restart) = {
    .name = "service restart",
    .arguments = "ID",
    .summary = "Start a service afresh, without its state",
    .help = "  reflex service restart counter\n",
    .position = 750,
    .run = command_service_restart,
};

static int command_service_stop(invocation_t *invocation)
{
    return change(invocation, OP_service_stop);
}

COMMAND(service_stop) = {
    .name = "service stop",
    .arguments = "ID",
    .summary = "Unload a service",
    .help = "  reflex service stop counter\n",
    .position = 760,
    .run = command_service_stop,
};

static void print_call(bytes_t reply, outcome_t outcome)
{
    CLEANUP(buffer_free) buffer_t text = {0};
    bytes_t error = json_scan_member(reply, "error"), output = json_scan_member(reply, "output");
    if (outcome == OUTCOME_OK) {
        terminal_indented("", PLAIN, output.data ? output : bytes_of("null"));
        return;
    }
    terminal_print(outcome_style(outcome), "%s %s  ", outcome_mark(outcome), outcome_name(outcome));
    terminal_write(stdout, BOLD, json_member_text(error, "type", &text));
    terminal_indented(": ", PLAIN, json_member_text(error, "message", &text));
    if (json_member_text(error, "traceback", &text).data)
        terminal_indented("  ", FAINT, buffer_bytes(&text));
}

static int command_service_call(invocation_t *invocation)
{
    CLEANUP(request_free) resident_request_t request = {0};
    CLEANUP(inputs_free) inputs_t inputs = {0};
    CLEANUP(buffer_free) buffer_t text = {0};
    int64_t timeout_ms;
    if (inputs_load(&inputs, invocation_option(invocation, &option_input), NULL,
                    &invocation->fault) < 0 ||
        invocation_timeout(invocation, &timeout_ms) < 0 ||
        request_begin(&request, invocation, OP_service_call) < 0)
        return fault_code(&invocation->fault);
    pack_string(&request.arguments, "function", invocation->arguments[1]);
    pack_int(&request.arguments, "timeout_ms", timeout_ms);
    if (request_pack(&request, "inputs", inputs.only) < 0 || request_finish(&request) < 0)
        return fault_code(&invocation->fault);
    outcome_t outcome =
        outcome_parse(json_member_text(buffer_bytes(&request.json), "outcome", &text));
    if (!invocation->json)
        print_call(buffer_bytes(&request.json), outcome ? outcome : OUTCOME_LOST);
    return outcome == OUTCOME_OK        ? STATUS_OK
           : outcome == OUTCOME_REFUSED ? STATUS_REFUSED
                                        : STATUS_FAILED;
}

COMMAND(service_call) = {
    .name = "service call",
    .arguments = "ID FUNCTION",
    .options = OPTIONS(&option_input, &option_timeout),
    .summary = "Call [MODULE.]FUNCTION with its module's state",
    .help = "  reflex service call counter increment\n"
            "  reflex service call plugin_stock store.add --input '{\"item\": \"pen\"}'\n",
    .position = 720,
    .run = command_service_call,
};

static int command_service_list(invocation_t *invocation)
{
    CLEANUP(listing_free) listing_t services = {0};
    if (listing_fetch(&services, &invocation->session, OP_service_list,
                      bytes_of(invocation_option(invocation, &option_prefix)), SIZE_MAX,
                      &invocation->fault) < 0)
        return fault_code(&invocation->fault);
    const bytes_t columns[] = {bytes_of("service"), bytes_of("status"), bytes_of("version"),
                               bytes_of("calls"),   bytes_of("errors"), bytes_of("restarts"),
                               bytes_of("worker")};
    if (!invocation->json)
        table_print((rows_t){columns, ARRAY_LEN(columns), services.items, services.count});
    for (size_t i = 0; invocation->json && i < services.count; i++)
        json_print_wire(services.items[i]);
    return STATUS_OK;
}

COMMAND(service_list) = {
    .name = "service list",
    .options = OPTIONS(&option_prefix),
    .summary = "List the services that run, wait or have failed",
    .help = "  reflex service list --prefix plugin_\n",
    .position = 770,
    .run = command_service_list,
};

static void print_health(wire_t *health, wire_t *explained)
{
    wire_t *trend = wire_get(health, "trend");
    print_title(health, "status");
    if (wire_get(health, "detail"))
        terminal_indented("  ", style_of(health), wire_bytes(health, "detail"));
    static const char *const counts[] = {"calls", "errors", "restarts"};
    for (size_t i = 0; i < ARRAY_LEN(counts); i++) {
        terminal_print(PLAIN, "  %-10s%-10" PRId64, counts[i], wire_int(health, counts[i]));
        terminal_print(FAINT, "%+" PRId64 " in %" PRId64 " s\n", wire_int(trend, counts[i]),
                       wire_int(trend, "seconds"));
    }
    terminal_print(PLAIN, "  %-10s%-10s", "memory",
                   figure_of_bytes((double)wire_int(health, "memory_bytes")).text);
    terminal_print(FAINT, "%+.1f MiB in %" PRId64 " s\n",
                   (double)wire_int(trend, "memory_bytes") / MIB, wire_int(trend, "seconds"));
    terminal_print(PLAIN, "  %-10s%-10.*s", "state", WIRE_FORMAT(health, "state"));
    terminal_print(FAINT, "%s%.*s\n", wire_get(health, "state_saved_at") ? "as of " : "",
                   WIRE_FORMAT(health, "state_saved_at"));
    if (wire_get(health, "state_lost"))
        terminal_indented("  it has lost ", YELLOW, wire_bytes(health, "state_lost"));
    terminal_print(PLAIN, "  %-10s", "versions");
    WIRE_EACH (version, health, "versions")
        terminal_print(PLAIN, "%.*s  ", BYTES_FORMAT(wire_as_bytes(version)));
    putchar('\n');
    WIRE_EACH (warning, health, "warnings")
        terminal_indented("  ", YELLOW, wire_as_bytes(warning));
    if (wire_get(explained, "model_summary"))
        terminal_indented("  the model: ", PLAIN, wire_bytes(explained, "model_summary"));
    else
        terminal_print(FAINT, "  left out: the model's summary: %.*s\n",
                       WIRE_FORMAT(explained, "left_out"));
}

static int command_service_health(invocation_t *invocation)
{
    CLEANUP(request_free) resident_request_t health = {0};
    CLEANUP(request_free) resident_request_t explained = {0};
    if (request_begin(&health, invocation, OP_service_health) < 0 ||
        request_finish_quietly(&health) < 0 ||
        request_begin(&explained, invocation, OP_service_explain) < 0 ||
        invocation_await(invocation, OP_service_explain, &explained.arguments, &explained.reply) <
            0)
        return fault_code(&invocation->fault);
    wire_t *service = message_body(health.reply);
    buffer_resize(&health.json, health.json.size - strlen("}"));
    json_add_members(&health.json, message_body(explained.reply),
                     (const char *[]){"model_summary", "left_out", NULL});
    buffer_format(&health.json, "}");
    if (invocation->json)
        json_print(&health.json);
    else
        print_health(service, message_body(explained.reply));
    return bytes_is(wire_bytes(service, "status"), "running") ? STATUS_OK : STATUS_FAILED;
}

COMMAND(service_health) = {
    .name = "service health",
    .arguments = "ID",
    .summary = "Show how a service is, and which way it is going",
    .help = "The exit status is 1 unless it is running.\n"
            "\n"
            "  reflex service health counter\n",
    .position = 780,
    .run = command_service_health,
};

static int command_service_logs(invocation_t *invocation)
{
    CLEANUP(request_free) resident_request_t health = {0};
    if (request_begin(&health, invocation, OP_service_health) < 0 ||
        request_finish_quietly(&health) < 0)
        return fault_code(&invocation->fault);
    return resident_print_logs(invocation, wire_bytes(message_body(health.reply), "resident"));
}

COMMAND(service_logs) = {
    .name = "service logs",
    .arguments = "ID",
    .summary = "Print the end of what a service has printed",
    .help = "  reflex service logs counter\n",
    .position = 790,
    .run = command_service_logs,
};
