/* `task add`, `import`, `list`, `remove` and `result`. A task is a set of tests that judge a patch,
 * and that its bot never sees. */
#include <sys/stat.h>

#include "cli/command.h"
#include "cli/inputs.h"
#include "cli/listing.h"
#include "cli/view/json.h"
#include "cli/view/run.h"
#include "cli/view/table.h"
#include "cli/view/terminal.h"
#include "cli/workspace/bundles.h"

static const option_t option_tests = {"tests", "DIR|PATCH",
                                      "files to lay over the repository's top, or a patch to it"};
static const option_t option_attempts = {"attempts", "N",
                                         "how many patches each bot may submit (default: 20)"};

/* Uploads a file, and adds its payload to the open map. */
static int pack_file(invocation_t *invocation, const char *path, const char *key, packer_t *out)
{
    fault_t *fault = &invocation->fault;
    CLEANUP(buffer_free) buffer_t text = {0};
    CLEANUP(buffer_free) buffer_t payload = {0};
    int r = inputs_read_file(path, PAYLOAD_VALUE_MAX, &text, fault);
    if (r == -EFBIG)
        return fault_set(fault, r, "%s is larger than %" PRId64 " MiB; split it", path,
                         PAYLOAD_VALUE_MAX / MIB);
    if (r < 0 || session_connect(&invocation->session, fault) < 0 ||
        payload_make(client_chunks(invocation->session.client), buffer_bytes(&text), &payload,
                     fault) < 0)
        return fault_code(fault);
    pack_binary(out, key, buffer_bytes(&payload));
    return 0;
}

static int pack_tests(invocation_t *invocation, packer_t *out)
{
    const char *path = invocation_option(invocation, &option_tests);
    struct stat status;
    if (!path)
        return fault_set(&invocation->fault, -EINVAL,
                         "give --tests, a folder of tests or a patch that adds them");
    if (stat(path, &status) < 0 || !S_ISDIR(status.st_mode))
        return pack_file(invocation, path, "diff", out);
    CLEANUP(buffer_free) buffer_t files = {0};
    if (bundles_load_tests(&invocation->session, path, &files, &invocation->fault) < 0)
        return fault_code(&invocation->fault);
    pack_binary(out, "files", buffer_bytes(&files));
    return 0;
}

static int pack_attempts(invocation_t *invocation, packer_t *out)
{
    return invocation_pack_number(invocation, &option_attempts, 1, INT32_MAX, "attempts", out);
}

static int command_task_add(invocation_t *invocation)
{
    CLEANUP(packer_free) packer_t arguments = {0};
    CLEANUP(message_destroy) message_t *reply = NULL;
    pack_map(&arguments, NULL);
    pack_string(&arguments, "name", invocation->arguments[0]);
    invocation_pack_values(invocation, &option_must_pass, "must_pass", &arguments);
    if (pack_attempts(invocation, &arguments) < 0 || pack_tests(invocation, &arguments) < 0 ||
        invocation_call(invocation, OP_task_add, &arguments, &reply) < 0)
        return fault_code(&invocation->fault);
    wire_t *task = message_body(reply);
    int64_t attempts = wire_int(task, "attempts");
    if (invocation->json)
        json_print_wire(task);
    else
        terminal_print(PLAIN, "The task %.*s is %s, with %" PRId64 " attempt%s for each bot.\n",
                       WIRE_FORMAT(task, "name"),
                       wire_bool(task, "replaced") ? "replaced" : "added", attempts,
                       attempts == 1 ? "" : "s");
    return STATUS_OK;
}

COMMAND(task_add) = {
    .name = "task add",
    .arguments = "NAME",
    .options = OPTIONS(&option_tests, &option_must_pass, &option_attempts, &option_reason),
    .summary = "Add hidden tests, which a patch with --task NAME must pass",
    .help = "All the tests must pass, unless --must-pass names some. A bot learns only whether\n"
            "they did. Other tests under the same name replace the task, and its attempts start\n"
            "again.\n\n"
            "  reflex task add rounding --tests hidden/ --attempts 3\n"
            "  git diff main fix -- tests | reflex task add rounding --tests -\n",
    .position = 191,
    .run = command_task_add,
};

static int command_task_import(invocation_t *invocation)
{
    const char *path = invocation->arguments[0];
    CLEANUP(packer_free) packer_t arguments = {0};
    CLEANUP(message_destroy) message_t *reply = NULL;
    pack_map(&arguments, NULL);
    if (pack_attempts(invocation, &arguments) < 0 ||
        pack_file(invocation, path, "text", &arguments) < 0)
        return fault_code(&invocation->fault);
    int r = invocation_call(invocation, OP_task_import, &arguments, &reply);
    if (r < 0)
        return r == -EINVAL ? fault_wrap(&invocation->fault, "nothing is imported from %s", path)
                            : r;
    wire_t *counts = message_body(reply);
    int64_t imported = wire_int(counts, "imported"), replaced = wire_int(counts, "replaced");
    if (invocation->json) {
        json_print_wire(counts);
        return STATUS_OK;
    }
    terminal_print(PLAIN, "Imported %" PRId64 " task%s", imported, imported == 1 ? "" : "s");
    if (replaced > 0)
        terminal_print(PLAIN, ", %" PRId64 " in place of an older one", replaced);
    terminal_print(PLAIN, ".\n");
    return STATUS_OK;
}

