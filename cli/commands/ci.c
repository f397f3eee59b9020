/* `reflex ci`: asks the fleet for a CI run on a working tree, which it uploads, or on a project's
 * branch. It prints the jobs' output as it comes, and ends with the run's status. The fleet drives
 * the run and merges its results, so the run goes on if this command dies. ci_runs.c has the
 * commands that find a run again. */
#include <signal.h>

#include "cli/command.h"
#include "cli/interrupt.h"
#include "cli/repository.h"
#include "cli/view/artifacts.h"
#include "cli/view/ci.h"
#include "cli/view/json.h"
#include "cli/view/shards.h"

static const option_t option_shards = {"shards", "N", "split the tests over this many jobs"};
static const option_t option_requirements = {
    "requirements", "R", "a file of Python requirements, or a package, to install",
    .repeats = true};
static const option_t option_ci_no_wait = {"no-wait", NULL,
                                           "print the run's id and return; the run goes on"};
static const option_t option_plan = {"plan", NULL,
                                     "print what would be done, as a reflex.yaml, and run nothing"};
static const option_t option_ci_project = {"project", "NAME",
                                           "the run's project, whose secrets and hosts it may use"};
static const option_t option_tip = {"tip", NULL,
                                    "test the tip of the project's branch, and send no files"};
static const option_t option_priority = {"priority", "P",
                                         "low, normal or high, among this token's jobs"};
static const option_t option_group = {"group", "NAME",
                                      "cancel the project's earlier run of this group"};
static const option_t option_untrusted = {
    "untrusted", NULL, "for a fork's pull request: no secrets, no hosts and no package indexes"};

static int add_variable(invocation_t *invocation, bytes_t given, packer_t *out)
{
    const char *token = invocation->session.settings.token, *own = getenv(given.data);
    bool has_value = strchr(given.data, '=');
    if (!has_value && !own)
        return fault_set(&invocation->fault, -EINVAL,
                         "--setenv %s: that is not set here; write it as NAME=VALUE", given.data);
    CLEANUP(memory_free)
    char *variable =
        string_format("%s%s%s", given.data, has_value ? "" : "=", has_value ? "" : own);
    if (token && strstr(variable, token))
        return fault_set(&invocation->fault, -EINVAL,
                         "--setenv would put REFLEX_TOKEN in a cell; leave it out");
    pack_string(out, NULL, variable);
    return 0;
}

/* Opens the map of the request, and adds all but the tree. That comes last, so that a mistake in an
 * option is reported before anything is uploaded. */
static int pack_options(invocation_t *invocation, const char *folder, packer_t *out)
{
    int64_t timeout_ms;
    pack_map(out, NULL);
    if (invocation_timeout(invocation, &timeout_ms) < 0 ||
        invocation_pack_number(invocation, &option_memory, MEMORY_MB_MIN, INT32_MAX, "memory_mb",
                               out) < 0 ||
        invocation_pack_labels(invocation, &option_on, out) < 0 ||
        invocation_pack_number(invocation, &option_shards, 1, SHARDS_MAX, "shards", out) < 0)
        return -EINVAL;
    pack_int(out, "timeout_ms", timeout_ms);
    pack_string(out, "folder", folder);
    pack_string(out, "project", invocation_option(invocation, &option_ci_project));
    pack_string(out, "priority", invocation_option(invocation, &option_priority));
    pack_string(out, "group", invocation_option(invocation, &option_group));
    pack_bool(out, "untrusted", invocation_option(invocation, &option_untrusted));
    if (invocation->argument_count > 0)
        pack_strings(out, "command", invocation->arguments, invocation->argument_count);
    pack_bool(out, "survey", true);
    bytes_t rest = invocation_values(invocation, &option_requirements), each;
    if (rest.data) {
        pack_array(out, "requirements");
        while (bytes_split(&rest, '\0', &each))
            pack_text(out, NULL, each);
        pack_end(out);
    }
    pack_array(out, "variables");
    for (rest = invocation_values(invocation, &option_setenv); bytes_split(&rest, '\0', &each);)
        if (add_variable(invocation, each, out) < 0)
            return -EINVAL;
    pack_end(out);
    return 0;
}

