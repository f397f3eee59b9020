/* `patch submit` and `patch show`. The first uploads a patch, with its base unless that is a
 * project's branch, and the fleet judges it. view/patch.c prints the verdict. */
#include "cli/view/patch.h"
#include "cli/command.h"
#include "cli/mail.h"
#include "cli/repository.h"
#include "cli/view/thresholds.h"

static const option_t option_bot = {"bot", "BOT", "whose thresholds decide"};
static const option_t option_roi_before = {"roi-before", "X",
                                           "the ROI of the base, for a bot with no roi_command"};
static const option_t option_roi_after = {"roi-after", "Y", "and that with the patch"};
static const option_t option_strategy = {"strategy", "S",
                                         "what made the patch; the policy learns from its verdict"};
static const option_t option_prompt = {"prompt", "TEXT",
                                       "what the engine asked for, for the record"};
static const option_t option_task = {"task", "NAME", "a task whose hidden tests must pass"};
static const option_t option_project = {"project", "NAME",
                                        "the project whose branch is the base, and is landed on"};
static const option_t option_land = {"land", NULL, "land the patch once it is accepted"};
static const option_t option_message = {"message", "TEXT", "the message of the patch's commit"};

/* Each of the other three options names something in a clone, so the sender has chosen a base. */
static bool is_on_branch(const invocation_t *invocation)
{
    return invocation_option(invocation, &option_project) &&
           !invocation_option(invocation, &option_repo) &&
           !invocation_option(invocation, &option_base) &&
           !invocation_option(invocation, &option_head);
}

static void pack_landing(const invocation_t *invocation, bytes_t patch, packer_t *out)
{
    const char *message = invocation_option(invocation, &option_message);
    CLEANUP(memory_free) char *mailed = message ? NULL : mail_messages(patch);
    pack_string(out, "project", invocation_option(invocation, &option_project));
    pack_bool(out, "land", invocation_option(invocation, &option_land));
    pack_string(out, "message", message ? message : mailed);
}

static int read_patch(invocation_t *invocation, const char *path, buffer_t *out)
{
    if (!path == !invocation_option(invocation, &option_head))
        return fault_set(&invocation->fault, -EINVAL,
                         "give a patch's FILE (- for standard input) or --head REV%s",
                         path ? ", not both" : "");
    if (!path)
        return repository_diff(invocation, out);
    int r = inputs_read_file(path, PAYLOAD_VALUE_MAX, out, &invocation->fault);
    return r == -EFBIG ? fault_set(&invocation->fault, r,
                                   "%s is far past the limit on a patch (REFLEX_PATCH_MB)", path)
                       : r;
}

static int submit(invocation_t *invocation, message_t **ret_reply)
{
    const char *path = invocation->argument_count > 0 ? invocation->arguments[0] : NULL;
    if (!invocation_option(invocation, &option_bot))
        return fault_set(&invocation->fault, -EINVAL,
                         "give --bot, the name whose thresholds decide");
    CLEANUP(packer_free) packer_t arguments = {0};
    CLEANUP(buffer_free) buffer_t text = {0};
    CLEANUP(buffer_free) buffer_t diff = {0};
    CLEANUP(buffer_free) buffer_t tarball = {0};
    pack_map(&arguments, NULL);
    if (invocation_pack_real(invocation, &option_roi_before, "roi_before", &arguments) < 0 ||
        invocation_pack_real(invocation, &option_roi_after, "roi_after", &arguments) < 0 ||
        read_patch(invocation, path, &text) < 0 ||
        (is_on_branch(invocation) ? session_connect(&invocation->session, &invocation->fault)
                                  : repository_send(invocation, false, path, &tarball)) < 0 ||
        payload_make(client_chunks(invocation->session.client), buffer_bytes(&text), &diff,
                     &invocation->fault) < 0)
        return fault_code(&invocation->fault);
    pack_string(&arguments, "bot", invocation_option(invocation, &option_bot));
    pack_binary(&arguments, "tree", buffer_bytes(&tarball));
    pack_binary(&arguments, "diff", buffer_bytes(&diff));
    pack_string(&arguments, "strategy", invocation_option(invocation, &option_strategy));
    pack_string(&arguments, "scrutiny", invocation_option(invocation, &option_scrutiny));
    pack_string(&arguments, "prompt", invocation_option(invocation, &option_prompt));
    pack_string(&arguments, "task", invocation_option(invocation, &option_task));
    invocation_pack_values(invocation, &option_must_pass, "must_pass", &arguments);
    pack_landing(invocation, buffer_bytes(&text), &arguments);
    return invocation_call(invocation, OP_patch_submit, &arguments, ret_reply);
}

static int command_patch_submit(invocation_t *invocation)
{
    CLEANUP(message_destroy) message_t *reply = NULL;
    if (submit(invocation, &reply) < 0)
        return fault_code(&invocation->fault);
    int64_t id = wire_int(message_body(reply), "id");
    thresholds_note_surprises(&invocation->session, invocation_option(invocation, &option_bot),
                              message_body(reply));
    if (invocation_option(invocation, &option_no_wait)) {
        printf(invocation->json ? "{\"id\":%" PRId64 "}\n" : "%" PRId64 "\n", id);
        return STATUS_OK;
    }
    int r = invocation_option(invocation, &option_land)
                ? patch_show_landed(invocation, id)
                : patch_show(invocation, id, PATCH_ONCE_JUDGED, false);
    return r < 0 ? fault_wrap(&invocation->fault, "patch %" PRId64 " goes on without this command",
                              id)
                 : r;
}

COMMAND(patch_submit) = {
    .name = "patch submit",
    .arguments = "[FILE]",
    .options = OPTIONS(&option_no_wait, &option_bot, &option_project, &option_land, &option_message,
                       &option_repo, &option_base, &option_head, &option_roi_before,
                       &option_roi_after, &option_strategy, &option_prompt, &option_must_pass,
                       &option_task, &option_scrutiny),
    .summary = "Judge a patch by its repository's tests and its bot's thresholds",
    .help =
        "FILE, or - for standard input, is the output of git diff, git format-patch or diff "
        "-u. The\n"
        "repository is only read. With --project the base is its branch, and no clone is needed,\n"
        "unless you choose a base with --repo, --base or --head. Exit status: 0 accepted (with\n"
        "--land, landed), 1 rejected or failed to land, 2 invalid, 3 a person decides.\n\n"
        "  reflex patch submit fix.diff --bot tuner --project shop --land --message 'Fix it'\n"
        "  git diff | reflex patch submit - --bot tuner --repo .\n"
        "  reflex patch submit --base main --head fix --bot tuner --repo ../shop --json\n",
    .position = 180,
    .run = command_patch_submit,
};

static int command_patch_show(invocation_t *invocation)
{
    int64_t id;
    if (invocation_id(invocation, &id) < 0)
        return -EINVAL;
    return patch_show(
        invocation, id,
        invocation_option(invocation, &option_wait) ? PATCH_ONCE_FINAL : PATCH_AS_IT_IS, false);
}

COMMAND(patch_show) = {
    .name = "patch show",
    .arguments = "ID",
    .options = OPTIONS(&option_wait),
    .summary = "Show a patch's verdict, and its landing",
    .help = "  reflex patch show 12 --wait\n",
    .position = 190,
    .run = command_patch_show,
};
