/* box: its life, its commands and code, its contexts, and templates. */
#include "base/text.h"
#include "cli/command.h"
#include "cli/commands/resident/request.h"
#include "cli/inputs.h"
#include "cli/view/logs.h"
#include "cli/view/table.h"

static const option_t option_template = {"template", "NAME",
                                         "what to make it from (default: python-base-v1)"};
static const option_t option_metadata = {"metadata", "JSON", "an object to keep with it"};
static const option_t option_cwd = {"cwd", "DIR", "the folder to work in (default: /home/user)"};
static const option_t option_language = {"language", "L",
                                         "python or javascript (default: the template's)"};
static const option_t option_context = {
    "context", "ID", "from `reflex box context create`, in place of the usual one"};

/* With the second argument, if there is one, as `key`. Prints the reply's `shown`, or all of it. */
static int request_and_print(invocation_t *invocation, op_t op, const char *key, const char *shown)
{
    CLEANUP(request_free) resident_request_t request = {0};
    CLEANUP(buffer_free) buffer_t text = {0};
    int64_t number;
    if (request_begin(&request, invocation, op) < 0)
        return fault_code(&invocation->fault);
    const field_t *field = field_named(operations[op].fields, bytes_of(key));
    if (field && field->type != FIELD_NUMBER)
        pack_string(&request.arguments, key, invocation->arguments[1]);
    else if (field && settings_parse_number(key, invocation->arguments[1], 1, field->max, &number,
                                            &invocation->fault) < 0)
        return -EINVAL;
    else if (field)
        pack_int(&request.arguments, key, number);
    pack_string(&request.arguments, "language", invocation_option(invocation, &option_language));
    pack_string(&request.arguments, "cwd", invocation_option(invocation, &option_cwd));
    if (request_finish(&request) < 0)
        return fault_code(&invocation->fault);
    if (!shown)
        request_print_fields(&request);
    else if (!invocation->json)
        terminal_indented("", PLAIN, json_member_text(buffer_bytes(&request.json), shown, &text));
    return STATUS_OK;
}

