/* `project add`, `set`, `show`, `list` and `remove`. A project names one repository and its
 * branch, and holds what operators have granted to its tests. */
#include "base/text.h"
#include "cli/command.h"
#include "cli/listing.h"
#include "cli/view/json.h"
#include "cli/view/table.h"
#include "cli/view/terminal.h"

static const option_t option_url = {"url", "GIT_URL", "its repository; only an admin may name one"};
static const option_t option_branch = {"branch", "B", "the branch of that repository"};

/* Says what it means that a project has no value for `key`. */
static const char *when_empty(wire_t *project, const char *key)
{
    if (string_is(key, "bots"))
        return "none listed, so any bot with may_land may send patches";
    if (string_is(key, "branch") && wire_get(project, "url"))
        return "the one that the remote's HEAD names";
    return "none";
}

static void print_row(wire_t *project, const char *key)
{
    CLEANUP(buffer_free) buffer_t text = {0};
    buffer_add(&text, wire_bytes(project, key));
    WIRE_EACH (item, project, key)
        buffer_join(&text, ", ", wire_as_bytes(item));
    terminal_print(FAINT, "  %-9s", key);
    terminal_print(PLAIN, "%s\n", text.size > 0 ? text.data : when_empty(project, key));
}

static void print_project(wire_t *project)
{
    static const char *const keys[] = {"url", "branch", "hosts", "tokens", "bots", "secrets"};
    terminal_print(BOLD, "%.*s\n", WIRE_FORMAT(project, "name"));
    for (size_t i = 0; i < ARRAY_LEN(keys); i++)
        print_row(project, keys[i]);
}

static void print_removal(wire_t *project)
{
    size_t count = wire_count(project, "secrets");
    terminal_print(PLAIN, "The project %.*s is removed", WIRE_FORMAT(project, "name"));
    if (count > 0)
        terminal_print(PLAIN, ", with its %zu secret%s", count, count == 1 ? "" : "s");
    puts(".");
}

/* `arguments` is an open map, or is empty. */
static int ask(invocation_t *invocation, op_t op, packer_t *arguments)
{
    CLEANUP(message_destroy) message_t *reply = NULL;
    if (arguments->depth == 0)
        pack_map(arguments, NULL);
    pack_string(arguments, "name", invocation->arguments[0]);
    if (invocation_call(invocation, op, arguments, &reply) < 0)
        return fault_code(&invocation->fault);
    if (invocation->json)
        json_print_wire(message_body(reply));
    else
        (op == OP_project_remove ? print_removal : print_project)(message_body(reply));
    return STATUS_OK;
}

static int command_project_add(invocation_t *invocation)
{
    CLEANUP(packer_free) packer_t arguments = {0};
    pack_map(&arguments, NULL);
    pack_string(&arguments, "url", invocation_option(invocation, &option_url));
    pack_string(&arguments, "branch", invocation_option(invocation, &option_branch));
    return ask(invocation, OP_project_add, &arguments);
}

COMMAND(project_add) = {
    .name = "project add",
    .arguments = "NAME",
    .options = OPTIONS(&option_url, &option_branch, &option_reason),
    .summary = "Add a project, with a branch to land on, or to grant secrets and hosts",
    .help = "  reflex project add shop --url https://git.example.com/shop.git --branch main\n",
    .position = 401,
    .run = command_project_add,
};

/* The keys are the fields that project.set takes besides the name and the reason. */
static int find_key(bytes_t key, const field_t **ret_field, fault_t *fault)
{
    suggestion_t suggestion = {.typed = key};
    CLEANUP(buffer_free) buffer_t known = {0};
    for (const field_t *field = operations[OP_project_set].fields; field->name; field++) {
        if (string_is(field->name, "name") || string_is(field->name, "reason"))
            continue;
        if (key.size == strlen(field->name) && strncasecmp(key.data, field->name, key.size) == 0) {
            *ret_field = field;
            return 0;
        }
        suggestion_offer(&suggestion, bytes_of(field->name));
        buffer_join(&known, ", ", bytes_of(field->name));
    }
    if (suggestion.best[0])
        return fault_set(fault, -EINVAL, "a project has no key '%.*s'; did you mean '%s'?",
                         BYTES_FORMAT(key), suggestion.best);
    return fault_set(fault, -EINVAL,
                     "a project's keys are %s; `reflex secret set` gives it a secret", known.data);
}