/* Gives false also for a name that is only a label, or that this token may not send to. */
static int ask_has_branch(invocation_t *invocation, const char *project, bool *ret_has)
{
    CLEANUP(packer_free) packer_t arguments = {0};
    CLEANUP(message_destroy) message_t *reply = NULL;
    pack_map(&arguments, NULL);
    pack_string(&arguments, "project", project);
    int r = invocation_call(invocation, OP_landing_queue, &arguments, &reply);
    if (r < 0 && r != -ENOENT && r != -EINVAL && r != -E2BIG && r != -EPERM)
        return r;
    *ret_has = r == 0 && wire_count(message_body(reply), "queues") > 0;
    return 0;
}

/* Decides between the project's branch and a folder's files. A pass of the branch must never be
 * taken for a pass of the user's files. So without --tip, the branch is tested only if nothing
 * suggests that there are such files, and the user is told. */
static int choose_tree(invocation_t *invocation, bool *ret_is_on_branch)
{
    const char *project = invocation_option(invocation, &option_ci_project);
    bool has_project = project && project[0],
         has_repo = invocation_option(invocation, &option_repo);
    *ret_is_on_branch = invocation_option(invocation, &option_tip);
    if (*ret_is_on_branch && (!has_project || has_repo))
        return fault_set(&invocation->fault, -EINVAL,
                         "--tip tests a project's branch, so give it --project and no --repo");
    if (*ret_is_on_branch || !has_project || has_repo ||
        invocation_option(invocation, &option_untrusted) || repository_is_at_hand())
        return 0;
    if (ask_has_branch(invocation, project, ret_is_on_branch) < 0)
        return fault_code(&invocation->fault);
    if (*ret_is_on_branch && !invocation_option(invocation, &option_plan))
        terminal_note("this folder is in no repository, so the branch of %s is tested; "
                      "--repo . sends the folder instead",
                      project);
    return 0;
}

/* Uploads the tree, unless it is the branch's. The arguments that this gives serve both ci.submit
 * and tree.survey. */
static int prepare(invocation_t *invocation, packer_t *arguments)
{
    bool is_on_branch;
    if (choose_tree(invocation, &is_on_branch) < 0)
        return fault_code(&invocation->fault);
    if (is_on_branch && invocation_option(invocation, &option_plan))
        return fault_set(&invocation->fault, -EINVAL,
                         "--plan reads a folder, and cannot read a project's branch; run it in a "
                         "clone without --tip, or give --repo");
    if (is_on_branch)
        return pack_options(invocation, NULL, arguments) < 0
                   ? fault_code(&invocation->fault)
                   : session_connect(&invocation->session, &invocation->fault);
    CLEANUP(memory_free) char *folder = NULL;
    CLEANUP(buffer_free) buffer_t tarball = {0};
    if (repository_find(invocation, &folder) < 0 ||
        pack_options(invocation, strrchr(folder, '/') + 1, arguments) < 0 ||
        repository_send(invocation, true, invocation_option(invocation, &option_junit), &tarball) <
            0)
        return fault_code(&invocation->fault);
    pack_binary(arguments, "tree", buffer_bytes(&tarball));
    return 0;
}

static int print_plan(void *context, const run_t *survey)
{
    invocation_t *invocation = context;
    json_auto_t *report = json_of(buffer_bytes(&survey->output));
    const json_t *plan = json_object_get(report, "plan");
    if (!report)
        return fault_set(&invocation->fault, -EIO,
                         "the repository could not be read on the fleet: %.*s",
                         WIRE_FORMAT(survey->fields, "error_message"));
    if (!plan)
        return fault_set(&invocation->fault, -EINVAL, "%s", json_text_of(report, "unusable"));
    WIRE_EACH (warning, survey->fields, "warnings")
        terminal_note("%.*s", BYTES_FORMAT(wire_as_bytes(warning)));
    if (invocation->json) {
        CLEANUP(memory_free) char *line = json_dumps(plan, JSON_COMPACT);
        json_print(&(buffer_t){line, strlen(line)});
    } else {
        terminal_write(stdout, PLAIN, bytes_of(json_text_of(plan, "text")));
    }
    if (json_is_null(json_object_get(json_array_get(json_object_get(plan, "variants"), 0), "test")))
        terminal_note(
            "no test command was found; give one after --, or put `test:` in a reflex.yaml");
    return 0;
}

