/* `land`, `land cancel`, `land list`, `revert` and `queue`: the commands for the queue that puts
 * accepted patches on a project's branch. The fleet drives a landing, so it goes on if the command
 * dies. view/landing.c prints them. */
#include "cli/view/landing.h"
#include "cli/command.h"
#include "cli/listing.h"
#include "cli/view/display.h"
#include "cli/view/json.h"

static const option_t option_land_no_wait = {"no-wait", NULL,
                                             "return once it is queued; the landing goes on"};
static const option_t option_land_project = {"project", "NAME",
                                             "where to land a patch that was sent to no project"};
static const option_t option_revert = {"revert", NULL, "cancel the patch's revert instead"};
static const option_t option_project = {"project", "NAME", "only the landings of this project"};
static const option_t option_state = {"state", "STATE",
                                      "queued, testing, landed, failed or cancelled"};
static const option_t option_limit = {"limit", "N", "only the newest N"};

static int print(invocation_t *invocation, wire_t *landing)
{
    if (!invocation->json)
        landing_print(landing);
    else if (invocation_print(invocation, OP_landing_get, landing) < 0)
        return fault_code(&invocation->fault);
    fflush(stdout);
    return landing_status(landing);
}

/* Prints a landing that has just been requested: at once with --no-wait, and otherwise when it has
 * ended or needs a person. Returns the exit status for it. */
static int conclude(invocation_t *invocation, wire_t *requested)
{
    if (invocation_option(invocation, &option_land_no_wait)) {
        int status = print(invocation, requested);
        return status == STATUS_WAITING ? STATUS_OK : status;
    }
    CLEANUP(message_destroy) message_t *reply = NULL;
    int64_t id = wire_int(requested, "id");
    if (landing_await(invocation, id, wire_bool(requested, "is_revert"), false, &reply) < 0)
        return fault_wrap(&invocation->fault,
                          "the landing of patch %" PRId64 " goes on without this command", id);
    return print(invocation, message_body(reply));
}

static int pack_ids(invocation_t *invocation, packer_t *out)
{
    pack_array(out, "ids");
    for (char **word = invocation->arguments; *word; word++) {
        int64_t id;
        if (settings_parse_number("a patch's id", *word, 1, INT64_MAX, &id, &invocation->fault) < 0)
            return -EINVAL;
        pack_int(out, NULL, id);
    }
    pack_end(out);
    return 0;
}

static int command_land(invocation_t *invocation)
{
    CLEANUP(packer_free) packer_t arguments = {0};
    CLEANUP(message_destroy) message_t *reply = NULL;
    pack_map(&arguments, NULL);
    pack_string(&arguments, "project", invocation_option(invocation, &option_land_project));
    if (pack_ids(invocation, &arguments) < 0 ||
        invocation_call(invocation, OP_landing_request, &arguments, &reply) < 0)
        return fault_code(&invocation->fault);
    int highest = STATUS_OK;
    WIRE_EACH (landing, message_body(reply), "landings") {
        int status = conclude(invocation, landing);
        if (status < 0)
            return status;
        highest = MAX(highest, status);
    }
    return highest;
}

COMMAND(land) = {
    .name = "land",
    .arguments = "ID...",
    .options = OPTIONS(&option_land_no_wait, &option_land_project),
    .summary = "Put accepted patches on their project's branch, in this order",
    .help =
        "Each patch is tested on the branch with those ahead of it, and becomes one commit. If\n"
        "one of them is refused, none is queued. After Ctrl-C the landings go on. Exit status:\n"
        "0 all have landed, 1 one failed or was cancelled, 2 refused, 3 a person decides.\n\n"
        "  reflex land 12 15\n"
        "  reflex land 12 --no-wait --json\n",
    .position = 197,
    .run = command_land,
};

static int command_land_cancel(invocation_t *invocation)
{
    CLEANUP(packer_free) packer_t arguments = {0};
    CLEANUP(message_destroy) message_t *reply = NULL;
    int64_t id;
    bool is_revert = invocation_option(invocation, &option_revert);
    if (invocation_id(invocation, &id) < 0)
        return -EINVAL;
    pack_map(&arguments, NULL);
    pack_int(&arguments, "id", id);
    pack_bool(&arguments, "revert", is_revert);
    if (invocation_call(invocation, OP_landing_cancel, &arguments, &reply) < 0)
        return fault_code(&invocation->fault);
    wire_t *landing = message_body(reply);
    bool changed = wire_bool(landing, "changed");
    display_cancelled(invocation, is_revert ? "The revert of patch" : "The landing of patch", id,
                      changed);
    if (!changed && !invocation->json)
        landing_print(landing);
    return bytes_is(wire_bytes(landing, "state"), "landed") ? STATUS_FAILED : STATUS_OK;
}

