/* `init`: writes the starter files of a workspace. The build embeds them from examples/. */
#include "base/embedded.h"
#include "base/file.h"
#include "cli/command.h"
#include "cli/view/json.h"
#include "cli/view/terminal.h"
#include "cli/workspace/workspace.h"

extern const embedded_t starter_files[];

static int create(invocation_t *invocation, const embedded_t *file)
{
    const char *root = invocation->session.root;
    CLEANUP(memory_free) char *path = string_format("%s/%s", root, file->path);
    /* The example reflex may have moved to another folder, as when it was promoted. */
    CLEANUP(memory_free)
    char *moved =
        workspace_is_python(file->path) ? workspace_find(root, workspace_stem(file->path)) : NULL;
    int r = moved ? -EEXIST : file_make_parents(AT_FDCWD, path, &invocation->fault);
    if (r == 0)
        r = file_write(AT_FDCWD, path, O_CREAT | O_EXCL, bytes_of(file->text), &invocation->fault);
    if (r < 0 && r != -EEXIST)
        return r;
    if (invocation->json)
        printf("{\"path\":\"%s\",\"created\":%s}\n", file->path, r == 0 ? "true" : "false");
    else
        printf("%s %s\n", r == 0 ? "created" : "kept   ", file->path);
    return 0;
}

static int command_init(invocation_t *invocation)
{
    CLEANUP(memory_free)
    char *verified = string_format("%s/reflexes/verified/", invocation->session.root);
    int r = file_make_parents(AT_FDCWD, verified, &invocation->fault);
    for (const embedded_t *file = starter_files; r == 0 && file->path; file++)
        r = create(invocation, file);
    if (r == 0 && !invocation->json)
        puts("\nNext:\n"
             "  reflex sandbox run summarize_invoice --input '{\"amounts\": [40, 60], "
             "\"tax_rate\": 0.2}'\n"
             "  reflex promote summarize_invoice");
    return r;
}

COMMAND(init) = {
    .name = "init",
    .summary = "Make this folder a workspace, with an example and its test",
    .help = "Files that exist are left as they are.\n\n"
            "  mkdir my-reflexes && cd my-reflexes && reflex init\n",
    .position = 10,
    .run = command_init,
};
