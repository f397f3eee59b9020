/* `replay`: runs the witnesses of a patch's or a promotion's findings again, and prints what each
 * did on both versions. */
#include "cli/command.h"
#include "cli/view/findings.h"
#include "cli/view/json.h"
#include "cli/view/run.h"

#define VALUE_INDENT "          "

static int request(invocation_t *invocation, message_t **ret_reply)
{
    int64_t id, number;
    if (invocation_id(invocation, &id) < 0)
        return -EINVAL;
    CLEANUP(packer_free) packer_t arguments = {0};
    pack_map(&arguments, NULL);
    pack_int(&arguments, "subject_id", id);
    if (invocation->argument_count > 1) {
        if (settings_parse_number("a finding's number", invocation->arguments[1], 1, INT32_MAX,
                                  &number, &invocation->fault) < 0)
            return -EINVAL;
        pack_int(&arguments, "finding", number);
    }
    return invocation_call(invocation, OP_replay_request, &arguments, ret_reply);
}

static void print_value(const char *label, bytes_t text)
{
    bytes_t first;
    if (!bytes_split(&text, '\n', &first))
        return;
    terminal_print(FAINT, "  %-8s", label);
    terminal_indented("", PLAIN, first.size > 0 ? first : bytes_of(" "));
    terminal_indented(VALUE_INDENT, PLAIN, text);
}

static int status_of(wire_t *replay)
{
    if (wire_get(replay, "error"))
        return STATUS_REFUSED;
    return wire_bool(replay, "reproduces") ? STATUS_OK : STATUS_FAILED;
}

static void print_replay(wire_t *replay)
{
    int status = status_of(replay);
    outcome_t like = status == STATUS_OK ? OUTCOME_OK : OUTCOME_ERROR;
    json_auto_t *finding = json_of(wire_bytes(replay, "finding"));
    terminal_print(outcome_style(like), "%s ", outcome_mark(like));
    terminal_print(BOLD, "finding %lld", findings_number(finding, "number"));
    terminal_print(outcome_style(like), "  %s",
                   status == STATUS_OK       ? "reproduces"
                   : status == STATUS_FAILED ? "does not reproduce"
                                             : "could not be replayed");
    terminal_print(FAINT, "  %s, job %" PRId64 "\n", json_text_of(finding, "check"),
                   wire_int(replay, "id"));
    findings_print_message("  ", finding);
    print_value("call", bytes_of(json_text_of(finding, "call")));
    print_value("before", wire_bytes(replay, "before"));
    print_value("after", wire_bytes(replay, "after"));
    print_value("error", wire_bytes(replay, "error"));
}

static int await(invocation_t *invocation, int64_t id)
{
    CLEANUP(packer_free) packer_t arguments = {0};
    CLEANUP(message_destroy) message_t *reply = NULL;
    pack_map(&arguments, NULL);
    pack_int(&arguments, "id", id);
    if (invocation_await(invocation, OP_replay_get, &arguments, &reply) < 0)
        return fault_code(&invocation->fault);
    if (!invocation->json)
        print_replay(message_body(reply));
    else if (invocation_print(invocation, OP_replay_get, message_body(reply)) < 0)
        return fault_code(&invocation->fault);
    fflush(stdout);
    return status_of(message_body(reply));
}

static int command_replay(invocation_t *invocation)
{
    CLEANUP(message_destroy) message_t *reply = NULL;
    if (request(invocation, &reply) < 0)
        return fault_code(&invocation->fault);
    int status = STATUS_OK;
    WIRE_EACH (id, message_body(reply), "ids") {
        int r = await(invocation, wire_as_int(id));
        if (r < 0)
            return r;
        status = MAX(status, r);
    }
    return status;
}

COMMAND(replay) = {
    .name = "replay",
    .arguments = "ID [N]",
    .summary = "Run a finding's witness again, on both versions",
    .help =
        "ID is a patch or a promotion, and N is the number of one of its findings. Without N, "
        "all are\n"
        "replayed. Exit status: 0 all reproduce, 1 one does not, 2 one could not be replayed.\n\n"
        "  reflex replay 12\n"
        "  reflex replay 12 2 --json\n",
    .position = 196,
    .run = command_replay,
};
