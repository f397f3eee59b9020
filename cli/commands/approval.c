/* `approvals`, `approve` and `deny`: the commands by which a person sees and decides what waits. An
 * id may be a promotion's, a patch's, or that of a restricted reflex's run. */
#include "cli/command.h"
#include "cli/listing.h"
#include "cli/view/diff.h"
#include "cli/view/json.h"
#include "cli/view/patch.h"
#include "cli/view/promotion.h"
#include "cli/view/run.h"
#include "cli/workspace/derived.h"

static const option_t option_force = {
    "force", NULL, "overrule a rejection or a failure; for an admin, with a --reason"};

static int show_promotion(invocation_t *invocation, int64_t id)
{
    session_t *session = &invocation->session;
    CLEANUP(message_destroy) message_t *reply = NULL;
    if (promotion_fetch(invocation, id, false, &reply) < 0)
        return fault_code(&invocation->fault);
    wire_t *promotion = message_body(reply);
    CLEANUP(buffer_free) buffer_t diff = {0};
    if (wire_get(promotion, "version") &&
        diff_versions(session, wire_bytes(promotion, "reflex"), wire_bytes(promotion, "serving"),
                      wire_bytes(promotion, "version"), &diff, &invocation->fault) < 0)
        return fault_code(&invocation->fault);

    if (invocation->json) {
        CLEANUP(buffer_free) buffer_t line = {0};
        if (reply_add_json(operations[OP_promotion_get].reply, promotion, session->client, &line,
                           &invocation->fault) < 0)
            return fault_code(&invocation->fault);
        json_add_text(&line, "kind", bytes_of("promotion"));
        json_add_text(&line, "diff", buffer_bytes(&diff));
        buffer_format(&line, "}");
        json_print(&line);
    } else {
        promotion_print(promotion, diff.data ? buffer_bytes(&diff) : bytes_of(""));
    }
    return STATUS_OK;
}

/* The inputs are shown whole, since they are what is being approved. */
static int show_run(invocation_t *invocation, wire_t *run)
{
    CLEANUP(buffer_free) buffer_t inputs = {0};
    if (payload_read(client_chunks(invocation->session.client), wire_bytes(run, "inputs"), &inputs,
                     &invocation->fault) < 0)
        return fault_code(&invocation->fault);
    if (invocation->json) {
        CLEANUP(buffer_free) buffer_t line = {0};
        buffer_format(&line, "{\"state\":\"awaiting_approval\",\"stages\":[]");
        json_add_members(
            &line, run,
            (const char *[]){"id", "kind", "reflex", "version", "requested_by", "digest", NULL});
        json_add_value(&line, "inputs", buffer_bytes(&inputs));
        buffer_format(&line, "}");
        json_print(&line);
        return STATUS_OK;
    }
    int64_t id = wire_int(run, "id");
    terminal_print(YELLOW, "%s ", outcome_mark(OUTCOME_NONE));
    terminal_write(stdout, BOLD, wire_bytes(run, "reflex"));
    terminal_print(PLAIN, " %.*s", WIRE_FORMAT(run, "version"));
    terminal_print(YELLOW, "  awaiting_approval");
    terminal_print(FAINT, "  run %" PRId64 "\n  asked by %.*s; digest %.*s\n", id,
                   WIRE_FORMAT(run, "requested_by"), WIRE_FORMAT(run, "digest"));
    terminal_indented("  inputs  ", PLAIN, inputs.data ? buffer_bytes(&inputs) : bytes_of("none"));
    terminal_print(
        FAINT, "  A person decides: `reflex approve %" PRId64 "` or `reflex deny %" PRId64 "`\n",
        id, id);
    return STATUS_OK;
}

/* Showing a patch succeeds whatever the patch's verdict is. */
static int show_patch(invocation_t *invocation, int64_t id)
{
    int r = patch_show(invocation, id, PATCH_AS_IT_IS, true);
    return MIN(r, STATUS_OK);
}

static int command_approvals(invocation_t *invocation)
{
    int64_t wanted = 0;
    CLEANUP(listing_free) listing_t requests = {0};
    if (invocation->argument_count > 0 && invocation_id(invocation, &wanted) < 0)
        return -EINVAL;
    int r = wanted ? show_patch(invocation, wanted) : -ENOENT;
    if (wanted && r == -ENOENT)
        r = show_promotion(invocation, wanted);
    if (r != -ENOENT)
        return r;
    if (listing_fetch(&requests, &invocation->session, OP_approval_list, BYTES_NONE, SIZE_MAX,
                      &invocation->fault) < 0)
        return fault_code(&invocation->fault);

    size_t shown = 0;
    for (size_t i = 0; i < requests.count; i++) {
        wire_t *request = requests.items[i];
        if (wanted && wire_int(request, "id") != wanted)
            continue;
        if (shown++ > 0 && !invocation->json)
            putchar('\n');
        bytes_t kind = wire_bytes(request, "kind");
        r = bytes_is(kind, "run")     ? show_run(invocation, request)
            : bytes_is(kind, "patch") ? show_patch(invocation, wire_int(request, "id"))
                                      : show_promotion(invocation, wire_int(request, "id"));
        if (r < 0)
            return r;
    }
    if (shown == 0 && wanted)
        return fault_set(&invocation->fault, -ENOENT,
                         "there is no promotion, patch or waiting run %" PRId64, wanted);
    if (shown == 0 && !invocation->json)
        puts("Nothing waits for a person.");
    return STATUS_OK;
}

