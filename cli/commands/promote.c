/* `promote`: asks the fleet to take reflexes through the stages of promotion, waits for each, and
 * updates the workspace. view/promotion.c prints the stages. */
#include "cli/command.h"
#include "cli/view/promotion.h"
#include "cli/view/terminal.h"
#include "cli/workspace/bundles.h"
#include "cli/workspace/derived.h"

static const option_t option_summary = {"summary", "TEXT",
                                        "for the changelog, in place of the docstring"};
static const option_t option_replay = {
    "replay", "N", "also compare it with the serving version on N recent real inputs"};
static const option_t option_force = {"force", NULL,
                                      "skip the stages; for an admin, with a --reason"};
static const option_t option_skip = {
    "skip", "STAGE", "with --force: skip only this stage, or these", .repeats = true};

/* Whether this command's environment has the setting. If it does not, the fleet's own value
 * applies. */
static bool is_set(const char *setting)
{
    const char *given = getenv(setting);
    return given && given[0];
}

static void pack_setting(packer_t *out, const char *key, const char *setting, int64_t value)
{
    if (is_set(setting))
        pack_int(out, key, value);
}

static void note_if_overruled(const char *setting, int64_t asked, int64_t applied)
{
    if (is_set(setting) && asked < applied)
        terminal_note("%s was %" PRId64 " for this promotion; only an admin can lower it", setting,
                      applied);
}

static int request(invocation_t *invocation, const target_t *target, int64_t *ret_id)
{
    const settings_t *settings = &invocation->session.settings;
    CLEANUP(packer_free) packer_t arguments = {0};
    pack_map(&arguments, NULL);
    target_pack(target, &arguments);
    pack_string(&arguments, "summary", invocation_option(invocation, &option_summary));
    pack_setting(&arguments, "threat_intensity", "THREAT_INTENSITY", settings->threat_intensity);
    pack_setting(&arguments, "security_level", "SECURITY_LEVEL", settings->security_level);
    pack_string(&arguments, "scrutiny", invocation_option(invocation, &option_scrutiny));
    pack_bool(&arguments, "force", invocation_option(invocation, &option_force));
    pack_string(&arguments, "class", invocation_option(invocation, &option_class));
    pack_array(&arguments, "skip");
    for (bytes_t rest = bytes_of(invocation_option(invocation, &option_skip)), name;
         bytes_split(&rest, ',', &name);)
        pack_text(&arguments, NULL, name);
    pack_end(&arguments);

    CLEANUP(message_destroy) message_t *reply = NULL;
    int r = invocation_pack_number(invocation, &option_replay, 1, REPLAY_INPUTS_MAX, "replay",
                                   &arguments);
    if (r >= 0)
        r = invocation_call(invocation, OP_promotion_request, &arguments, &reply);
    if (r < 0)
        return r;
    *ret_id = wire_int(message_body(reply), "id");
    if (wire_bytes(message_body(reply), "warning").size > 0)
        terminal_note("%.*s", WIRE_FORMAT(message_body(reply), "warning"));
    if (wire_bool(message_body(reply), "repeated"))
        terminal_note("%s is not judged again: promotion %" PRId64
                      " has verified this content, or is at work on it",
                      target->name, *ret_id);
    return 0;
}

static int load(invocation_t *invocation, targets_t *targets)
{
    session_t *session = &invocation->session;
    fault_t *fault = &invocation->fault;
    const char *environment = invocation_option(invocation, &option_env),
               *skip = invocation_option(invocation, &option_skip);
    if (environment && strchr(environment, ','))
        return fault_set(fault, -EINVAL,
                         "a promotion is judged in one environment; give --env once");
    if (skip && !skip[0])
        return fault_set(fault, -EINVAL, "--skip is empty; name a stage");
    if (targets_load(targets, session, invocation->arguments, invocation->argument_count, fault) <
            0 ||
        bundles_attach_suites(session, targets, fault) < 0 ||
        bundles_attach_environments(session, targets, environment, fault) < 0)
        return fault_code(fault);
    return 0;
}

static int await(invocation_t *invocation, int64_t id, bool *promoted_any)
{
    bool wait = !invocation_option(invocation, &option_no_wait);
    CLEANUP(message_destroy) message_t *reply = NULL;
    int r = promotion_fetch(invocation, id, wait, &reply);
    if (r < 0)
        return fault_wrap(&invocation->fault, "promotion %" PRId64 " goes on without this command",
                          id);
    wire_t *promotion = message_body(reply);
    const settings_t *settings = &invocation->session.settings;
    note_if_overruled("THREAT_INTENSITY", settings->threat_intensity,
                      wire_int(promotion, "threat_intensity"));
    note_if_overruled("SECURITY_LEVEL", settings->security_level,
                      wire_int(promotion, "security_level"));
    int status = promotion_show(invocation, promotion);
    if (status == STATUS_OK) {
        *promoted_any = true;
        derived_follow(&invocation->session, wire_bytes(promotion, "reflex"), 0);
    }
    return !wait && status == STATUS_WAITING ? STATUS_OK : status;
}

static int command_promote(invocation_t *invocation)
{
    CLEANUP(targets_free) targets_t targets = {0};
    if (load(invocation, &targets) < 0)
        return fault_code(&invocation->fault);

    /* All the promotions are requested before any is awaited, so that the fleet works on them
     * together. */
    int status = STATUS_OK;
    CLEANUP(memory_free) int64_t *ids = memory_new(targets.count, sizeof(*ids));
    for (size_t i = 0; i < targets.count; i++) {
        int r = request(invocation, &targets.items[i], &ids[i]);
        if (r < 0 && (targets.count == 1 || r == -ENOTCONN || r == -EINVAL))
            return r;
        if (r < 0) {
            terminal_note("%s: %s", targets.items[i].name, invocation->fault.message);
            status = STATUS_REFUSED;
        }
    }
    bool promoted_any = false;
    for (size_t i = 0; i < targets.count; i++) {
        int r = ids[i] ? await(invocation, ids[i], &promoted_any) : STATUS_REFUSED;
        if (r < 0)
            return r;
        status = MAX(status, r);
    }
    if (invocation_option(invocation, &option_env) && status != STATUS_FAILED &&
        status != STATUS_REFUSED)
        terminal_note("the environment was only for judging; `reflex run` brings none");
    if (promoted_any)
        derived_follow(&invocation->session, BYTES_NONE, DERIVED_TRUST | DERIVED_CHANGELOG);
    return status;
}

COMMAND(promote) = {
    .name = "promote",
    .arguments = "REFLEX...",
    .options = OPTIONS(&option_env, &option_no_wait, &option_summary, &option_scrutiny,
                       &option_replay, &option_force, &option_skip, &option_class, &option_reason),
    .summary = "Take a reflex through the stages that make it verified",
    .help = "It shows each stage with its verdict. After Ctrl-C the promotion goes on; the same "
            "command\n"
            "shows it again.\n\n"
            "  reflex promote summarize_invoice\n"
            "  reflex promote summarize_invoice --replay 100\n"
            "  reflex promote hotfix --force --skip resources --reason 'slower on purpose'\n",
    .position = 70,
    .run = command_promote,
};
