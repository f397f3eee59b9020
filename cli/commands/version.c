/* The commands that work with a reflex's versions: `history`, `sandbox diff`, `edit` and
 * `rollback`. `sync` is here too, and writes every reflex's versions into the workspace. */
#include "base/file.h"
#include "base/name.h"
#include "cli/command.h"
#include "cli/listing.h"
#include "cli/targets.h"
#include "cli/view/diff.h"
#include "cli/view/json.h"
#include "cli/view/terminal.h"
#include "cli/workspace/beside.h"
#include "cli/workspace/derived.h"
#include "cli/workspace/reflex_file.h"
#include "cli/workspace/workspace.h"

#define AUTHOR_WIDTH 10
#define COLUMNS_WIDTH 78 /* of the columns before the summary */
#define SUMMARY_WIDTH 48

static bytes_t name_of(const invocation_t *invocation)
{
    return workspace_stem(invocation->arguments[0]);
}

static void print_version(wire_t *version)
{
    bool serving = wire_bool(version, "serving");
    terminal_print(serving ? BOLD : PLAIN, "%s %-10.*s", serving ? "*" : " ",
                   WIRE_FORMAT(version, "version"));
    terminal_print(state_style_of(wire_bytes(version, "state")), "%-13.*s",
                   WIRE_FORMAT(version, "state"));
    terminal_print(PLAIN, "%-22.*s", WIRE_FORMAT(version, "created_at"));
    terminal_cell(PLAIN, wire_bytes(version, "author"), AUTHOR_WIDTH, true);
    printf("  %6" PRId64 "  %6" PRId64 "  ", wire_int(version, "passes"),
           wire_int(version, "failures"));
    terminal_cell(FAINT, wire_bytes(version, "summary"),
                  terminal_room(COLUMNS_WIDTH, SUMMARY_WIDTH), false);
    if (!bytes_equal(wire_bytes(version, "version"), wire_bytes(version, "first_version")))
        terminal_print(FAINT, " (was %.*s)", WIRE_FORMAT(version, "first_version"));
    bytes_t probation = wire_bytes(version, "probation");
    if (bytes_is(probation, "open") || bytes_is(probation, "checking"))
        terminal_print(YELLOW, " (on probation)");
    else if (bytes_is(probation, "failed"))
        terminal_print(RED, " (failed probation)");
    if (wire_bool(version, "rolled_back"))
        terminal_print(FAINT, " (rolled back)");
    putchar('\n');
}

static int command_history(invocation_t *invocation)
{
    CLEANUP(listing_free) listing_t versions = {0};
    if (listing_fetch(&versions, &invocation->session, OP_reflex_history, name_of(invocation),
                      SIZE_MAX, &invocation->fault) < 0)
        return fault_code(&invocation->fault);
    if (!invocation->json)
        terminal_print(FAINT, "  %-10s%-13s%-22s%-*s  %6s  %6s\n", "VERSION", "STATE", "STORED",
                       AUTHOR_WIDTH, "BY", "PASSED", "FAILED");
    for (size_t i = 0; i < versions.count; i++)
        (invocation->json ? json_print_wire : print_version)(versions.items[i]);
    return STATUS_OK;
}

COMMAND(history) = {
    .name = "history",
    .arguments = "NAME",
    .summary = "List a reflex's versions",
    .help = "  reflex history summarize_invoice\n",
    .position = 320,
    .run = command_history,
};

static int command_sandbox_diff(invocation_t *invocation)
{
    bytes_t from = bytes_of(invocation->arguments[1]), to = bytes_of(invocation->arguments[2]);
    CLEANUP(buffer_free) buffer_t diff = {0};
    buffer_add(&diff, bytes_of(""));
    if (diff_versions(&invocation->session, name_of(invocation), from, to, &diff,
                      &invocation->fault) < 0)
        return fault_code(&invocation->fault);
    if (invocation->json) {
        CLEANUP(buffer_free) buffer_t line = {0};
        buffer_format(&line, "{");
        json_add_text(&line, "reflex", name_of(invocation));
        json_add_text(&line, "from", from);
        json_add_text(&line, "to", to);
        json_add_text(&line, "diff", buffer_bytes(&diff));
        buffer_format(&line, "}");
        json_print(&line);
    } else if (diff.size == 0) {
        terminal_note("those are two labels of one version");
    } else if (isatty(STDOUT_FILENO)) {
        diff_print("", buffer_bytes(&diff));
    } else {
        /* A pipe gets the exact bytes, so that `patch` can apply them. */
        fwrite(diff.data, 1, diff.size, stdout);
    }
    return STATUS_OK;
}

COMMAND(sandbox_diff) = {
    .name = "sandbox diff",
    .arguments = "NAME V1 V2",
    .summary = "Show what changed between two versions",
    .help = "  reflex sandbox diff summarize_invoice v1.0.0 v1.1.0\n",
    .position = 50,
    .run = command_sandbox_diff,
};

/* A file that is in the way may be another reflex's, so the draft then gets a folder of its own. */
static int write_draft_files(const char *path, const source_files_t *files, fault_t *fault)
{
    CLEANUP(memory_free) char *folder = beside_folder(path);
    const char *clash = beside_find_clash(folder, files);
    if (!clash)
        return beside_write(folder, files, fault);
    terminal_note("%s/%s has other content", folder, clash);
    return reflex_file_write_own_folder(path, files, fault);
}