COMMAND(task_import) = {
    .name = "task import",
    .arguments = "FILE",
    .options = OPTIONS(&option_attempts, &option_reason),
    .summary = "Add a task for each line of a file with SWE-bench's fields",
    .help = "The fields are instance_id, test_patch, FAIL_TO_PASS and PASS_TO_PASS. If a line has\n"
            "a mistake, no task is added.\n\n"
            "  reflex task import swe-bench-lite.jsonl --attempts 1\n",
    .position = 192,
    .run = command_task_import,
};

static int command_task_list(invocation_t *invocation)
{
    const bytes_t columns[] = {bytes_of("name"),   bytes_of("attempts"), bytes_of("patches"),
                               bytes_of("passed"), bytes_of("added_by"), bytes_of("added_at")};
    CLEANUP(listing_free) listing_t tasks = {0};
    if (listing_fetch(&tasks, &invocation->session, OP_task_list, BYTES_NONE, SIZE_MAX,
                      &invocation->fault) < 0)
        return fault_code(&invocation->fault);
    for (size_t i = 0; invocation->json && i < tasks.count; i++)
        json_print_wire(tasks.items[i]);
    if (!invocation->json && tasks.count == 0)
        terminal_note("there is no task; `reflex task add NAME --tests DIR` makes one");
    else if (!invocation->json)
        table_print((rows_t){columns, ARRAY_LEN(columns), tasks.items, tasks.count});
    return STATUS_OK;
}

COMMAND(task_list) = {
    .name = "task list",
    .summary = "List the tasks, with how many patches have tried and passed each",
    .help = "  reflex task list\n",
    .position = 193,
    .run = command_task_list,
};

static int command_task_remove(invocation_t *invocation)
{
    CLEANUP(packer_free) packer_t arguments = {0};
    CLEANUP(message_destroy) message_t *reply = NULL;
    pack_map(&arguments, NULL);
    pack_string(&arguments, "name", invocation->arguments[0]);
    if (invocation_call(invocation, OP_task_remove, &arguments, &reply) < 0)
        return fault_code(&invocation->fault);
    if (invocation->json)
        json_print_wire(message_body(reply));
    else
        terminal_print(PLAIN, "The task %s is removed.\n", invocation->arguments[0]);
    return STATUS_OK;
}

COMMAND(task_remove) = {
    .name = "task remove",
    .arguments = "NAME",
    .options = OPTIONS(&option_reason),
    .summary = "Remove a task",
    .help = "A patch that has been submitted is still judged by it.\n\n"
            "  reflex task remove rounding\n",
    .position = 194,
    .run = command_task_remove,
};

static void print_result(wire_t *patch, const json_t *result)
{
    bool passed = json_is_true(json_object_get(result, "passed"));
    outcome_t like = !result ? OUTCOME_NONE : passed ? OUTCOME_OK : OUTCOME_ERROR;
    terminal_print(outcome_style(like), "%s ", outcome_mark(like));
    terminal_write(stdout, BOLD, wire_bytes(patch, "task"));
    terminal_print(outcome_style(like), "  %s",
                   !result  ? "the hidden tests have no result"
                   : passed ? "passed"
                            : json_text_of(result, "reason"));
    terminal_print(FAINT, "  patch %" PRId64 " of %.*s\n", wire_int(patch, "id"),
                   WIRE_FORMAT(patch, "bot"));
    size_t i;
    const json_t *unmet;
    json_array_foreach (json_object_get(result, "unmet"), i, unmet) {
        const char *test = json_text_of(unmet, "test");
        terminal_print(PLAIN, "  %s", test[0] ? test : json_text_of(unmet, "name"));
        terminal_print(FAINT, "  %s\n", json_text_of(unmet, "outcome"));
        terminal_indented("    ", FAINT, bytes_of(json_text_of(unmet, "detail")));
    }
    if (json_is_true(json_object_get(result, "passed_on_base")))
        terminal_print(YELLOW, "  warning: the hidden tests pass on the base, with no patch\n");
    if (result)
        terminal_print(FAINT, "  `reflex logs %lld` shows what they printed\n",
                       json_integer_value(json_object_get(result, "job")));
}

static int command_task_result(invocation_t *invocation)
{
    int64_t id;
    CLEANUP(packer_free) packer_t arguments = {0};
    CLEANUP(message_destroy) message_t *reply = NULL;
    if (invocation_id(invocation, &id) < 0)
        return -EINVAL;
    pack_map(&arguments, NULL);
    pack_int(&arguments, "id", id);
    if (invocation_call(invocation, OP_task_result, &arguments, &reply) < 0)
        return fault_code(&invocation->fault);
    json_auto_t *result = json_of(wire_bytes(message_body(reply), "result"));
    if (!invocation->json)
        print_result(message_body(reply), result);
    else if (invocation_print(invocation, OP_task_result, message_body(reply)) < 0)
        return fault_code(&invocation->fault);
    if (!result)
        return STATUS_WAITING;
    return json_is_true(json_object_get(result, "passed")) ? STATUS_OK : STATUS_FAILED;
}

COMMAND(task_result) = {
    .name = "task result",
    .arguments = "PATCH",
    .summary = "Show an operator which hidden tests a patch has failed",
    .help = "  reflex task result 12\n",
    .position = 195,
    .run = command_task_result,
};
