#include "cli/view/artifacts.h"

#include <sys/stat.h>

#include "cli/saving.h"
#include "cli/view/terminal.h"

int artifacts_check_folder(invocation_t *invocation)
{
    const char *folder = invocation_option(invocation, &option_artifacts);
    struct stat status;
    if (!folder)
        return 0;
    if (!folder[0])
        return fault_set(&invocation->fault, -EINVAL, "--artifacts is empty; name a folder");
    if (stat(folder, &status) < 0)
        return errno == ENOENT
                   ? 0
                   : fault_errno(&invocation->fault, "cannot use --artifacts %s", folder);
    if (!S_ISDIR(status.st_mode))
        return fault_set(&invocation->fault, -EINVAL, "--artifacts must be a folder, and %s is not",
                         folder);
    return 0;
}

int artifacts_save(invocation_t *invocation, wire_t *run)
{
    const char *folder = invocation_option(invocation, &option_artifacts);
    if (!folder)
        return 0;
    fault_t *fault = &invocation->fault;
    const chunk_store_t *store = client_chunks(invocation->session.client);
    CLEANUP(packer_free) packer_t arguments = {0};
    CLEANUP(message_destroy) message_t *reply = NULL;
    CLEANUP(buffer_free) buffer_t manifest = {0};
    pack_map(&arguments, NULL);
    pack_int(&arguments, "id", wire_int(run, "id"));
    if (invocation_call(invocation, OP_ci_artifacts, &arguments, &reply) < 0 ||
        payload_read(store, wire_bytes(message_body(reply), "files"), &manifest, fault) < 0 ||
        saving_update_tree(buffer_bytes(&manifest), store, folder, fault) < 0)
        return fault_wrap(fault, "the artifacts of CI run %" PRId64, wire_int(run, "id"));
    if (manifest.size == 0 && wire_get(run, "status") && !wire_get(run, "reason"))
        terminal_note("the run has no artifacts; `artifacts:` in a reflex.yaml names them");
    return 0;
}
