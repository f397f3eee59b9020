/* `backup`: finds the database and the main memory of the fleet, and has local/backup.c save them.
 * It reads them directly, and not through a broker. */
#include "cli/local/backup.h"

#include <unistd.h>

#include "cli/command.h"
#include "cli/local/postgres.h"
#include "cli/local/secrets_key.h"
#include "cli/view/json.h"
#include "cli/view/terminal.h"

/* Gives the state of the local fleet, which it starts if need be. The state stays NULL if the
 * settings name the database server of a fleet that does not run in this folder. */
static int find_fleet(session_t *session, json_t **ret_state, fault_t *fault)
{
    const settings_t *settings = &session->settings;
    const layout_t *layout = &session->layout;
    bool is_local = string_is(session_route(session).addresses, layout->client_endpoint);
    if (settings->database_url && (!is_local || !layout_supervisor(layout)))
        return 0;
    if (!is_local)
        return fault_set(fault, -EINVAL,
                         "a backup is read from the database, not through REFLEX_BROKER; run this "
                         "in the fleet's own folder, or set REFLEX_DATABASE_URL");
    /* A backup of a new, empty fleet could take the place of a good one. */
    if (access(layout->cluster, F_OK) < 0 && access(layout->moved, F_OK) < 0)
        return fault_set(fault, -ENOENT,
                         "there is no fleet in %s; run this in its workspace, or set "
                         "REFLEX_DATABASE_URL",
                         layout->data);
    if (session_connect(session, fault) < 0)
        return fault_code(fault);
    *ret_state = layout_read_state(layout);
    return *ret_state ? 0 : fault_set(fault, -ENOTCONN, "the fleet is not ready; try again");
}

static void print_summary(const invocation_t *invocation, backup_summary_t summary)
{
    const char *path = invocation->arguments[0];
    if (!invocation->json) {
        terminal_print(PLAIN, "%s (%s) has the database%s.\n", path,
                       figure_of_bytes((double)summary.bytes).text,
                       summary.has_main_memory ? " and the main memory" : ", and no main memory");
        return;
    }
    CLEANUP(buffer_free) buffer_t line = {0};
    buffer_format(&line, "{");
    json_add_text(&line, "path", bytes_of(path));
    buffer_format(&line, ",\"bytes\":%" PRId64 ",\"main_memory\":%s}", summary.bytes,
                  summary.has_main_memory ? "true" : "false");
    json_print(&line);
}

static int command_backup(invocation_t *invocation)
{
    session_t *session = &invocation->session;
    const settings_t *settings = &session->settings;
    fault_t *fault = &invocation->fault;
    json_auto_t *state = NULL;
    if (find_fleet(session, &state, fault) < 0)
        return fault_code(fault);

    /* A fleet that is up has the settings that it was started with. */
    backup_source_t source = {
        .database_url = state ? json_text_of(state, "database_url") : settings->database_url,
        .production_dir = json_string_value(json_object_get(state, "production_dir")),
    };
    bool is_private = string_is(source.database_url, session->layout.database_url);
    if (!source.production_dir)
        source.production_dir = settings->production_dir;
    if (!source.production_dir && is_private)
        source.production_dir = session->layout.production;
    CLEANUP(memory_free) char *pg_dump = NULL;
    if (postgres_find_dump(&session->layout, settings, is_private, &pg_dump, fault) < 0)
        return fault_code(fault);
    source.pg_dump = pg_dump;
    CLEANUP(buffer_free) buffer_t secrets_key = {0};
    if (state && secrets_key_read(session->layout.data, &secrets_key, fault) < 0)
        return fault_code(fault);
    source.secrets_key = buffer_bytes(&secrets_key);

    backup_summary_t summary;
    if (backup_write(&source, invocation->arguments[0], &summary, fault) < 0)
        return fault_code(fault);
    if (!source.production_dir)
        terminal_note("if this fleet has a main memory, make the backup on that worker's host, "
                      "with REFLEX_PRODUCTION_DIR set");
    print_summary(invocation, summary);
    return STATUS_OK;
}

COMMAND(backup) = {
    .name = "backup",
    .arguments = "FILE",
    .summary = "Save the database and the main memory in one file",
    .help = "The fleet goes on meanwhile. Only its owner can read the file, which has the fleet's "
            "keys.\n\n"
            "  reflex backup fleet.tar\n"
            "  reflex up --restore fleet.tar   # in a folder that has no fleet\n",
    .position = 830,
    .run = command_backup,
};
