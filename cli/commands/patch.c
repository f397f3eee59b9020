/* patch submit and patch show. */
#include "cli/view/patch.h"
#include "cli/repository.h"
#include "cli/view/thresholds.h"

static int read_patch(invocation_t *invocation, const char *path, buffer_t *out)
{
    if (!path == !invocation->options[OPTION_HEAD])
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
    char **options = invocation->options;
    const char *path = invocation->argument_count > 0 ? invocation->arguments[0] : NULL;
    if (!options[OPTION_BOT])
        return fault_set(&invocation->fault, -EINVAL,
                         "give --bot, the name whose thresholds decide");
    CLEANUP(packer_free) packer_t arguments = {0};
    CLEANUP(buffer_free) buffer_t text = {0};
    CLEANUP(buffer_free) buffer_t diff = {0};
    CLEANUP(buffer_free) buffer_t tarball = {0};
    pack_map(&arguments, NULL);
    if (invocation_pack_real(invocation, OPTION_ROI_BEFORE, "roi_before", &arguments) < 0 ||
        invocation_pack_real(invocation, OPTION_ROI_AFTER, "roi_after", &arguments) < 0 ||
        read_patch(invocation, path, &text) < 0 ||
        repository_send(invocation, false, path, &tarball) < 0 ||
        payload_make(client_chunks(invocation->session.client), buffer_bytes(&text), &diff,
                     &invocation->fault) < 0)
        return fault_code(&invocation->fault);
    pack_string(&arguments, "bot", options[OPTION_BOT]);
    pack_binary(&arguments, "tree", buffer_bytes(&tarball));
    pack_binary(&arguments, "diff", buffer_bytes(&diff));
    pack_string(&arguments, "strategy", options[OPTION_STRATEGY]);
    pack_string(&arguments, "prompt", options[OPTION_PROMPT]);
    return invocation_call(invocation, OP_patch_submit, &arguments, ret_reply);
}

int command_patch_submit(invocation_t *invocation)
{
    CLEANUP(message_destroy) message_t *reply = NULL;
    if (submit(invocation, &reply) < 0)
        return fault_code(&invocation->fault);
    int64_t id = wire_int(message_body(reply), "id");
    thresholds_note_surprises(&invocation->session, message_body(reply));
    if (invocation->options[OPTION_NO_WAIT]) {
        printf(invocation->json ? "{\"id\":%" PRId64 "}\n" : "%" PRId64 "\n", id);
        return STATUS_OK;
    }
    int r = patch_show(invocation, id, PATCH_ONCE_JUDGED, false);
    return r < 0 ? fault_wrap(&invocation->fault, "patch %" PRId64 " goes on without this command",
                              id)
                 : r;
}

int command_patch_show(invocation_t *invocation)
{
    int64_t id;
    if (invocation_id(invocation, &id) < 0)
        return -EINVAL;
    return patch_show(invocation, id,
                      invocation->options[OPTION_WAIT] ? PATCH_ONCE_FINAL : PATCH_AS_IT_IS, false);
}
