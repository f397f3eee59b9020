/* `bot report` and `policy next`: the commands by which a self-coding bot reports its health and
 * asks which strategy to try. */
#include "cli/batch.h"
#include "cli/command.h"
#include "cli/view/json.h"
#include "cli/view/thresholds.h"

static const option_t option_roi = {"roi", "X", "its return on investment now"};
static const option_t option_errors = {"errors", "N", "its errors"};
static const option_t option_test_failures = {"test-failures", "N", "its failing tests"};
static const option_t option_seed = {"seed", "N", "for the random choice, to repeat one"};

static void print_health(wire_t *reply)
{
    json_auto_t *health = json_of(wire_bytes(reply, "health"));
    outcome_t like = wire_bool(reply, "degraded") ? OUTCOME_ERROR : OUTCOME_OK;
    terminal_print(outcome_style(like), "%s ", outcome_mark(like));
    terminal_write(stdout, BOLD, wire_bytes(reply, "bot"));
    terminal_print(outcome_style(like), "  %s\n", like == OUTCOME_OK ? "healthy" : "degraded");
    const char *name;
    const json_t *reading;
    json_object_foreach (json_object_get(health, "reading"), name, reading) {
        const json_t *before = json_object_get(json_object_get(health, "before"), name);
        const char *breach = json_text_of(json_object_get(health, "breached"), name);
        if (!json_is_number(reading) && !breach[0])
            continue;
        terminal_print(PLAIN, "  %-15s", name);
        if (!json_is_number(reading))
            terminal_print(PLAIN, "not in this reading");
        else if (!json_is_number(before))
            terminal_print(PLAIN, "%.10g, which begins its baseline", json_number_value(reading));
        else
            terminal_print(
                PLAIN, "%.10g against a baseline of %.6g (%+.6g)", json_number_value(reading),
                json_number_value(before),
                json_number_value(json_object_get(json_object_get(health, "delta"), name)));
        terminal_print(RED, "%s%s\n", breach[0] ? "  past " : "", breach);
    }
}

static int command_bot_report(invocation_t *invocation)
{
    CLEANUP(packer_free) packer_t arguments = {0};
    CLEANUP(message_destroy) message_t *reply = NULL;
    pack_map(&arguments, NULL);
    pack_string(&arguments, "bot", invocation->arguments[0]);
    if (invocation_pack_real(invocation, &option_roi, "roi", &arguments) < 0 ||
        invocation_pack_real(invocation, &option_errors, "errors", &arguments) < 0 ||
        invocation_pack_real(invocation, &option_test_failures, "test_failures", &arguments) < 0 ||
        invocation_call(invocation, OP_bot_report, &arguments, &reply) < 0)
        return fault_code(&invocation->fault);
    wire_t *body = message_body(reply);
    thresholds_note_surprises(&invocation->session, invocation->arguments[0], body);
    if (!invocation->json)
        print_health(body);
    else if (invocation_print(invocation, OP_bot_report, body) < 0)
        return fault_code(&invocation->fault);
    return wire_bool(body, "degraded") ? STATUS_FAILED : STATUS_OK;
}

COMMAND(bot_report) = {
    .name = "bot report",
    .arguments = "BOT",
    .options = OPTIONS(&option_roi, &option_errors, &option_test_failures),
    .summary = "Compare a reading with a bot's baseline",
    .help = "Exit status 1 means that the bot is degraded.\n\n"
            "  reflex bot report tuner --roi 0.93 --errors 0\n",
    .position = 240,
    .run = command_bot_report,
};

static int ask_policy(invocation_t *invocation, int64_t planner_run, message_t **ret_reply)
{
    CLEANUP(packer_free) packer_t arguments = {0};
    pack_map(&arguments, NULL);
    pack_string(&arguments, "bot", invocation->arguments[0]);
    pack_strings(&arguments, "strategies", invocation->arguments + 1,
                 invocation->argument_count - 1);
    pack_int(&arguments, "planner_run", planner_run);
    if (invocation_pack_number(invocation, &option_seed, 0, INT64_MAX, "seed", &arguments) < 0)
        return -EINVAL;
    return invocation_call(invocation, OP_policy_next, &arguments, ret_reply);
}

static int ignore_run(void *context, const run_t *run)
{
    (void)context, (void)run;
    return STATUS_OK;
}

static int command_policy_next(invocation_t *invocation)
{
    CLEANUP(message_destroy) message_t *reply = NULL;
    int r = ask_policy(invocation, 0, &reply);
    /* A bot with a meta planner gets the id of the planner's run first, and asks again once that
     * run has ended. */
    if (r == 0 && !wire_get(message_body(reply), "strategy")) {
        int64_t planner_run = wire_int(message_body(reply), "planner_run");
        batch_t batch = {invocation, &planner_run, 1};
        message_destroy(&reply);
        r = batch_conclude(&batch, batch_collect(&batch, true, ignore_run, NULL));
        if (r == 0)
            r = ask_policy(invocation, planner_run, &reply);
    }
    if (r < 0)
        return r;
    if (invocation->json)
        json_print_wire(message_body(reply));
    else
        terminal_print(PLAIN, "%.*s\n", WIRE_FORMAT(message_body(reply), "strategy"));
    return STATUS_OK;
}

COMMAND(policy_next) = {
    .name = "policy next",
    .arguments = "BOT STRATEGY...",
    .options = OPTIONS(&option_seed),
    .summary = "Say which strategy a bot should try next",
    .help = "It learns from the verdicts on patches that were submitted with --strategy.\n\n"
            "  reflex policy next tuner inline cache rewrite\n",
    .position = 250,
    .run = command_policy_next,
};
