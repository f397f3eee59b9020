/* `build`: asks the fleet to have the model write or revise a reflex, waits for the build, and
 * writes the reflex and its tests into the workspace. */
#include "base/file.h"
#include "base/source_files.h"
#include "cli/command.h"
#include "cli/view/run.h"
#include "cli/workspace/beside.h"
#include "cli/workspace/bundles.h"
#include "cli/workspace/derived.h"
#include "cli/workspace/reflex_file.h"
#include "cli/workspace/workspace.h"

static const option_t option_name = {"name", "NAME",
                                     "what to call it (default: from its first words)"};
static const option_t option_tries = {"tries", "N", "how often the model may try (default: 4)"};
static const option_t option_revise = {"revise", "REFLEX",
                                       "change this reflex, and write no new one"};
static const option_t option_from_run = {
    "from-run", "ID", "with --revise: the failed run to mend (default: the latest, without WHAT)"};

/* Another file that is already at `path` is kept under another name. */
static int write_file(const char *path, bytes_t content, fault_t *fault)
{
    CLEANUP(buffer_free) buffer_t present = {0};
    if (file_read(AT_FDCWD, path, content.size, &present, fault) == 0 &&
        bytes_equal(buffer_bytes(&present), content))
        return 0;
    if (file_make_parents(AT_FDCWD, path, fault) < 0 || reflex_file_set_aside(path, fault) < 0)
        return fault_code(fault);
    return file_replace(path, 0666, content, fault);
}

/* The model's files never go among those that reflexes share. Another reflex would take them up,
 * and its next version would have the model's code without being auto-generated. */
static int write_own_files(session_t *session, const char *path, bytes_t tree, fault_t *fault)
{
    CLEANUP(source_files_free) source_files_t files = {0};
    CLEANUP(memory_free) char *folder = beside_folder(path);
    if (source_files_fetch(&files, client_chunks(session->client), tree, fault) < 0)
        return fault_code(fault);
    return beside_has_all(folder, &files) ? 0 : reflex_file_write_own_folder(path, &files, fault);
}

static int write_files(invocation_t *invocation, wire_t *build)
{
    session_t *session = &invocation->session;
    fault_t *fault = &invocation->fault;
    bytes_t name = wire_bytes(build, "reflex");
    CLEANUP(buffer_free) buffer_t source = {0};
    if (name_check(name, "reflex", fault) < 0 ||
        payload_read(client_chunks(session->client), wire_bytes(build, "source"), &source, fault) <
            0)
        return fault_code(fault);
    CLEANUP(memory_free) char *path = workspace_path(session->root, FOLDER_SANDBOX, name);
    CLEANUP(memory_free)
    char *suite =
        string_format("%s/" SUITE_FOLDER "/%.*s" SUITE_SUFFIX, session->root, BYTES_FORMAT(name));
    /* The files come first, since with others the source would not be known for the model's. */
    if (write_own_files(session, path, wire_bytes(build, "files"), fault) < 0 ||
        write_file(path, buffer_bytes(&source), fault) < 0 ||
        write_file(suite, wire_bytes(build, "tests"), fault) < 0)
        return fault_code(fault);
    terminal_note("wrote %s and %s", path + strlen(session->root) + 1,
                  suite + strlen(session->root) + 1);
    derived_follow(session, name, DERIVED_TRUST);
    return 0;
}

static void print_build(wire_t *build, bool is_built)
{
    outcome_t like = is_built ? OUTCOME_OK : OUTCOME_ERROR;
    terminal_print(outcome_style(like), "%s ", outcome_mark(like));
    terminal_write(stdout, BOLD, wire_bytes(build, "reflex"));
    if (wire_get(build, "version"))
        terminal_print(PLAIN, " %.*s", WIRE_FORMAT(build, "version"));
    terminal_print(outcome_style(like), "  %.*s", WIRE_FORMAT(build, "state"));
    terminal_print(FAINT, "  build %" PRId64 ", %" PRId64 " tokens\n", wire_int(build, "id"),
                   wire_int(build, "tokens"));
    if (wire_get(build, "revises"))
        terminal_print(PLAIN, "  revises %.*s: %.*s\n", WIRE_FORMAT(build, "revises"),
                       WIRE_FORMAT(build, "goal"));
    WIRE_EACH (try, build, "tries") {
        bytes_t rest = wire_bytes(try, "problem"), first = wire_bytes(build, "detail");
        bytes_split(&rest, '\n', &first);
        terminal_print(PLAIN, "  try %" PRId64 "  %.*s", wire_int(try, "number"),
                       BYTES_FORMAT(first));
        if (wire_get(try, "job"))
            terminal_print(FAINT, "  job %" PRId64, wire_int(try, "job"));
        putchar('\n');
    }
    terminal_indented("  warning: ", YELLOW, wire_bytes(build, "warning"));
    if (is_built)
        terminal_print(
            FAINT, "  It is auto-generated. Read it; then `reflex promote %.*s` asks a person.\n",
            WIRE_FORMAT(build, "reflex"));
}