COMMAND(land_cancel) = {
    .name = "land cancel",
    .arguments = "ID",
    .options = OPTIONS(&option_revert, &option_reason),
    .summary = "Take a patch out of the queue",
    .help = "The patch stays accepted, and `reflex land` can queue it again. If the landing has\n"
            "ended, this says how, and exits with 1 if it has landed.\n\n"
            "  reflex land cancel 12\n",
    .position = 197,
    .run = command_land_cancel,
};

static void pack_filters(const void *context, packer_t *arguments)
{
    const invocation_t *invocation = context;
    pack_string(arguments, "project", invocation_option(invocation, &option_project));
    pack_string(arguments, "state", invocation_option(invocation, &option_state));
}

static int command_land_list(invocation_t *invocation)
{
    fault_t *fault = &invocation->fault;
    const char *given = invocation_option(invocation, &option_limit);
    int64_t limit = INT32_MAX;
    CLEANUP(listing_free) listing_t landings = {0};
    if ((given && settings_parse_number("--limit", given, 1, INT32_MAX, &limit, fault) < 0) ||
        listing_fetch_some(&landings, &invocation->session, OP_landing_list, pack_filters,
                           invocation, limit, fault) < 0)
        return fault_code(fault);
    if (invocation->json)
        for (size_t i = 0; i < landings.count; i++)
            json_print_wire(landings.items[i]);
    else if (landings.count > 0)
        landing_print_list(landings.items, landings.count);
    else if (invocation_option(invocation, &option_project) ||
             invocation_option(invocation, &option_state))
        puts("No landing matches. `reflex land list` with no options lists them all.");
    else
        puts("There is no landing yet. `reflex land ID` queues an accepted patch.");
    return STATUS_OK;
}

COMMAND(land_list) = {
    .name = "land list",
    .options = OPTIONS(&option_project, &option_state, &option_limit),
    .summary = "List the landings and reverts, the newest first",
    .help = "  reflex land list --project shop --state failed --limit 10\n",
    .position = 197,
    .run = command_land_list,
};

static int command_queue(invocation_t *invocation)
{
    CLEANUP(packer_free) packer_t arguments = {0};
    CLEANUP(message_destroy) message_t *reply = NULL;
    pack_map(&arguments, NULL);
    pack_string(&arguments, "project", invocation->arguments[0]);
    if (invocation_call(invocation, OP_landing_queue, &arguments, &reply) < 0)
        return fault_code(&invocation->fault);
    WIRE_EACH (queue, message_body(reply), "queues")
        (invocation->json ? json_print_wire : landing_print_queue)(queue);
    if (!invocation->json && wire_count(message_body(reply), "queues") == 0)
        puts("No project has a queue. `reflex project add NAME --url GIT_URL` makes one.");
    return STATUS_OK;
}

COMMAND(queue) = {
    .name = "queue",
    .arguments = "[PROJECT]",
    .summary = "Show what waits to land, and what holds it up",
    .help = "Without PROJECT, it shows each project that has a URL and that you may send to.\n\n"
            "  reflex queue shop\n",
    .position = 198,
    .run = command_queue,
};

static int command_revert(invocation_t *invocation)
{
    CLEANUP(packer_free) packer_t arguments = {0};
    CLEANUP(message_destroy) message_t *reply = NULL;
    int64_t id;
    if (invocation_id(invocation, &id) < 0)
        return -EINVAL;
    if (!invocation_option(invocation, &option_reason))
        return fault_set(&invocation->fault, -EINVAL,
                         "give --reason, which goes into the revert's commit");
    pack_map(&arguments, NULL);
    pack_int(&arguments, "id", id);
    if (invocation_call(invocation, OP_landing_revert, &arguments, &reply) < 0)
        return fault_code(&invocation->fault);
    return conclude(invocation, message_body(reply));
}

COMMAND(revert) = {
    .name = "revert",
    .arguments = "ID",
    .options = OPTIONS(&option_reason, &option_land_no_wait),
    .summary = "Undo a patch that has landed, with a new commit",
    .help = "The revert goes to the front of the queue, and is tested like any landing. It counts\n"
            "against the patch's bot as a rejection. The exit status is that of `reflex land`.\n\n"
            "  reflex revert 12 --reason 'It doubles the memory in production'\n",
    .position = 199,
    .run = command_revert,
};