static int write_draft(invocation_t *invocation, const char *path, bytes_t version)
{
    fault_t *fault = &invocation->fault;
    CLEANUP(source_bundle_free) source_bundle_t content = {0};
    CLEANUP(buffer_free) buffer_t present = {0};
    if (targets_fetch(&invocation->session, name_of(invocation), version, "source", &content,
                      fault) < 0 ||
        file_make_parents(AT_FDCWD, path, fault) < 0)
        return fault_code(fault);
    bytes_t source = buffer_bytes(&content.source);
    int r = file_write(AT_FDCWD, path, O_CREAT | O_EXCL, source, fault);
    if (r != -EEXIST)
        return r < 0 ? r : write_draft_files(path, &content.files, fault);
    CLEANUP(memory_free) char *folder = beside_folder(path);
    if (file_read(AT_FDCWD, path, source.size, &present, fault) == 0 &&
        bytes_equal(buffer_bytes(&present), source) && !beside_find_clash(folder, &content.files))
        return beside_write(folder, &content.files, fault);
    return fault_set(fault, -EEXIST, "%s is a draft already; go on with it, or remove it first",
                     path);
}

static int command_edit(invocation_t *invocation)
{
    session_t *session = &invocation->session;
    fault_t *fault = &invocation->fault;
    bytes_t name = name_of(invocation);
    CLEANUP(message_destroy) message_t *reply = NULL;
    if (name_check(name, "reflex", fault) < 0 ||
        targets_ask(session, OP_reflex_show, invocation->arguments[0], NULL, &reply, fault) < 0)
        return fault_code(fault);
    bytes_t serving = wire_bytes(message_body(reply), "serving");
    if (!serving.data)
        return fault_set(fault, -ENOENT, "%.*s has no verified version; edit its file where it is",
                         BYTES_FORMAT(name));
    CLEANUP(memory_free) char *path = workspace_path(session->root, FOLDER_SANDBOX, name);
    /* This comes before the copy is written, or the copy would be taken for the file that was
     * promoted, and removed. */
    derived_follow(session, name, 0);
    if (write_draft(invocation, path, serving) < 0)
        return fault_code(fault);

    const char *inside = path + strlen(session->root) + 1;
    if (invocation->json) {
        CLEANUP(buffer_free) buffer_t line = {0};
        buffer_format(&line, "{");
        json_add_text(&line, "name", name);
        json_add_text(&line, "version", serving);
        json_add_text(&line, "path", bytes_of(inside));
        buffer_format(&line, "}");
        json_print(&line);
    } else {
        terminal_print(PLAIN, "%s is a copy of %.*s. That version stays as it is.\n", inside,
                       BYTES_FORMAT(serving));
    }
    return STATUS_OK;
}

COMMAND(edit) = {
    .name = "edit",
    .arguments = "NAME",
    .summary = "Copy the verified version to the sandbox; it keeps serving",
    .help = "  reflex edit summarize_invoice\n",
    .position = 130,
    .run = command_edit,
};

static int command_rollback(invocation_t *invocation)
{
    CLEANUP(memory_free)
    char *word =
        invocation->argument_count > 1
            ? string_format("%.*s@%s", BYTES_FORMAT(name_of(invocation)), invocation->arguments[1])
            : string_format("%s", invocation->arguments[0]);
    CLEANUP(message_destroy) message_t *reply = NULL;
    if (targets_ask(&invocation->session, OP_reflex_rollback, word,
                    invocation_option(invocation, &option_reason), &reply, &invocation->fault) < 0)
        return fault_code(&invocation->fault);
    wire_t *version = message_body(reply);
    int r = 0;
    if (invocation->json)
        r = invocation_print(invocation, OP_reflex_rollback, version);
    else
        terminal_print(PLAIN, "%.*s %.*s %s.\n", WIRE_FORMAT(version, "name"),
                       WIRE_FORMAT(version, "version"),
                       wire_bool(version, "changed") ? "is serving" : "was serving already");
    derived_follow(&invocation->session, wire_bytes(version, "name"), 0);
    return r;
}

COMMAND(rollback) = {
    .name = "rollback",
    .arguments = "NAME [VERSION]",
    .options = OPTIONS(&option_reason),
    .summary = "Have the verified version before, or the one named, serve",
    .help = "  reflex rollback summarize_invoice\n"
            "  reflex rollback summarize_invoice 1.1.0\n",
    .position = 140,
    .run = command_rollback,
};

static int command_sync(invocation_t *invocation)
{
    session_t *session = &invocation->session;
    if (!workspace_exists(session->root))
        return fault_set(&invocation->fault, -ENOENT,
                         "%s has no reflexes/, so it is not a workspace; `reflex init` makes one",
                         session->root);
    int count = derived_rebuild(session, &invocation->fault);
    if (count >= 0 && invocation->json)
        printf("{\"reflexes\":%d}\n", count);
    else if (count >= 0)
        printf("The workspace is up to date with %d reflex%s.\n", count, count == 1 ? "" : "es");
    return MIN(count, STATUS_OK);
}

COMMAND(sync) = {
    .name = "sync",
    .summary = "Bring the workspace's files up to date with the fleet",
    .help = "Puts each reflex's file in its folder, and writes the run log, the trust scores, the\n"
            "changelog, and each reflex's history and performance.\n\n"
            "  reflex sync\n",
    .position = 370,
    .run = command_sync,
};
