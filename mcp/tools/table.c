/* The table of the tools that mcp/tool.h describes. Clients list them in this order. No row
 * may lead to an operation that approves, releases, allows or rolls back: those are for people. */
#include "mcp/run.h"
#include "mcp/tool.h"
#include "mcp/tools/steps.h"
#include "proto/fields.h"

static int run_result(mcp_call_t *self)
{
    return mcp_run_await(self, wire_int(self->arguments.map, "id"));
}

/* clang-format off */
const mcp_tool_t mcp_tools[] = {
    {"run_result", OP_run_get,
     "Get the result of a run that had not ended when its tool answered, because it was slow or "
     "waited for a person. This waits a while for the run to end, and may be called again.",
     .takes = "wait_ms",
     .own_fields = FIELDS({"id", FIELD_NUMBER, INT64_MAX, REQUIRED, .about = "The run's id"}),
     .begin = run_result, .is_read_only = true},
    {"run_cancel", OP_run_cancel,
     "Stop runs that have not ended. The result lists those that this call stopped.",
     .own_fields = FIELDS({"ids", FIELD_LIST, CANCEL_RUNS_MAX, REQUIRED,
                           ITEM(FIELD_NUMBER, INT64_MAX), "The ids of the runs"})},

    {"sandbox_run", OP_run_submit,
     "Run Python code once in an isolated sandbox, as the first step towards a new tool. The code "
     "is a reflex, which is one file like this:\n\n"
     "\"\"\"What the tool does, for those who will call it.\"\"\"\n"
     "status = {\"sandbox\": True, \"verified\": False, \"dangerous\": False}\n"
     "examples = [{\"inputs\": {\"n\": 2}, \"output\": 4}]\n\n"
     "def run(n: int) -> int:\n"
     "    return 2 * n\n\n"
     "`status` is required. run gets and returns JSON values, and its annotations become the "
     "tool's schema. Files that it writes in its working folder come back too. The module "
     "reflex_sandbox has Reject (raise it for bad inputs), llm(prompt), memory() (SQLite) and "
     "secret(name). The file must declare what else it needs: files = [\"helpers.py\"], requires "
     "= [\"numpy==1.24.2\"], binaries = [\"ffmpeg\"], secrets = [\"KEY\"] or ALLOW_EXTERNAL = "
     "[\"api.example.com\"]. In the sandbox the network is blocked, and llm() and secrets are "
     "mocks. Then use sandbox_test and promotion_request.",
     .own_fields = FIELDS(REFLEX_NAME, SOURCE, SOURCE_FILES, INPUTS, ENVIRONMENT_FILES,
                          RUN_TIMEOUT, WAIT),
     .begin = tool_sandbox_submit},
    {"sandbox_test", OP_run_submit,
     "Run a pytest suite on a reflex (see sandbox_run) in the sandbox. The result says why each "
     "failing test fails.",
     .own_fields = FIELDS(REFLEX_NAME, SOURCE, SOURCE_FILES, TESTS(REQUIRED), ENVIRONMENT_FILES,
                          RUN_TIMEOUT, WAIT),
     .begin = tool_sandbox_submit},
    {"source_read", OP_reflex_source, "Read the code of a reflex, in order to change it.",
     .takes = "name version", .begin = tool_source_read, .is_read_only = true},
    {"promotion_request", OP_promotion_request,
     "Ask for a reflex (see sandbox_run) to become the tool reflex_NAME, or to replace it. Its "
     "tests must pass and run most of its lines, its `examples` must hold, and it is tried with "
     "awkward inputs and scanned. A changed answer needs a test that shows it. The result says "
     "what to mend. If all passes, a person must still approve, which no tool can do. Without "
     "`tests`, those of the last sandbox_test are used.",
     .takes = "name source files tests env_files summary", .own_fields = FIELDS(WAIT),
     .begin = tool_promotion_request},
    {"promotion_result", OP_promotion_get,
     "Get the verdict on a promotion, or a person's decision. This waits a while for the checks, "
     "but not for the person.",
     .takes = "id wait_ms", .begin = tool_promotion_result, .is_read_only = true},

    {"project_list", OP_landing_queue,
     "List the git projects that take this token's patches, each with its branch's tip.",
     .begin = tool_project_list, .is_read_only = true},
    {"patch_submit", OP_patch_submit,
     "Have a change to a git project judged on the tip of its branch. The project's tests run with "
     "and without it, and further checks look for undefined names, untested lines and changes of "
     "behaviour that no test shows. The result has the verdict, the failing tests and the "
     "findings. Without `land`, the branch is not changed.",
     .takes = "diff message land must_pass task", .own_fields = FIELDS(OF_PROJECT(REQUIRED), WAIT),
     .begin = tool_patch_submit},
    {"patch_result", OP_patch_get,
     "Get the verdict on a patch, with its findings and its landing. This waits a while for the "
     "checks and the landing, but not for a person.",
     .takes = "id wait_ms", .begin = tool_patch_result, .is_read_only = true},

    {"box_create", OP_box_create,
     "Make a box: an isolated Linux sandbox with no network, which keeps its files and variables "
     "between calls. Use it to explore and calculate. It lives for 30 minutes, or for `timeout`.",
     .takes = "template timeout", .begin = tool_box_create},
    {"box_code", OP_box_code,
     "Run code in a box as in a notebook. Variables stay for later calls. The result has what the "
     "code printed, its plots, and the value of its last expression.",
     .takes = "sandbox_id code language timeout", .begin = tool_box_code},
    {"box_run", OP_box_run, "Run a shell command in a box, and get its status and output.",
     .takes = "sandbox_id command working_dir timeout", .begin = tool_box_run},
    {"box_write", OP_box_write, "Write a text file in a box, replacing any that is there.",
     .takes = "sandbox_id path content"},
    {"box_read", OP_box_read, "Read a file of a box. An image comes back as an image.",
     .takes = "sandbox_id path", .begin = tool_box_read, .is_read_only = true},
    {"box_timeout", OP_box_timeout, .takes = "sandbox_id timeout"},
    {"box_kill", OP_box_kill, "End a box that is no longer needed. Its files are lost.",
     .takes = "sandbox_id"},
    {0},
};
/* clang-format on */
