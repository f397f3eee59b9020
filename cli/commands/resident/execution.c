/* The commands that execute something in a box: `box run`, `box code`, and those for the contexts
 * in which code keeps its variables. */
#include "base/file.h"
#include "cli/command.h"
#include "cli/commands/resident/displays.h"
#include "cli/commands/resident/request.h"
#include "cli/inputs.h"
#include "cli/view/logs.h"

static const option_t option_cwd = {"cwd", "DIR", "the folder to work in (default: /home/user)"};
static const option_t option_language = {"language", "L",
                                         "python or javascript (default: the template's)"};
static const option_t option_context = {
    "context", "ID", "from `reflex box context create`, in place of the usual one"};
static const option_t option_images = {"images", "DIR", "save its plots and other images there"};

static void print_streams(bytes_t reply)
{
    CLEANUP(buffer_free) buffer_t text = {0};
    logs_write(stdout, json_member_text(reply, "stdout", &text));
    fflush(stdout);
    logs_write(stderr, json_member_text(reply, "stderr", &text));
}

/* Makes the request as request_finish() does. If the command or the code was cut short, also shows
 * what it had printed. */
static int finish_call(resident_request_t *request)
{
    if (request_finish(request) == 0)
        return 0;
    invocation_t *invocation = request->invocation;
    client_t *client = invocation->session.client;
    CLEANUP(buffer_free) buffer_t printed = {0};
    client_fetch_printed(client, client_printed(client), &printed);
    if (printed.data && invocation->json) {
        buffer_set(&request->json, bytes_of("{"));
        json_add_text(&request->json, "error", bytes_of(invocation->fault.message));
        json_add_object(&request->json, buffer_bytes(&printed));
        buffer_format(&request->json, "}");
        json_print(&request->json);
    } else if (printed.data) {
        print_streams(buffer_bytes(&printed));
    }
    return fault_code(&invocation->fault);
}

static int command_box_run(invocation_t *invocation)
{
    CLEANUP(request_free) resident_request_t request = {0};
    if (request_begin(&request, invocation, OP_box_run) < 0)
        return fault_code(&invocation->fault);
    pack_string(&request.arguments, "command", invocation->arguments[1]);
    pack_strings(&request.arguments, "args", invocation->arguments + 2,
                 invocation->argument_count - 2);
    pack_string(&request.arguments, "working_dir", invocation_option(invocation, &option_cwd));
    if (request_pack_timeout(&request, 1) < 0 ||
        request_pack_variables(&request, "environment") < 0 || finish_call(&request) < 0)
        return fault_code(&invocation->fault);
    bytes_t reply = buffer_bytes(&request.json), status = json_scan_member(reply, "exit_code");
    if (!invocation->json) {
        print_streams(reply);
        if (!bytes_is(status, "0"))
            terminal_note("it ended with status %.*s", BYTES_FORMAT(status));
    }
    return bytes_is(status, "0") ? STATUS_OK : STATUS_FAILED;
}

COMMAND(box_run) = {
    .name = "box run",
    .arguments = "ID COMMAND...",
    .options = OPTIONS(&option_timeout, &option_setenv, &option_cwd),
    .summary = "Run a command in a box",
    .help =
        "One word goes to /bin/sh; several are a program and its arguments. The exit status is 1\n"
        "unless the command's is 0.\n"
        "\n"
        "  reflex box run $box 'ls -l | wc -l'\n"
        "  reflex box run $box -- python -c 'print(1)'\n",
    .position = 560,
    .run = command_box_run,
};

static void print_lines(FILE *out, bytes_t lines)
{
    CLEANUP(buffer_free) buffer_t text = {0};
    json_scan_t scan = {lines, JSON_DEPTH_CEILING};
    for (bytes_t line; lines.data && json_scan_next(&scan, NULL, &line); fputc('\n', out))
        logs_write(out, json_member_text(line, NULL, &text));
    fflush(out);
}

static void print_execution(bytes_t reply)
{
    CLEANUP(buffer_free) buffer_t text = {0};
    bytes_t logs = json_scan_member(reply, "logs"), error = json_scan_member(reply, "error");
    print_lines(stdout, json_scan_member(logs, "stdout"));
    print_lines(stderr, json_scan_member(logs, "stderr"));
    displays_print(json_scan_member(reply, "results"));
    if (error.data && (json_member_text(error, "traceback", &text).size > 0 ||
                       json_member_text(error, "value", &text).data)) {
        buffer_trim_newlines(&text);
        buffer_format(&text, "\n");
        logs_write(stderr, buffer_bytes(&text));
    }
}

