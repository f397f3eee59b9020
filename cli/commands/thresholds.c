/* `thresholds load`, `show` and `set`, which manage the limits that a bot's patches are judged by.
 * `bot pin` is here too, because it sets the threshold `base`. */
#include "cli/view/thresholds.h"
#include "base/file.h"
#include "cli/command.h"
#include "cli/repository.h"
#include "cli/view/json.h"

static int command_thresholds_load(invocation_t *invocation)
{
    fault_t *fault = &invocation->fault;
    CLEANUP(memory_free)
    char *usual = string_format("%s/" THRESHOLDS_FILE, invocation->session.root);
    const char *path = invocation->argument_count > 0 ? invocation->arguments[0] : usual;
    CLEANUP(buffer_free) buffer_t text = {0};
    int r = inputs_read_file(path, THRESHOLDS_FILE_BYTES_MAX, &text, fault);
    if (r == -EFBIG)
        return fault_set(fault, r,
                         "%s is larger than the %" PRId64 " KiB that a thresholds file may have",
                         path, THRESHOLDS_FILE_BYTES_MAX / KIB);
    if (r < 0 || session_connect(&invocation->session, fault) < 0)
        return fault_code(fault);

    CLEANUP(packer_free) packer_t arguments = {0};
    CLEANUP(message_destroy) message_t *reply = NULL;
    pack_map(&arguments, NULL);
    pack_binary(&arguments, "text", buffer_bytes(&text));
    r = invocation_call(invocation, OP_thresholds_load, &arguments, &reply);
    if (r == -EINVAL)
        return fault_set(fault, r, "%s, %s\nThe thresholds are as they were.", path,
                         fault->message);
    if (r < 0)
        return r;
    wire_t *loaded = message_body(reply);
    if (wire_get(loaded, "warning"))
        terminal_note("warning: %s: %.*s", path, WIRE_FORMAT(loaded, "warning"));
    if (invocation->json)
        json_print_wire(loaded);
    else
        printf("Thresholds version %" PRId64 " is in force: %" PRId64 " bot%s, and %s default.\n",
               wire_int(loaded, "version"), wire_int(loaded, "bots"),
               wire_int(loaded, "bots") == 1 ? "" : "s", wire_bool(loaded, "default") ? "a" : "no");
    return STATUS_OK;
}

COMMAND(thresholds_load) = {
    .name = "thresholds load",
    .arguments = "[FILE]",
    .options = OPTIONS(&option_reason),
    .summary = "Put a thresholds file in force, in place of the one before",
    .help = "FILE is config/self_coding_thresholds.yaml unless you name another.\n\n"
            "  reflex thresholds load\n",
    .position = 200,
    .run = command_thresholds_load,
};

static int ask(invocation_t *invocation, op_t op, char *const *assignments, size_t count)
{
    CLEANUP(packer_free) packer_t arguments = {0};
    CLEANUP(message_destroy) message_t *reply = NULL;
    pack_map(&arguments, NULL);
    pack_string(&arguments, "bot", invocation->arguments[0]);
    pack_strings(&arguments, "assignments", assignments, count);
    if (invocation_call(invocation, op, &arguments, &reply) < 0)
        return fault_code(&invocation->fault);
    if (!invocation->json)
        thresholds_print(message_body(reply));
    else if (invocation_print(invocation, op, message_body(reply)) < 0)
        return fault_code(&invocation->fault);
    thresholds_note_surprises(&invocation->session, invocation->arguments[0], message_body(reply));
    return STATUS_OK;
}

static int command_thresholds_show(invocation_t *invocation)
{
    return ask(invocation, OP_thresholds_show, NULL, 0);
}

COMMAND(thresholds_show) = {
    .name = "thresholds show",
    .arguments = "BOT",
    .summary = "Show a bot's thresholds, and where each comes from",
    .help = "  reflex thresholds show tuner\n",
    .position = 210,
    .run = command_thresholds_show,
};

static int command_thresholds_set(invocation_t *invocation)
{
    return ask(invocation, OP_thresholds_set, invocation->arguments + 1,
               invocation->argument_count - 1);
}

COMMAND(thresholds_set) = {
    .name = "thresholds set",
    .arguments = "BOT KEY=VALUE...",
    .options = OPTIONS(&option_reason),
    .summary = "Set a bot's thresholds, over the file's",
    .help = "KEY= takes one back.\n\n"
            "  reflex thresholds set tuner roi_drop=-0.05 test_command='make test'\n",
    .position = 220,
    .run = command_thresholds_set,
};

static int command_bot_pin(invocation_t *invocation)
{
    CLEANUP(buffer_free) buffer_t tarball = {0};
    CLEANUP(memory_free) char *hash = NULL;
    if (repository_send(invocation, false, NULL, &tarball) < 0 ||
        repository_hash(invocation, buffer_bytes(&tarball), &hash) < 0)
        return fault_code(&invocation->fault);
    CLEANUP(memory_free) char *assignment = string_format("base=%s", hash);
    return ask(invocation, OP_thresholds_set, &assignment, 1);
}

COMMAND(bot_pin) = {
    .name = "bot pin",
    .arguments = "BOT",
    .options = OPTIONS(&option_reason, &option_repo, &option_base),
    .summary = "Have a bot patch only this base",
    .help = "It sets the threshold `base`, so `reflex thresholds set BOT base=` ends it.\n\n"
            "  reflex bot pin tuner --repo ../shop --base main\n",
    .position = 230,
    .run = command_bot_pin,
};
