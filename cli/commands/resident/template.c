/* `box template list`, `create` and `delete`. A template says what a new box is made from. */
#include "cli/command.h"
#include "cli/commands/resident/request.h"

static int command_box_template_list(invocation_t *invocation)
{
    const bytes_t columns[] = {bytes_of("name"), bytes_of("memory_mb"), bytes_of("disk_size_mb"),
                               bytes_of("description")};
    return resident_print_list(invocation, OP_template_list, columns, ARRAY_LEN(columns));
}

COMMAND(box_template_list) = {
    .name = "box template list",
    .options = OPTIONS(&option_first, &option_offset),
    .summary = "List what a box can be made from",
    .help = "  reflex box template list\n",
    .position = 680,
    .run = command_box_template_list,
};

static int change_template(invocation_t *invocation, op_t op)
{
    CLEANUP(request_free) resident_request_t request = {0};
    if (request_begin(&request, invocation, op) < 0)
        return fault_code(&invocation->fault);
    pack_string(&request.arguments, "name", invocation->arguments[0]);
    pack_array(&request.arguments, "requires");
    for (size_t i = 1; i < invocation->argument_count; i++)
        pack_string(&request.arguments, NULL, invocation->arguments[i]);
    pack_end(&request.arguments);
    if (invocation_pack_number(invocation, &option_memory, 1, INT32_MAX, "memory_mb",
                               &request.arguments) < 0 ||
        request_finish(&request) < 0)
        return fault_code(&invocation->fault);
    if (!invocation->json)
        terminal_print(PLAIN, "The template %s is %s.\n", invocation->arguments[0],
                       op == OP_template_put ? "stored" : "removed");
    return STATUS_OK;
}

static int command_box_template_create(invocation_t *invocation)
{
    return change_template(invocation, OP_template_put);
}

COMMAND(box_template_create) = {
    .name = "box template create",
    .arguments = "NAME [PACKAGE...]",
    .options = OPTIONS(&option_reason, &option_memory),
    .summary = "Make or replace a template, with Python packages",
    .help = "A worker installs them from its REFLEX_WHEELS, for the first box that needs them.\n"
            "\n"
            "  reflex box template create science numpy==1.24.2 --memory 2048\n",
    .position = 690,
    .run = command_box_template_create,
};

static int command_box_template_delete(invocation_t *invocation)
{
    return change_template(invocation, OP_template_remove);
}

COMMAND(box_template_delete) = {
    .name = "box template delete",
    .arguments = "NAME",
    .options = OPTIONS(&option_reason),
    .summary = "Remove a template; its boxes live on",
    .help = "  reflex box template delete science\n",
    .position = 700,
    .run = command_box_template_delete,
};