static int show_plan(invocation_t *invocation)
{
    CLEANUP(packer_free) packer_t arguments = {0};
    CLEANUP(message_destroy) message_t *reply = NULL;
    if (prepare(invocation, &arguments) < 0 ||
        invocation_call(invocation, OP_tree_survey, &arguments, &reply) < 0)
        return fault_code(&invocation->fault);
    invocation_note_unplaced(invocation, message_body(reply));
    batch_t batch = {invocation, &(int64_t){wire_int(message_body(reply), "id")}, 1};
    return batch_conclude(&batch, batch_collect(&batch, true, print_plan, invocation));
}

static int submit(invocation_t *invocation, int64_t *ret_id)
{
    CLEANUP(packer_free) packer_t arguments = {0};
    CLEANUP(message_destroy) message_t *reply = NULL;
    if (prepare(invocation, &arguments) < 0)
        return fault_code(&invocation->fault);

    /* A CI server stops a step with SIGTERM. This request is completed even after a signal, because
     * only its reply says which run to cancel. */
    interrupt_catch(SIGINT);
    interrupt_catch(SIGTERM);
    if (invocation_call(invocation, OP_ci_submit, &arguments, &reply) < 0)
        return fault_code(&invocation->fault);
    invocation_note_unplaced(invocation, message_body(reply));
    *ret_id = wire_int(message_body(reply), "id");
    return 0;
}

/* Fetches the run in place of `*run`, and prints the warnings that it has gained. */
static int advance(invocation_t *invocation, int64_t id, ci_wait_t wait, message_t **run)
{
    size_t shown = *run ? wire_count(message_body(*run), "warnings") : 0;
    message_destroy(run);
    if (ci_fetch(invocation, id, wait, run) < 0)
        return fault_code(&invocation->fault);
    for (wire_t *warning; (warning = wire_item(message_body(*run), "warnings", shown)); shown++)
        terminal_note("%.*s", BYTES_FORMAT(wire_as_bytes(warning)));
    return 0;
}

/* A user who gave no command learns which was found. A matrix may have several. */
static void note_command(const invocation_t *invocation, wire_t *run)
{
    CLEANUP(buffer_free) buffer_t command = {0};
    ci_add_command(&command, run);
    if (invocation->argument_count == 0 && wire_count(run, "jobs") == 1 && !invocation->json)
        terminal_note("testing with `%s`", command.data);
}

/* Prints the jobs' output until the run ends, and gives the run as it is then. */
static int follow(invocation_t *invocation, int64_t id, message_t **run)
{
    if (advance(invocation, id, CI_ONCE_SURVEYED, run) < 0)
        return fault_code(&invocation->fault);
    if (wire_get(message_body(*run), "commit"))
        terminal_note("the branch of %.*s is at commit %.*s",
                      WIRE_FORMAT(message_body(*run), "project"),
                      WIRE_FORMAT(message_body(*run), "commit"));
    if (shards_follow(invocation, message_body(*run), "setup") < 0 ||
        (wire_count(message_body(*run), "jobs") == 0 &&
         advance(invocation, id, CI_ONCE_STARTED, run) < 0))
        return fault_code(&invocation->fault);
    note_command(invocation, message_body(*run));
    int r = shards_follow(invocation, message_body(*run), "shard");
    return r < 0 ? r : advance(invocation, id, CI_ONCE_ENDED, run);
}

static int cancel_after_interrupt(invocation_t *invocation, int64_t id)
{
    bool changed;
    if (ci_request_cancel(invocation, id, &changed) < 0)
        return fault_wrap(&invocation->fault, "interrupted, but could not cancel CI run %" PRId64,
                          id);
    return fault_set(&invocation->fault, -EINTR, "interrupted; CI run %" PRId64 " %s", id,
                     changed ? "is cancelled" : "had already finished");
}