COMMAND(approvals) = {
    .name = "approvals",
    .arguments = "[ID]",
    .summary = "Show what waits for a person, with its evidence",
    .help = "With an ID, shows that promotion or patch, whatever its state.\n\n"
            "  reflex approvals\n",
    .position = 90,
    .run = command_approvals,
};

static void print_decided_run(const invocation_t *invocation, wire_t *run)
{
    if (invocation->json) {
        CLEANUP(buffer_free) buffer_t line = {0};
        buffer_format(&line, "{\"stages\":[]");
        json_add_members(
            &line, run,
            (const char *[]){"id", "kind", "reflex", "version", "state", "digest", NULL});
        buffer_format(&line, "}");
        json_print(&line);
        return;
    }
    terminal_print(PLAIN, "Run %" PRId64 " of %.*s %.*s is %.*s.", wire_int(run, "id"),
                   WIRE_FORMAT(run, "reflex"), WIRE_FORMAT(run, "version"),
                   WIRE_FORMAT(run, "state"));
    if (bytes_is(wire_bytes(run, "state"), "approved"))
        printf(" `reflex result %" PRId64 " --wait` shows it.", wire_int(run, "id"));
    putchar('\n');
}

static int decide(invocation_t *invocation, op_t op)
{
    int64_t id;
    if (invocation_id(invocation, &id) < 0)
        return -EINVAL;
    CLEANUP(packer_free) packer_t arguments = {0};
    CLEANUP(message_destroy) message_t *reply = NULL;
    pack_map(&arguments, NULL);
    pack_int(&arguments, "id", id);
    pack_bool(&arguments, "force", invocation_option(invocation, &option_force));
    pack_string(&arguments, "class", invocation_option(invocation, &option_class));
    if (invocation_call(invocation, op, &arguments, &reply) < 0)
        return fault_code(&invocation->fault);
    if (bytes_is(wire_bytes(message_body(reply), "kind"), "run")) {
        print_decided_run(invocation, message_body(reply));
        return STATUS_OK;
    }
    if (bytes_is(wire_bytes(message_body(reply), "kind"), "patch")) {
        /* After an overruling, the checks that had not been reached may still have jobs to run. */
        int status = patch_show(invocation, id, PATCH_ONCE_JUDGED, false);
        return op == OP_approval_deny ? MIN(status, STATUS_OK) : status;
    }

    CLEANUP(message_destroy) message_t *settled = NULL;
    if (promotion_fetch(invocation, id, true, &settled) < 0)
        return fault_code(&invocation->fault);
    int status = promotion_show(invocation, message_body(settled));
    if (!wire_get(message_body(settled), "decision"))
        terminal_note("nothing was decided: promotion %" PRId64 " had failed", id);
    if (status == STATUS_OK)
        derived_follow(&invocation->session, wire_bytes(message_body(settled), "reflex"),
                       DERIVED_TRUST | DERIVED_CHANGELOG);
    return op == OP_approval_deny ? STATUS_OK : status;
}

static int command_approve(invocation_t *invocation)
{
    return decide(invocation, OP_approval_approve);
}

COMMAND(approve) = {
    .name = "approve",
    .arguments = "ID",
    .options = OPTIONS(&option_force, &option_class, &option_reason),
    .summary = "Approve a promotion, a patch, or one run of a restricted reflex",
    .help = "After --force, the checks that had not been reached still run, and may fail in their "
            "turn.\n\n"
            "  reflex approve 12 --class trusted --reason 'read it all'\n"
            "  reflex approve 13 --force --reason 'that test was wrong'\n",
    .position = 100,
    .run = command_approve,
};

static int command_deny(invocation_t *invocation)
{
    return decide(invocation, OP_approval_deny);
}

COMMAND(deny) = {
    .name = "deny",
    .arguments = "ID",
    .options = OPTIONS(&option_reason),
    .summary = "Turn a promotion, a patch or a run down",
    .help = "  reflex deny 12 --reason 'needs no eval'\n",
    .position = 110,
    .run = command_deny,
};