static int pack_new(invocation_t *invocation, packer_t *out)
{
    fault_t *fault = &invocation->fault;
    if (invocation_option(invocation, &option_from_run) ||
        invocation_option(invocation, &option_env))
        return fault_set(fault, -EINVAL, "--from-run and --env go with --revise");
    if (invocation->argument_count == 0)
        return fault_set(fault, -EINVAL, "say what the reflex should do, or give --revise");
    const char *name = invocation_option(invocation, &option_name);
    CLEANUP(memory_free)
    char *taken = name ? workspace_find(invocation->session.root, bytes_of(name)) : NULL;
    if (taken)
        return fault_set(fault, -EEXIST, "%s exists; give another --name, or use --revise", taken);
    pack_string(out, "name", name);
    return 0;
}

/* A run is mended in the version that it ran. Any other change starts from the workspace's file. */
static int pack_revision(invocation_t *invocation, const char *reflex, packer_t *out)
{
    session_t *session = &invocation->session;
    fault_t *fault = &invocation->fault;
    if (invocation_option(invocation, &option_name))
        return fault_set(fault, -EINVAL, "a revised reflex keeps its name; leave --name out");
    bool mends_run =
        invocation_option(invocation, &option_from_run) || invocation->argument_count == 0;
    CLEANUP(memory_free) char *word = string_format("%s", reflex);
    CLEANUP(targets_free) targets_t targets = {0};
    if (invocation_pack_number(invocation, &option_from_run, 1, INT64_MAX, "from_run", out) < 0 ||
        targets_load(&targets, session, &word, 1, fault) < 0 ||
        bundles_attach_suites(session, &targets, fault) < 0 ||
        bundles_attach_environments(session, &targets, invocation_option(invocation, &option_env),
                                    fault) < 0)
        return fault_code(fault);
    if (targets.count != 1)
        return fault_set(fault, -EINVAL, "--revise takes one reflex, in one environment");
    target_t target = targets.items[0];
    if (mends_run)
        target.source = target.files = (buffer_t){0};
    target_pack(&target, out);
    return 0;
}

static int request(invocation_t *invocation, int64_t *ret_id)
{
    const char *revised = invocation_option(invocation, &option_revise);
    CLEANUP(packer_free) packer_t arguments = {0};
    CLEANUP(message_destroy) message_t *reply = NULL;
    pack_map(&arguments, NULL);
    pack_string(&arguments, "goal", invocation->arguments[0]);
    if (invocation_pack_number(invocation, &option_tries, 1, BUILD_TRIES_MAX, "tries", &arguments) <
            0 ||
        (revised ? pack_revision(invocation, revised, &arguments)
                 : pack_new(invocation, &arguments)) < 0 ||
        invocation_call(invocation, revised ? OP_build_revise : OP_build_request, &arguments,
                        &reply) < 0)
        return fault_code(&invocation->fault);
    *ret_id = wire_int(message_body(reply), "id");
    terminal_note("the model is %s %.*s", revised ? "revising" : "writing",
                  WIRE_FORMAT(message_body(reply), "reflex"));
    return 0;
}

static int command_build(invocation_t *invocation)
{
    int64_t id = 0;
    if (request(invocation, &id) < 0)
        return fault_code(&invocation->fault);
    CLEANUP(packer_free) packer_t arguments = {0};
    CLEANUP(message_destroy) message_t *reply = NULL;
    pack_map(&arguments, NULL);
    pack_int(&arguments, "id", id);
    if (invocation_await(invocation, OP_build_get, &arguments, &reply) < 0)
        return fault_wrap(&invocation->fault, "build %" PRId64 " goes on without this command", id);

    wire_t *build = message_body(reply);
    bool is_built = bytes_is(wire_bytes(build, "state"), "built");
    if (!invocation->json)
        print_build(build, is_built);
    else if (invocation_print(invocation, OP_build_get, build) < 0)
        return fault_code(&invocation->fault);
    fflush(stdout);
    return is_built ? write_files(invocation, build) : STATUS_FAILED;
}

COMMAND(build) = {
    .name = "build",
    .arguments = "[WHAT]",
    .options = OPTIONS(&option_name, &option_tries, &option_revise, &option_from_run, &option_env),
    .summary = "Have the model write or mend a reflex and its tests",
    .help = "The tests run in the sandbox, and the model is told what failed. The result is "
            "auto-generated:\n"
            "only a person can have it verified.\n\n"
            "  reflex build 'total an invoice, with tax' --name total_invoice\n"
            "  reflex build --revise total_invoice --from-run 812\n"
            "  reflex build --revise total_invoice 'round the total to cents'\n",
    .position = 60,
    .run = command_build,
};