static void pack_setting(packer_t *out, const field_t *field, bytes_t value)
{
    if (field->type != FIELD_LIST) {
        pack_text(out, field->name, value);
        return;
    }
    pack_array(out, field->name);
    for (bytes_t item; bytes_split(&value, ',', &item);)
        if (text_trim(item).size > 0)
            pack_text(out, NULL, text_trim(item));
    pack_end(out);
}

static int command_project_set(invocation_t *invocation)
{
    fault_t *fault = &invocation->fault;
    CLEANUP(packer_free) packer_t arguments = {0};
    CLEANUP(buffer_free) buffer_t given = {0};
    pack_map(&arguments, NULL);
    for (char **word = invocation->arguments + 1; *word; word++) {
        const char *equals = strchr(*word, '=');
        const field_t *field;
        if (!equals)
            return fault_set(fault, -EINVAL,
                             "write each setting as KEY=VALUE, as in hosts=api.example.com");
        if (find_key((bytes_t){*word, equals - *word}, &field, fault) < 0)
            return fault_code(fault);
        if (bytes_has_word(buffer_bytes(&given), bytes_of(field->name)))
            return fault_set(fault, -EINVAL,
                             "%s is given twice; give it once, with commas between a list's items",
                             field->name);
        buffer_join(&given, " ", bytes_of(field->name));
        pack_setting(&arguments, field, bytes_of(equals + 1));
    }
    return ask(invocation, OP_project_set, &arguments);
}

COMMAND(project_set) = {
    .name = "project set",
    .arguments = "NAME KEY=VALUE...",
    .options = OPTIONS(&option_reason),
    .summary = "Set a project's hosts, tokens, bots, url or branch",
    .help =
        "`hosts` are what its tests may reach, and `tokens` are the names of the bots that may\n"
        "use its hosts and secrets. `bots` may send it patches, and get neither. Each replaces\n"
        "the whole list, and KEY= clears a key.\n\n"
        "  reflex project set shop hosts=sandbox.payments.example tokens=nightly,runner\n"
        "  reflex project set shop bots=tuner,fixer\n",
    .position = 402,
    .run = command_project_set,
};

static int command_project_show(invocation_t *invocation)
{
    CLEANUP(packer_free) packer_t arguments = {0};
    return ask(invocation, OP_project_show, &arguments);
}

COMMAND(project_show) = {
    .name = "project show",
    .arguments = "NAME",
    .summary = "Show what a project has been granted",
    .help = "  reflex project show shop\n",
    .position = 403,
    .run = command_project_show,
};

static int command_project_list(invocation_t *invocation)
{
    const bytes_t columns[] = {bytes_of("name"),   bytes_of("secrets"), bytes_of("hosts"),
                               bytes_of("tokens"), bytes_of("bots"),    bytes_of("url")};
    CLEANUP(listing_free) listing_t projects = {0};
    if (listing_fetch(&projects, &invocation->session, OP_project_list, BYTES_NONE, SIZE_MAX,
                      &invocation->fault) < 0)
        return fault_code(&invocation->fault);
    for (size_t i = 0; invocation->json && i < projects.count; i++)
        json_print_wire(projects.items[i]);
    if (!invocation->json && projects.count == 0)
        terminal_note("there is no project; `reflex project add NAME` makes one");
    else if (!invocation->json)
        table_print((rows_t){columns, ARRAY_LEN(columns), projects.items, projects.count});
    return STATUS_OK;
}

COMMAND(project_list) = {
    .name = "project list",
    .summary = "List the projects",
    .help = "  reflex project list\n",
    .position = 404,
    .run = command_project_list,
};

static int command_project_remove(invocation_t *invocation)
{
    CLEANUP(packer_free) packer_t arguments = {0};
    return ask(invocation, OP_project_remove, &arguments);
}

COMMAND(project_remove) = {
    .name = "project remove",
    .arguments = "NAME",
    .options = OPTIONS(&option_reason),
    .summary = "Remove a project and its secrets; its CI runs stay",
    .help = "  reflex project remove shop\n",
    .position = 405,
    .run = command_project_remove,
};
