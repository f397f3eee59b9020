/* The commands that make a box, inspect it and end it. */
#include "base/text.h"
#include "cli/command.h"
#include "cli/commands/resident/request.h"

static const option_t option_template = {"template", "NAME",
                                         "what to make it from (default: python-base-v1)"};
static const option_t option_metadata = {"metadata", "JSON", "an object to keep with it"};
static const option_t option_provider = {"provider", "NAME", "as GravixLayer's; any name will do"};
static const option_t option_region = {"region", "NAME", "likewise; --on chooses the worker"};

static const char *option_or(invocation_t *invocation, const option_t *option, const char *usual)
{
    const char *given = invocation_option(invocation, option);
    return given ? given : usual;
}

static int command_box_get(invocation_t *invocation)
{
    return resident_ask(invocation, OP_box_get, NULL, NULL);
}

COMMAND(box_get) = {
    .name = "box get",
    .arguments = "ID",
    .summary = "Show a box",
    .help = "  reflex box get $box\n",
    .position = 500,
    .run = command_box_get,
};

static int command_box_kill(invocation_t *invocation)
{
    return resident_ask(invocation, OP_box_kill, NULL, "message");
}

COMMAND(box_kill) = {
    .name = "box kill",
    .arguments = "ID",
    .summary = "End a box, with its files",
    .help = "  reflex box kill $box\n",
    .position = 510,
    .run = command_box_kill,
};

static int command_box_timeout(invocation_t *invocation)
{
    return resident_ask(invocation, OP_box_timeout, "timeout", "timeout_at");
}

COMMAND(box_timeout) = {
    .name = "box timeout",
    .arguments = "ID SECONDS",
    .summary = "Have a box end that long from now",
    .help = "  reflex box timeout $box 1800\n",
    .position = 520,
    .run = command_box_timeout,
};

static int command_box_metrics(invocation_t *invocation)
{
    return resident_ask(invocation, OP_box_metrics, NULL, NULL);
}

COMMAND(box_metrics) = {
    .name = "box metrics",
    .arguments = "ID",
    .summary = "Show what a box uses",
    .help = "  reflex box metrics $box\n",
    .position = 530,
    .run = command_box_metrics,
};

static int command_box_host(invocation_t *invocation)
{
    return resident_ask(invocation, OP_box_host, "port", "url");
}

COMMAND(box_host) = {
    .name = "box host",
    .arguments = "ID PORT",
    .summary = "Print the URL of a server in a box",
    .help = "Whoever has the URL can reach that server.\n"
            "\n"
            "  reflex box run $box 'python -m http.server 8000 &'\n"
            "  curl $(reflex box host $box 8000)\n",
    .position = 550,
    .run = command_box_host,
};

static int command_box_create(invocation_t *invocation)
{
    CLEANUP(request_free) resident_request_t request = {0};
    if (request_begin(&request, invocation, OP_box_create) < 0)
        return fault_code(&invocation->fault);
    pack_string(&request.arguments, "provider", option_or(invocation, &option_provider, "reflex"));
    pack_string(&request.arguments, "region", option_or(invocation, &option_region, "any"));
    pack_string(&request.arguments, "template", invocation_option(invocation, &option_template));
    if (request_pack_timeout(&request, 1000) < 0 ||
        request_pack_variables(&request, "env_vars") < 0 ||
        request_pack(&request, "metadata",
                     text_trim(bytes_of(option_or(invocation, &option_metadata, "{}")))) < 0 ||
        invocation_pack_labels(invocation, &option_on, &request.arguments) < 0 ||
        request_finish(&request) < 0)
        return fault_code(&invocation->fault);
    if (!invocation->json)
        terminal_print(PLAIN, "%.*s\n", WIRE_FORMAT(message_body(request.reply), "sandbox_id"));
    return STATUS_OK;
}

COMMAND(box_create) = {
    .name = "box create",
    .options = OPTIONS(&option_timeout, &option_setenv, &option_on, &option_template,
                       &option_metadata, &option_provider, &option_region),
    .summary = "Make a sandbox that stays alive, and print its id",
    .help = "It ends after --timeout, which is 300 s unless given and at most 3600.\n"
            "\n"
            "  box=$(reflex box create --timeout 900)\n",
    .position = 480,
    .run = command_box_create,
};

static int command_box_list(invocation_t *invocation)
{
    const bytes_t columns[] = {bytes_of("sandbox_id"), bytes_of("status"), bytes_of("template"),
                               bytes_of("timeout_at"), bytes_of("metadata")};
    return resident_print_list(invocation, OP_box_list, columns, ARRAY_LEN(columns));
}

COMMAND(box_list) = {
    .name = "box list",
    .options = OPTIONS(&option_first, &option_offset),
    .summary = "List your boxes",
    .help = "  reflex box list\n",
    .position = 490,
    .run = command_box_list,
};

static int command_box_logs(invocation_t *invocation)
{
    return resident_print_logs(invocation, bytes_of(invocation->arguments[0]));
}

COMMAND(box_logs) = {
    .name = "box logs",
    .arguments = "ID",
    .summary = "Print the end of what has been printed in a box",
    .help = "  reflex box logs $box\n",
    .position = 540,
    .run = command_box_logs,
};