/* Reports a run that has ended, and returns its status. */
static int conclude(invocation_t *invocation, wire_t *run)
{
    fault_t *fault = &invocation->fault;
    bool has_result = wire_get(run, "status");
    if (has_result && !invocation->json && ci_note_summary(invocation, run) < 0)
        return fault_code(fault);
    if (ci_is_in(run, "cancelled"))
        terminal_note("CI run %" PRId64 " was cancelled: %.*s", wire_int(run, "id"),
                      WIRE_FORMAT(run, "reason"));
    else if (wire_get(run, "reason"))
        terminal_note("%.*s", WIRE_FORMAT(run, "reason"));
    if ((invocation->json && invocation_print(invocation, OP_ci_get, run) < 0) ||
        ci_write_files(invocation, run) < 0)
        return fault_code(fault);
    return has_result ? (int)wire_int(run, "status") : STATUS_OWN_FAULT;
}

static int check_options(invocation_t *invocation, bool waits)
{
    const option_t *const writing[] = {&option_junit, &option_artifacts};
    for (size_t i = 0; i < ARRAY_LEN(writing); i++)
        if (!waits && invocation_option(invocation, writing[i]))
            return fault_set(&invocation->fault, -EINVAL,
                             "--no-wait returns before the run has its files; give --%s to `reflex "
                             "ci show ID --wait`",
                             writing[i]->name);
    return artifacts_check_folder(invocation);
}

static int command_ci(invocation_t *invocation)
{
    bool waits = !invocation_option(invocation, &option_ci_no_wait);
    if (check_options(invocation, waits) < 0)
        return fault_code(&invocation->fault);
    if (invocation_option(invocation, &option_plan))
        return show_plan(invocation);
    int64_t id = 0;
    if (submit(invocation, &id) < 0)
        return fault_code(&invocation->fault);
    if (interrupt_wait(0))
        return cancel_after_interrupt(invocation, id);
    if (!waits) {
        printf(invocation->json ? "{\"id\":%" PRId64 "}\n" : "%" PRId64 "\n", id);
        return STATUS_OK;
    }
    CLEANUP(message_destroy) message_t *ended = NULL;
    client_set_interrupt(invocation->session.client, interrupt_fd());
    int r = follow(invocation, id, &ended);
    client_set_interrupt(invocation->session.client, -1);
    if (r == -EINTR)
        return cancel_after_interrupt(invocation, id);
    if (r < 0)
        return fault_wrap(&invocation->fault, "CI run %" PRId64 " goes on without this command",
                          id);
    return conclude(invocation, message_body(ended));
}

COMMAND(ci) = {
    .name = "ci",
    .arguments = "[COMMAND...]",
    .options = OPTIONS(&option_plan, &option_repo, &option_ci_project, &option_tip,
                       &option_ci_no_wait, &option_junit, &option_artifacts, &option_shards,
                       &option_timeout, &option_memory, &option_setenv, &option_requirements,
                       &option_on, &option_priority, &option_group, &option_untrusted),
    .summary = "Set up, build and test a working tree or a branch, on the fleet",
    .help =
        "With no command, the repository's own is found from its usual files or its reflex.yaml.\n"
        "The exit status is the command's: 124 at the time limit, 137 at the memory limit, and\n"
        "125 for a failed set-up or a fault of our own. `reflex ci list`, `show` and `cancel`\n"
        "find a run again; to run a program with one of those names, put -- before it.\n"
        "Outside any repository, --project implies --tip if the project has a URL.\n\n"
        "  reflex ci\n"
        "  reflex ci --project shop --tip\n"
        "  reflex ci --plan > plan.yaml\n"
        "  reflex ci --shards 4 --junit report.xml --artifacts out -- pytest -q\n"
        "  reflex ci --group main --priority high --setenv CC=clang -- make test\n",
    .position = 260,
    .passes_on_status = true,
    .run = command_ci,
};
