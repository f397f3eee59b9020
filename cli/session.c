#include "cli/session.h"

#include <sys/stat.h>

#include "cli/local/fleet.h"
#include "cli/view/terminal.h"

/* A wrong address should not take all our patience. */
#define FIRST_CONTACT_MS 3000

int session_open(session_t *self, fault_t *fault)
{
    const char *root = self->settings.repo_path ? self->settings.repo_path : ".";
    self->root = realpath(root, NULL);
    if (!self->root)
        return fault_errno(fault, "cannot use %s as the workspace (SANDBOX_REPO_PATH)", root);
    return layout_init(&self->layout, self->root, self->settings.data_dir, fault);
}

void session_close(session_t *self)
{
    client_destroy(&self->client);
    layout_free(&self->layout);
    memory_free(&self->root);
}

int session_connect(session_t *self, fault_t *fault)
{
    if (self->client)
        return 0;
    const settings_t *settings = &self->settings;
    if (!settings->broker && !layout_supervisor(&self->layout)) {
        terminal_note("starting the local fleet in %s (`reflex down` stops it)", self->layout.data);
        int r = fleet_start(&self->layout, settings, 0, fault);
        if (r < 0)
            return r;
    }
    int64_t patience_ms = settings->patience_s * 1000;
    client_options_t options = {
        .endpoint = settings->broker ? settings->broker : self->layout.client_endpoint,
        .token = settings->token,
        .first_patience_ms = settings->broker ? MIN(FIRST_CONTACT_MS, patience_ms) : patience_ms,
        .patience_ms = patience_ms,
        .interrupt_fd = -1,
    };
    return client_new(&options, &self->client, fault) < 0 ? fault_wrap(fault, "REFLEX_BROKER") : 0;
}

int session_call(session_t *self, op_t op, const packer_t *arguments, message_t **ret_reply,
                 fault_t *fault)
{
    int r = session_connect(self, fault);
    return r < 0 ? r : client_call(self->client, op, arguments, ret_reply, fault);
}
