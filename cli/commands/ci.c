/* ci */
#include "cli/command.h"
#include "cli/repository.h"
#include "cli/view/json.h"
#include "cli/view/junit.h"
#include "cli/view/shards.h"

#define STATUS_TIMEOUT 124
#define STATUS_KILLED 137

static const option_t option_shards = {"shards", "N", "split a pytest suite over this many jobs"};
static const option_t option_requirements = {
    "requirements", "R", "a file of the repository, or a package, in place of requirements.txt",
    .repeats = true};

/* The shards' reports, as one. */
typedef struct {
    invocation_t *invocation;
    size_t shards;
    int status;
    const char *doubt; /* why a success would not be one */
    json_t *tests;     /* by name, since every shard reports a file that cannot be collected */
    json_t *collection, *runtime;
    buffer_t why; /* that it did not end in good order */
} merged_t;

static void merged_free(merged_t *self)
{
    json_decref(self->tests);
    json_decref(self->collection);
    json_decref(self->runtime);
    buffer_free(&self->why);
}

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

static int pack_command(invocation_t *invocation, const char *project, packer_t *out)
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
    pack_string(out, "project", project);
    pack_strings(out, "command", invocation->arguments, invocation->argument_count);
    pack_array(out, "variables");
    for (bytes_t rest = invocation_values(invocation, &option_setenv), each;
         bytes_split(&rest, '\0', &each);)
        if (add_variable(invocation, each, out) < 0)
            return -EINVAL;
    pack_end(out);
    return 0;
}

static int survey(invocation_t *invocation, bytes_t tarball, json_t **ret_report)
{
    CLEANUP(packer_free) packer_t arguments = {0};
    pack_map(&arguments, NULL);
    pack_binary(&arguments, "tree", tarball);
    if (invocation_pack_number(invocation, &option_memory, MEMORY_MB_MIN, INT32_MAX, "memory_mb",
                               &arguments) < 0 ||
        invocation_pack_labels(invocation, &option_on, &arguments) < 0)
        return -EINVAL;
    if (invocation_option(invocation, &option_requirements)) {
        pack_array(&arguments, "requirements");
        for (bytes_t rest = invocation_values(invocation, &option_requirements), each;
             bytes_split(&rest, '\0', &each);)
            pack_text(&arguments, NULL, each);
        pack_end(&arguments);
    }
    pack_end(&arguments);
    return repository_survey(invocation, &arguments, ret_report);
}

static void check_share(merged_t *self, const json_t *report)
{
    json_t *collection = json_object_get(report, "collection");
    if (!string_is(json_text_of(report, "runner"), "pytest"))
        self->doubt = "--shards splits a pytest suite, and this command ran none";
    else if (self->collection && !json_equal(self->collection, collection))
        self->doubt = "the shards collected different tests, so some may not have run; give "
                      "parametrized tests ids that are the same each time";
    self->collection = self->collection ? self->collection : json_incref(collection);
}

static int merge(void *context, const run_t *run)
{
    merged_t *self = context;
    json_auto_t *report = json_of(buffer_bytes(&run->output));
    bytes_t message = wire_bytes(run->fields, "error_message");
    if (run->outcome == OUTCOME_TIMEOUT || run->outcome == OUTCOME_MEMORY) {
        self->status =
            MAX(self->status, run->outcome == OUTCOME_TIMEOUT ? STATUS_TIMEOUT : STATUS_KILLED);
        buffer_set(&self->why, bytes_of("the command "));
        buffer_add(&self->why, message);
        return 0;
    }
    if (!report || json_object_get(report, "unusable"))
        return fault_set(&self->invocation->fault, -EIO,
                         "job %" PRId64 " has no result (%s): %.*s%s", wire_int(run->fields, "id"),
                         outcome_name(run->outcome), BYTES_FORMAT(message),
                         json_text_of(report, "unusable"));
    if (self->shards > 1)
        check_share(self, report);

    size_t i;
    json_t *test;
    json_array_foreach (json_object_get(report, "tests"), i, test)
        json_object_set(self->tests, json_text_of(test, "name"), test);
    self->status = MAX(self->status, (int)json_integer_value(json_object_get(report, "status")));
    /* The command's own success does not outweigh a report that is failing, unfinished or unread.
     */
    bool is_overruled =
        run->why_not_passed.data && !json_integer_value(json_object_get(report, "status"));
    if (is_overruled)
        self->status = MAX(self->status, STATUS_FAILED);
    if (is_overruled || json_text_of(report, "why_unfinished")[0] ||
        json_array_size(json_object_get(report, "unreadable")) > 0)
        buffer_set(&self->why, buffer_bytes(&run->why_not_passed));
    json_array_clear(self->runtime);
    WIRE_EACH (each, run->fields, "runtime")
        json_array_append_new(self->runtime,
                              json_stringn(wire_as_bytes(each).data, wire_as_bytes(each).size));
    return 0;
}