static int command_box_code(invocation_t *invocation)
{
    CLEANUP(request_free) resident_request_t request = {0};
    CLEANUP(buffer_free) buffer_t code = {0};
    const char *images = invocation_option(invocation, &option_images);
    if (images && !images[0])
        return fault_set(&invocation->fault, -EINVAL, "--images is empty; name a folder");
    /* The folder is made first, since the code cannot be run again for its images. */
    CLEANUP(memory_free) char *inside = images ? string_format("%s/", images) : NULL;
    if (images && file_make_parents(AT_FDCWD, inside, &invocation->fault) < 0)
        return fault_code(&invocation->fault);
    if (images && access(inside, W_OK) < 0)
        return fault_errno(&invocation->fault, "cannot use --images %s", images);
    buffer_set(&code, bytes_of(invocation->arguments[1]));
    if (string_is(code.data, "-")) {
        buffer_free(&code);
        if (inputs_read_file("-", PAYLOAD_VALUE_MAX, &code, &invocation->fault) < 0)
            return fault_code(&invocation->fault);
    }
    if (request_begin(&request, invocation, OP_box_code) < 0)
        return fault_code(&invocation->fault);
    pack_string(&request.arguments, "language", invocation_option(invocation, &option_language));
    pack_string(&request.arguments, "context_id", invocation_option(invocation, &option_context));
    if (request_pack(&request, "code", buffer_bytes(&code)) < 0 ||
        request_pack_timeout(&request, 1000) < 0 ||
        request_pack_variables(&request, "environment") < 0 || finish_call(&request) < 0)
        return fault_code(&invocation->fault);
    if (!invocation->json)
        print_execution(buffer_bytes(&request.json));
    if ((images || !invocation->json) &&
        displays_save_images(json_scan_member(buffer_bytes(&request.json), "results"), images,
                             &invocation->fault) < 0)
        return fault_code(&invocation->fault);
    return json_scan_member(buffer_bytes(&request.json), "error").data ? STATUS_FAILED : STATUS_OK;
}

COMMAND(box_code) = {
    .name = "box code",
    .arguments = "ID CODE",
    .options = OPTIONS(&option_timeout, &option_setenv, &option_language, &option_context,
                       &option_images),
    .summary = "Run code in a box, which keeps its variables",
    .help = "CODE may be - for standard input.\n"
            "\n"
            "  reflex box code $box 'x = 20'\n"
            "  reflex box code $box 'x + 1'\n"
            "  reflex box code $box - --images plots < analysis.py\n",
    .position = 570,
    .run = command_box_code,
};

static int command_box_context_create(invocation_t *invocation)
{
    CLEANUP(request_free) resident_request_t request = {0};
    CLEANUP(buffer_free) buffer_t text = {0};
    if (request_begin(&request, invocation, OP_context_create) < 0)
        return fault_code(&invocation->fault);
    pack_string(&request.arguments, "language", invocation_option(invocation, &option_language));
    pack_string(&request.arguments, "cwd", invocation_option(invocation, &option_cwd));
    if (request_finish(&request) < 0)
        return fault_code(&invocation->fault);
    if (!invocation->json)
        terminal_indented("", PLAIN,
                          json_member_text(buffer_bytes(&request.json), "context_id", &text));
    return STATUS_OK;
}

COMMAND(box_context_create) = {
    .name = "box context create",
    .arguments = "ID",
    .options = OPTIONS(&option_cwd, &option_language),
    .summary = "Make a context with variables of its own",
    .help = "  context=$(reflex box context create $box)\n"
            "  reflex box code $box --context $context 'x = 1'\n",
    .position = 650,
    .run = command_box_context_create,
};

static int command_box_context_get(invocation_t *invocation)
{
    return resident_ask(invocation, OP_context_get, "context_id", NULL);
}

COMMAND(box_context_get) = {
    .name = "box context get",
    .arguments = "ID CONTEXT",
    .summary = "Show a context",
    .help = "  reflex box context get $box $context\n",
    .position = 660,
    .run = command_box_context_get,
};

static int command_box_context_delete(invocation_t *invocation)
{
    return resident_ask(invocation, OP_context_delete, "context_id", "message");
}

COMMAND(box_context_delete) = {
    .name = "box context delete",
    .arguments = "ID CONTEXT",
    .summary = "End a context",
    .help = "  reflex box context delete $box $context\n",
    .position = 670,
    .run = command_box_context_delete,
};
