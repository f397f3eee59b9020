/* `secret set`, `list` and `remove`. A value comes only from standard input, so that it is in no
 * process list and no shell's history. */
#include "base/file.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/listing.h"
#include "cli/view/json.h"
#include "cli/view/table.h"
#include "cli/view/terminal.h"

#define VALUE_IS_NO_ARGUMENT \
    "give the value on standard input, as in `reflex secret set NAME --project P < FILE`; an " \
    "argument would show in the process list and the shell's history"

static const option_t option_project = {"project", "P", "the project whose secret it is"};
static const option_t option_reflex = {"reflex", "R", "the reflex whose secret it is"};

/* Returns the key of a reply's secret that names its holder. */
static const char *holder_of(wire_t *secret)
{
    return wire_get(secret, "reflex") ? "reflex" : "project";
}

static void by_holder(const void *invocation, packer_t *arguments)
{
    pack_string(arguments, "project", invocation_option(invocation, &option_project));
    pack_string(arguments, "reflex", invocation_option(invocation, &option_reflex));
}

/* Reads a little past the limit, so that the broker's refusal is the one that is shown. */
static int read_input(buffer_t *out, fault_t *fault)
{
    if (isatty(STDIN_FILENO)) {
        const char *typed = getpass("The secret's value, which will not be shown: ");
        buffer_set(out, bytes_of(typed));
        return typed ? 0 : fault_errno(fault, "cannot read from the terminal");
    }
    int r = fd_read_all(STDIN_FILENO, 2 * SECRET_BYTES_MAX, out);
    if (r < 0 && r != -EFBIG)
        return fault_set(fault, r, "cannot read standard input: %s", strerror(-r));
    return 0;
}

/* `echo` and editors end a line, but that is no part of a password. A value of several lines is a
 * file, such as a key for SSH, which needs its last line's end. */
static bytes_t value_in(bytes_t input)
{
    bytes_t whole = text_without_bom(input), line = whole;
    while (line.size > 0 && (line.data[line.size - 1] == '\n' || line.data[line.size - 1] == '\r'))
        line.size--;
    while (line.size > 0 && (line.data[0] == '\n' || line.data[0] == '\r'))
        line = bytes_slice(line, 1, SIZE_MAX);
    return line.size > 0 && memchr(line.data, '\n', line.size) ? whole : line;
}

static int ask(invocation_t *invocation, op_t op, bytes_t value)
{
    CLEANUP(packer_free) packer_t arguments = {0};
    CLEANUP(message_destroy) message_t *reply = NULL;
    pack_map(&arguments, NULL);
    pack_string(&arguments, "name", invocation->arguments[0]);
    by_holder(invocation, &arguments);
    pack_binary(&arguments, "value", value);
    if (invocation_call(invocation, op, &arguments, &reply) < 0)
        return fault_code(&invocation->fault);
    wire_t *secret = message_body(reply);
    if (invocation->json)
        json_print_wire(secret);
    else
        terminal_print(PLAIN, "The secret %.*s of the %s %.*s is %s.\n",
                       WIRE_FORMAT(secret, "name"), holder_of(secret),
                       WIRE_FORMAT(secret, holder_of(secret)),
                       op == OP_secret_set ? "set" : "removed");
    return STATUS_OK;
}

static int command_secret_set(invocation_t *invocation)
{
    fault_t *fault = &invocation->fault;
    if (strchr(invocation->arguments[0], '='))
        return fault_set(fault, -EINVAL, VALUE_IS_NO_ARGUMENT);
    if (!invocation_option(invocation, &option_project) ==
        !invocation_option(invocation, &option_reflex))
        return fault_set(fault, -EINVAL,
                         "give either --project or --reflex, to say whose secret it is");
    CLEANUP(buffer_free) buffer_t input = {0};
    if (read_input(&input, fault) < 0)
        return fault_code(fault);
    bytes_t value = bytes_slice(value_in(buffer_bytes(&input)), 0, SECRET_BYTES_MAX + 1);
    if (value.size == 0)
        return fault_set(fault, -EINVAL,
                         "standard input is empty; give the value there, as in `reflex secret set "
                         "NAME --project P < FILE`");
    return ask(invocation, OP_secret_set, value);
}

COMMAND(secret_set) = {
    .name = "secret set",
    .arguments = "NAME",
    .surplus_refusal = VALUE_IS_NO_ARGUMENT,
    .options = OPTIONS(&option_project, &option_reflex, &option_reason),
    .summary = "Give a project or a reflex a secret, from standard input",
    .help = "A project's tests get it as the variable NAME, if their reflex.yaml lists it under\n"
            "`secrets`. A verified reflex that declares it in `secrets` reads it with\n"
            "reflex_sandbox.secret(NAME). No command shows the value again.\n\n"
            "  reflex secret set PAYMENTS_KEY --project shop < key.txt\n"
            "  reflex secret set TICKETS_KEY --reflex open_ticket < key.txt\n",
    .position = 406,
    .run = command_secret_set,
};

static int command_secret_list(invocation_t *invocation)
{
    const bytes_t columns[] = {bytes_of("project"), bytes_of("reflex"), bytes_of("name"),
                               bytes_of("set_by"), bytes_of("set_at")};
    CLEANUP(listing_free) listing_t secrets = {0};
    if (listing_fetch_some(&secrets, &invocation->session, OP_secret_list, by_holder, invocation,
                           SIZE_MAX, &invocation->fault) < 0)
        return fault_code(&invocation->fault);
    if (!invocation->json && secrets.count == 0)
        terminal_note("there is no secret; `reflex secret set` makes one");
    else if (!invocation->json)
        table_print((rows_t){columns, ARRAY_LEN(columns), secrets.items, secrets.count});
    for (size_t i = 0; i < secrets.count; i++) {
        wire_t *secret = secrets.items[i];
        if (invocation->json)
            json_print_wire(secret);
        if (!wire_bool(secret, "readable"))
            terminal_note("warning: the broker lacks the key to %.*s of the %s %.*s; put back "
                          "its REFLEX_SECRETS_KEY or secrets.key, or set the secret again",
                          WIRE_FORMAT(secret, "name"), holder_of(secret),
                          WIRE_FORMAT(secret, holder_of(secret)));
    }
    return STATUS_OK;
}

COMMAND(secret_list) = {
    .name = "secret list",
    .options = OPTIONS(&option_project, &option_reflex),
    .summary = "List the secrets' names",
    .help = "  reflex secret list --project shop\n",
    .position = 407,
    .run = command_secret_list,
};

static int command_secret_remove(invocation_t *invocation)
{
    return ask(invocation, OP_secret_remove, BYTES_NONE);
}

COMMAND(secret_remove) = {
    .name = "secret remove",
    .arguments = "NAME",
    .options = OPTIONS(&option_project, &option_reflex, &option_reason),
    .summary = "Remove a secret",
    .help = "--project or --reflex is needed only if several secrets have that name.\n\n"
            "  reflex secret remove PAYMENTS_KEY\n",
    .position = 408,
    .run = command_secret_remove,
};
