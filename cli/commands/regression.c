/* `regression add`, `list` and `remove`. They manage pinned runs, whose outputs later versions of a
 * reflex must repeat. */
#include "cli/command.h"
#include "cli/listing.h"
#include "cli/view/json.h"
#include "cli/view/terminal.h"
#include "cli/workspace/workspace.h"

#define NAME_WIDTH 24
#define VALUE_WIDTH 32

static int change(invocation_t *invocation, op_t op, const char *if_changed)
{
    int64_t id;
    if (invocation_id(invocation, &id) < 0)
        return -EINVAL;
    CLEANUP(packer_free) packer_t arguments = {0};
    CLEANUP(message_destroy) message_t *reply = NULL;
    pack_map(&arguments, NULL);
    pack_int(&arguments, "id", id);
    /* The fleet repeats a run before it pins it, so adding has to wait. */
    if ((op == OP_regression_add ? invocation_await : invocation_call)(invocation, op, &arguments,
                                                                       &reply) < 0)
        return fault_code(&invocation->fault);
    wire_t *pin = message_body(reply);
    if (invocation->json)
        json_print_wire(pin);
    else
        terminal_print(PLAIN, "Run %" PRId64 " of %.*s %s.\n", id, WIRE_FORMAT(pin, "reflex"),
                       wire_bool(pin, "changed") ? if_changed : "was pinned already");
    return STATUS_OK;
}

static int command_regression_add(invocation_t *invocation)
{
    return change(invocation, OP_regression_add, "is pinned: later versions must give its output");
}

COMMAND(regression_add) = {
    .name = "regression add",
    .arguments = "RUN_ID",
    .summary = "Pin a good run: later versions must give its output",
    .help = "  reflex regression add 12\n",
    .position = 150,
    .run = command_regression_add,
};

static int command_regression_remove(invocation_t *invocation)
{
    return change(invocation, OP_regression_remove, "is no longer pinned");
}

COMMAND(regression_remove) = {
    .name = "regression remove",
    .arguments = "RUN_ID",
    .options = OPTIONS(&option_reason),
    .summary = "Remove a pin",
    .help = "  reflex regression remove 12 --reason 'the rounding rule changed'\n",
    .position = 170,
    .run = command_regression_remove,
};

static int show_pin(invocation_t *invocation, wire_t *pin)
{
    const chunk_store_t *store = client_chunks(invocation->session.client);
    CLEANUP(buffer_free) buffer_t inputs = {0};
    CLEANUP(buffer_free) buffer_t output = {0};
    if (payload_read(store, wire_bytes(pin, "inputs"), &inputs, &invocation->fault) < 0 ||
        payload_read(store, wire_bytes(pin, "output"), &output, &invocation->fault) < 0)
        return fault_code(&invocation->fault);
    if (invocation->json) {
        CLEANUP(buffer_free) buffer_t line = {0};
        buffer_format(&line, "{");
        json_add_members(
            &line, pin,
            (const char *[]){"id", "reflex", "version", "env", "added_by", "added_at", NULL});
        json_add_value(&line, "inputs", buffer_bytes(&inputs));
        json_add_value(&line, "output", buffer_bytes(&output));
        buffer_format(&line, "}");
        json_print(&line);
        return 0;
    }
    terminal_print(FAINT, "%6" PRId64 "  ", wire_int(pin, "id"));
    terminal_cell(BOLD, wire_bytes(pin, "reflex"), NAME_WIDTH, true);
    terminal_print(PLAIN, " %-8.*s ", WIRE_FORMAT(pin, "version"));
    terminal_cell(PLAIN, buffer_bytes(&inputs), VALUE_WIDTH, true);
    terminal_print(FAINT, " → ");
    terminal_cell(PLAIN, buffer_bytes(&output), VALUE_WIDTH, false);
    putchar('\n');
    return 0;
}

static int command_regression_list(invocation_t *invocation)
{
    bytes_t name =
        invocation->argument_count ? workspace_stem(invocation->arguments[0]) : BYTES_NONE;
    CLEANUP(listing_free) listing_t pins = {0};
    int r = listing_fetch(&pins, &invocation->session, OP_regression_list, name, SIZE_MAX,
                          &invocation->fault);
    for (size_t i = 0; r == 0 && i < pins.count; i++)
        r = show_pin(invocation, pins.items[i]);
    if (r == 0 && pins.count == 0 && !invocation->json)
        puts("No run is pinned. `reflex regression add RUN_ID` pins one.");
    return r;
}

COMMAND(regression_list) = {
    .name = "regression list",
    .arguments = "[NAME]",
    .summary = "List the pinned runs",
    .help = "  reflex regression list summarize_invoice\n",
    .position = 160,
    .run = command_regression_list,
};
