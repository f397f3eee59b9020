/* `cleanup` and `check-resources`, which remove or list what a killed fleet has left behind.
 * local/leftovers.c does the finding, and this file prints what it finds. */
#include "base/file.h"
#include "cli/command.h"
#include "cli/local/leftovers.h"
#include "cli/view/json.h"
#include "cli/view/terminal.h"

typedef struct {
    bool as_json;
    size_t found, left;
} tally_t;

static void report(void *context, const char *kind, const char *name, bool is_gone)
{
    tally_t *tally = context;
    tally->found++;
    tally->left += !is_gone;
    if (tally->as_json) {
        CLEANUP(buffer_free) buffer_t line = {0};
        buffer_format(&line, "{\"kind\":\"%s\"", kind);
        json_add_text(&line, "name", bytes_of(name));
        buffer_format(&line, ",\"removed\":%s}", is_gone ? "true" : "false");
        json_print(&line);
    } else {
        terminal_print(is_gone ? GREEN : RED, "%-9s", is_gone ? "removed" : "left");
        terminal_print(PLAIN, "%-15s%s\n", kind, name);
    }
}

static int find_leftovers(invocation_t *invocation, bool removes)
{
    const layout_t *layout = &invocation->session.layout;
    tally_t tally = {invocation->json};
    sweep_t sweep = {removes, report, &tally};
    CLEANUP(fd_close) int lock_fd = layout_lock_data(layout);
    if (lock_fd < 0 && errno != ENOENT)
        return fault_errno(&invocation->fault, "cannot open %s", layout->data);
    leftovers_of_fleet(layout, &sweep);
    leftovers_of_workers(&sweep);
    if (tally.found == 0 && !invocation->json)
        puts("Nothing is left over.");
    if (tally.left > 0)
        terminal_note(removes ? "some could not be removed; run this as the user who started them"
                              : "`reflex cleanup` removes these");
    return tally.left > 0 ? STATUS_FAILED : STATUS_OK;
}

static int command_cleanup(invocation_t *invocation)
{
    return find_leftovers(invocation, true);
}

COMMAND(cleanup) = {
    .name = "cleanup",
    .summary = "Remove what a killed fleet has left behind",
    .help = "That is this folder's processes, sockets and shared memory, and the cgroups of "
            "workers that\n"
            "are dead. A fleet that is up, and all data, are left alone.\n\n"
            "  reflex cleanup\n",
    .position = 870,
    .run = command_cleanup,
};

static int command_check_resources(invocation_t *invocation)
{
    return find_leftovers(invocation, false);
}

COMMAND(check_resources) = {
    .name = "check-resources",
    .summary = "List what a killed fleet has left behind",
    .help = "It changes nothing. The exit status is 1 if there is anything.\n\n"
            "  reflex check-resources\n",
    .position = 860,
    .run = command_check_resources,
};
