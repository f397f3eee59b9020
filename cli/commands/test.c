/* `sandbox test`: submits each reflex with its pytest suite, and prints the results through
 * view/suite.c. */
#include "cli/batch.h"
#include "cli/command.h"
#include "cli/view/junit.h"
#include "cli/view/suite.h"
#include "cli/workspace/bundles.h"

typedef struct {
    bool as_json;
    buffer_t junit;
} testing_t;

static int show_suite(void *context, const run_t *run)
{
    testing_t *testing = context;
    return suite_show(run, testing->as_json, &testing->junit);
}

static int command_sandbox_test(invocation_t *invocation)
{
    fault_t *fault = &invocation->fault;
    CLEANUP(inputs_free) inputs_t none = {0};
    CLEANUP(targets_free) targets_t targets = {0};
    CLEANUP(batch_free) batch_t batch = {invocation};
    if (inputs_load(&none, NULL, NULL, fault) < 0 ||
        targets_load(&targets, &invocation->session, invocation->arguments,
                     invocation->argument_count, fault) < 0 ||
        bundles_attach_suites(&invocation->session, &targets, fault) < 0 ||
        bundles_attach_environments(&invocation->session, &targets,
                                    invocation_option(invocation, &option_env), fault) < 0)
        return fault_code(fault);

    testing_t testing = {invocation->json};
    const char *junit_path = invocation_option(invocation, &option_junit);
    int r = batch_submit(&batch, &targets, &none);
    if (r == 0)
        r = batch_collect(&batch, true, show_suite, &testing);
    if (r >= 0 && junit_path && junit_write(junit_path, &testing.junit, fault) < 0)
        r = fault_code(fault);
    buffer_free(&testing.junit);
    return batch_conclude(&batch, r);
}

COMMAND(sandbox_test) = {
    .name = "sandbox test",
    .arguments = "REFLEX...",
    .options = OPTIONS(&option_env, &option_timeout, &option_junit, &option_on),
    .summary = "Run each reflex's tests/reflex/NAME_tests.py under pytest, isolated",
    .help = TARGETS_HELP "  reflex sandbox test summarize_invoice\n"
                         "  reflex sandbox test reflexes/sandbox --junit report.xml\n",
    .position = 30,
    .run = command_sandbox_test,
};