static json_int_t count_of(const json_t *tests, const char *outcome)
{
    json_int_t count = 0;
    for (size_t i = 0; i < json_array_size(tests); i++)
        count += string_is(json_text_of(json_array_get(tests, i), "outcome"), outcome);
    return count;
}

static void print_summary(const merged_t *self, const batch_t *batch, json_t *tests,
                          const char *tree)
{
    json_int_t passed = count_of(tests, "passed"), failed = count_of(tests, "failed");
    json_int_t errors = count_of(tests, "error"), skipped = count_of(tests, "skipped");
    if (self->why.size > 0)
        terminal_note("%s", self->why.data);
    if (!self->invocation->json) {
        if (self->shards > 1)
            terminal_note(
                "%lld passed, %lld failed, %lld with errors and %lld skipped, in %zu shards",
                passed, failed, errors, skipped, self->shards);
        return;
    }
    json_t *jobs = json_array();
    for (size_t i = 0; i < batch->count; i++)
        json_array_append_new(jobs, json_integer(batch->ids[i]));
    json_auto_t *summary = json_pack(
        "{s:i, s:s?, s:s, s:o, s:O, s:I, s:I, s:I, s:I, s:O}", "status", self->status, "reason",
        self->why.data, "tree", tree, "jobs", jobs, "runtime", self->runtime, "passed", passed,
        "failed", failed, "errors", errors, "skipped", skipped, "tests", tests);
    json_dumpf(summary, stdout, JSON_COMPACT | JSON_REAL_PRECISION(15));
    putchar('\n');
}

static int conclude(const merged_t *self, const batch_t *batch, const char *project,
                    const char *tree)
{
    if (self->status == 0 && self->doubt)
        return fault_set(&self->invocation->fault, -EINVAL, "%s", self->doubt);
    json_auto_t *tests = json_array();
    const char *name, *path = invocation_option(self->invocation, &option_junit);
    const json_t *test;
    json_object_foreach (self->tests, name, test)
        json_array_append_new(tests, json_pack("{s:s, s:O?, s:O?, s:O?}", "name", name, "outcome",
                                               json_object_get(test, "outcome"), "wall_ms",
                                               json_object_get(test, "wall_ms"), "detail",
                                               json_object_get(test, "detail")));
    print_summary(self, batch, tests, tree);
    if (!path)
        return self->status;
    CLEANUP(buffer_free) buffer_t suites = {0};
    junit_add_suite(&suites, bytes_of(project), tests, true, self->why.data);
    int r = junit_write(path, &suites, &self->invocation->fault);
    return r < 0 ? r : self->status;
}

static int command_ci(invocation_t *invocation)
{
    CLEANUP(memory_free) char *folder = NULL;
    CLEANUP(packer_free) packer_t arguments = {0};
    CLEANUP(buffer_free) buffer_t tarball = {0};
    json_auto_t *surveyed = NULL;
    if (repository_find(invocation, &folder) < 0)
        return fault_code(&invocation->fault);
    const char *project = strrchr(folder, '/') + 1;
    if (pack_command(invocation, project, &arguments) < 0 ||
        repository_send(invocation, true, invocation_option(invocation, &option_junit), &tarball) <
            0 ||
        survey(invocation, buffer_bytes(&tarball), &surveyed) < 0)
        return fault_code(&invocation->fault);
    pack_binary(&arguments, "tree", buffer_bytes(&tarball));
    pack_string(&arguments, "requires", json_text_of(surveyed, "requires"));
    pack_end(&arguments);

    CLEANUP(batch_free) batch_t batch = {invocation};
    int r = batch_start(&batch, OP_ci_submit, &arguments);
    CLEANUP(merged_free)
    merged_t merged = {invocation, batch.count, .tests = json_object(), .runtime = json_array()};
    if (r == 0)
        r = shards_follow(&batch);
    if (r == 0)
        r = batch_collect(&batch, true, merge, &merged);
    return r < 0 ? batch_conclude(&batch, r)
                 : conclude(&merged, &batch, project, json_text_of(surveyed, "tree"));
}

COMMAND(ci) = {
    .name = "ci",
    .arguments = "COMMAND...",
    .options = OPTIONS(&option_timeout, &option_junit, &option_repo, &option_shards, &option_memory,
                       &option_setenv, &option_requirements, &option_on),
    .summary = "Run a command on a working tree, on the fleet",
    .help =
        "The exit status is the command's: 124 at the time limit, 137 at the memory limit, and 125 "
        "for a\n"
        "fault of our own.\n\n"
        "  reflex ci --repo . --shards 4 --junit report.xml -- pytest -q\n"
        "  reflex ci --setenv CC=clang -- make test\n",
    .position = 260,
    .passes_on_status = true,
    .run = command_ci,
};
