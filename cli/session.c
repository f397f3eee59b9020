#include "cli/session.h"

#include <unistd.h>

#include "cli/local/fleet.h"
#include "cli/view/terminal.h"
#include "cli/workspace/workspace.h"

/* The first contact has a short limit, so that a wrong address is reported soon. */
#define FIRST_CONTACT_MS 3000
#define EMPTY_WAITS_PER_STATUS 3

int session_open(session_t *self, fault_t *fault)
{
    const char *root = self->settings.repo_path ? self->settings.repo_path : ".";
    self->root = realpath(root, NULL);
    if (!self->root)
        return fault_errno(fault, "cannot use %s as the workspace (SANDBOX_REPO_PATH)", root);
    workspace_climb(self->root);
    return layout_init(&self->layout, self->root, self->settings.data_dir, fault);
}

void session_close(session_t *self)
{
    client_destroy(&self->client);
    layout_free(&self->layout);
    memory_free(&self->root);
}

/* The client calls this each second while it has no connection. The supervisor restarts the fleet's
 * other processes, but only a command can restart the supervisor. A supervisor that was stopped on
 * purpose has removed its state file, and is not restarted. */
static void look_after_local_fleet(void *context)
{
    session_t *self = context;
    fault_t fault;
    if (layout_supervisor(&self->layout) || self->knows_it_is_down)
        return;
    if (access(self->layout.state, F_OK) < 0) {
        terminal_note("the fleet has been stopped; waiting for `reflex up`");
        self->knows_it_is_down = true;
        return;
    }
    terminal_note("the fleet's supervisor has died; starting the fleet again");
    if (fleet_start(&self->layout, &self->settings, NULL, &fault) < 0) {
        terminal_note("%s", fault.message);
        self->knows_it_is_down = true;
    }
}

route_t session_route(const session_t *self)
{
    const settings_t *settings = &self->settings;
    return (route_t){"REFLEX_BROKER",
                     settings->broker ? settings->broker : self->layout.client_endpoint,
                     CREDENTIAL_TOKEN, settings->token};
}

/* A new fleet would know no token, so a caller who has one means a fleet that is elsewhere. */
static int check_token_has_fleet(const session_t *self, fault_t *fault)
{
    if (!self->settings.token || !self->settings.token[0] || self->settings.database_url ||
        access(self->layout.cluster, F_OK) == 0 || access(self->layout.moved, F_OK) == 0)
        return 0;
    return fault_set(fault, -EINVAL,
                     "REFLEX_TOKEN is set, but %s has no fleet; run this in the workspace of the "
                     "token's fleet, or set REFLEX_BROKER to its address. To start a new fleet "
                     "here, unset REFLEX_TOKEN",
                     self->root);
}

int session_start_fleet(session_t *self, fault_t *fault)
{
    if (self->settings.broker || layout_supervisor(&self->layout))
        return 0;
    if (check_token_has_fleet(self, fault) < 0)
        return fault_code(fault);
    terminal_note("starting the local fleet in %s (`reflex down` stops it)", self->layout.data);
    return fleet_start(&self->layout, &self->settings, NULL, fault);
}

int session_connect(session_t *self, fault_t *fault)
{
    if (self->client)
        return 0;
    const settings_t *settings = &self->settings;
    int r = session_start_fleet(self, fault);
    if (r < 0)
        return r;
    int64_t patience_ms = settings->patience_s * 1000;
    client_options_t options = {
        .route = session_route(self),
        .first_patience_ms = settings->broker ? MIN(FIRST_CONTACT_MS, patience_ms) : patience_ms,
        .patience_ms = patience_ms,
        .interrupt_fd = -1,
        .while_disconnected = settings->broker ? NULL : look_after_local_fleet,
        .context = self,
    };
    return client_new(&options, &self->client, fault);
}

int session_call(session_t *self, op_t op, const packer_t *arguments, message_t **ret_reply,
                 fault_t *fault)
{
    int r = session_connect(self, fault);
    return r < 0 ? r : client_call(self->client, op, arguments, ret_reply, fault);
}

void session_note_hold(session_t *self, bytes_t why)
{
    if (!why.data || self->knows_of_hold)
        return;
    /* The remote chose some of these words, so they must not start a line of their own. */
    CLEANUP(buffer_free) buffer_t joined = {0};
    for (bytes_t line; bytes_split(&why, '\n', &line);)
        buffer_join(&joined, " ", line);
    terminal_note("held up, and still waiting: %.*s", BYTES_FORMAT(buffer_bytes(&joined)));
    self->knows_of_hold = true;
}

void session_count_empty_wait(session_t *self)
{
    fault_t unused;
    CLEANUP(message_destroy) message_t *reply = NULL;
    if (self->knows_of_trouble || ++self->empty_waits % EMPTY_WAITS_PER_STATUS != 0 ||
        session_call(self, OP_fleet_status, NULL, &reply, &unused) < 0)
        return;
    WIRE_EACH (trouble, message_body(reply), "troubles")
        terminal_note("%.*s", BYTES_FORMAT(wire_as_bytes(trouble)));
    self->knows_of_trouble = wire_count(message_body(reply), "troubles") > 0;
}