static int command_box_get(invocation_t *invocation)
{
    return request_and_print(invocation, OP_box_get, NULL, NULL);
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
    return request_and_print(invocation, OP_box_kill, NULL, "message");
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
    return request_and_print(invocation, OP_box_timeout, "timeout", "timeout_at");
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
    return request_and_print(invocation, OP_box_metrics, NULL, NULL);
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
    return request_and_print(invocation, OP_box_host, "port", "url");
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

static int command_box_file_delete(invocation_t *invocation)
{
    return request_and_print(invocation, OP_box_delete, "path", "message");
}

COMMAND(box_file_delete) = {
    .name = "box file delete",
    .arguments = "ID PATH",
    .summary = "Remove a file, or a folder and all in it",
    .help = "  reflex box file delete $box work\n",
    .position = 610,
    .run = command_box_file_delete,
};

static int command_box_file_mkdir(invocation_t *invocation)
{
    return request_and_print(invocation, OP_box_mkdir, "path", "path");
}

COMMAND(box_file_mkdir) = {
    .name = "box file mkdir",
    .arguments = "ID PATH",
    .summary = "Make a folder, and those above it",
    .help = "  reflex box file mkdir $box work/data\n",
    .position = 620,
    .run = command_box_file_mkdir,
};

static int command_box_context_create(invocation_t *invocation)
{
    return request_and_print(invocation, OP_context_create, NULL, "context_id");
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
    return request_and_print(invocation, OP_context_get, "context_id", NULL);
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
    return request_and_print(invocation, OP_context_delete, "context_id", "message");
}

COMMAND(box_context_delete) = {
    .name = "box context delete",
    .arguments = "ID CONTEXT",
    .summary = "End a context",
    .help = "  reflex box context delete $box $context\n",
    .position = 670,
    .run = command_box_context_delete,
};

/* --timeout, in the operation's unit. */
static int pack_timeout(resident_request_t *request, int64_t unit_ms)
{
    int64_t timeout_ms;
    int r = invocation_timeout(request->invocation, &timeout_ms);
    if (r == 0 && timeout_ms)
        pack_int(&request->arguments, "timeout", (timeout_ms + unit_ms - 1) / unit_ms);
    return r;
}

static int command_box_create(invocation_t *invocation)
{
    CLEANUP(request_free) resident_request_t request = {0};
    if (request_begin(&request, invocation, OP_box_create) < 0)
        return fault_code(&invocation->fault);
    pack_string(&request.arguments, "provider", "reflex");
    pack_string(&request.arguments, "region", "any");
    pack_string(&request.arguments, "template", invocation_option(invocation, &option_template));
    if (pack_timeout(&request, 1000) < 0 || request_pack_variables(&request, "env_vars") < 0 ||
        request_pack(&request, "metadata",
                     text_trim(bytes_of(invocation_option(invocation, &option_metadata)
                                            ? invocation_option(invocation, &option_metadata)
                                            : "{}"))) < 0 ||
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
                       &option_metadata),
    .summary = "Make a sandbox that stays alive, and print its id",
    .help = "It ends after --timeout, which is 300 s unless given and at most 3600.\n"
            "\n"
            "  box=$(reflex box create --timeout 900)\n",
    .position = 480,
    .run = command_box_create,
};

/* A table for each page. */
static int list(invocation_t *invocation, op_t op, const bytes_t *columns, size_t width)
{
    const field_t *rows = operations[op].reply;
    for (size_t offset = 0;;) {
        CLEANUP(request_free) resident_request_t request = {0};
        if (request_begin(&request, invocation, op) < 0)
            return fault_code(&invocation->fault);
        pack_int(&request.arguments, "limit", BOX_LIST_MAX);
        pack_int(&request.arguments, "offset", (int64_t)offset);
        if (request_finish_quietly(&request) < 0)
            return fault_code(&invocation->fault);
        size_t count = wire_count(message_body(request.reply), rows->name);
        CLEANUP(memory_free) wire_t **items = memory_new(count, sizeof(wire_t *));
        json_scan_t scan = {json_scan_member(buffer_bytes(&request.json), rows->name),
                            JSON_DEPTH_CEILING};
        for (bytes_t item; invocation->json && json_scan_next(&scan, NULL, &item); putchar('\n'))
            json_write(item);
        for (size_t i = 0; i < count; i++)
            items[i] = wire_item(message_body(request.reply), rows->name, i);
        if (!invocation->json && (count > 0 || offset == 0))
            table_print((rows_t){columns, width, items, count});
        offset += count;
        if (count == 0)
            return STATUS_OK;
    }
}

static int command_box_list(invocation_t *invocation)
{
    const bytes_t columns[] = {bytes_of("sandbox_id"), bytes_of("status"), bytes_of("template"),
                               bytes_of("timeout_at"), bytes_of("metadata")};
    return list(invocation, OP_box_list, columns, ARRAY_LEN(columns));
}

COMMAND(box_list) = {
    .name = "box list",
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

static void print_streams(bytes_t reply)
{
    CLEANUP(buffer_free) buffer_t text = {0};
    logs_write(stdout, json_member_text(reply, "stdout", &text));
    fflush(stdout);
    logs_write(stderr, json_member_text(reply, "stderr", &text));
}

/* As request_finish(). A command or code that is cut short still shows what it printed. */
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
    if (pack_timeout(&request, 1) < 0 || request_pack_variables(&request, "environment") < 0 ||
        finish_call(&request) < 0)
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
    bytes_t result =
        json_scan_member(json_scan_member(json_scan_member(reply, "results"), "result"), "data");
    print_lines(stdout, json_scan_member(logs, "stdout"));
    print_lines(stderr, json_scan_member(logs, "stderr"));
    if (result.data)
        terminal_indented("", PLAIN, json_member_text(result, "text/plain", &text));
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
        pack_timeout(&request, 1000) < 0 || request_pack_variables(&request, "environment") < 0 ||
        finish_call(&request) < 0)
        return fault_code(&invocation->fault);
    if (!invocation->json)
        print_execution(buffer_bytes(&request.json));
    return json_scan_member(buffer_bytes(&request.json), "error").data ? STATUS_FAILED : STATUS_OK;
}

COMMAND(box_code) = {
    .name = "box code",
    .arguments = "ID CODE",
    .options = OPTIONS(&option_timeout, &option_setenv, &option_language, &option_context),
    .summary = "Run code in a box, which keeps its variables",
    .help = "CODE may be - for standard input.\n"
            "\n"
            "  reflex box code $box 'x = 20'\n"
            "  reflex box code $box 'x + 1'\n",
    .position = 570,
    .run = command_box_code,
};

static int command_box_template_list(invocation_t *invocation)
{
    const bytes_t columns[] = {bytes_of("name"), bytes_of("memory_mb"), bytes_of("disk_size_mb"),
                               bytes_of("description")};
    return list(invocation, OP_template_list, columns, ARRAY_LEN(columns));
}

COMMAND(box_template_list) = {
    .name = "box template list",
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
