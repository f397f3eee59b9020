/* Commits the files that an export job has saved. They go straight into git's objects, so no path
 * of a patch is ever a path on the scheduler's disk. */
#include <jansson.h>

#include "base/text.h"
#include "rules/repository/export.h"
#include "scheduler/landing/git/local.h"

#define PATH_BYTES_SHOWN 300

/* Every byte is escaped, so that no name can be read as a part of fast-import's language. */
static void add_path(buffer_t *script, const char *path)
{
    buffer_add(script, bytes_of("\""));
    for (; *path; path++)
        buffer_format(script, "\\%03o", (unsigned char)*path);
    buffer_add(script, bytes_of("\"\n"));
}

/* Writes the input of `git fast-import`, and makes each deleted path a key of `deleted`. The last
 * `reset` keeps git from writing the ref that a commit must name. */
static int write_script(const char *base, bytes_t exported, buffer_t *script, json_t *deleted,
                        fault_t *fault)
{
    buffer_format(script,
                  "commit refs/change\nmark :1\ncommitter Reflex <> " SCAFFOLD_TIME
                  "\ndata 0\nfrom %s\n",
                  base);
    exported_file_t file;
    int r;
    while ((r = export_next(&exported, &file, fault)) > 0) {
        if (file.mode == EXPORT_DELETED) {
            json_object_set_new(deleted, file.path, json_null());
            buffer_add(script, bytes_of("D "));
            add_path(script, file.path);
            continue;
        }
        buffer_format(script, "M %o inline ", file.mode);
        add_path(script, file.path);
        buffer_format(script, "data %zu\n", file.content.size);
        buffer_add(script, file.content);
        buffer_add(script, bytes_of("\n"));
    }
    buffer_add(script, bytes_of("\nget-mark :1\nreset refs/change\n\ndone\n"));
    return r;
}

static int explain(mirror_t *self, const char *base, const answer_t *answer, fault_t *fault)
{
    if (!strstr(answer->errors.data, "invalid path"))
        return local_explain(self, WORDS(base), answer, fault);
    CLEANUP(buffer_free) buffer_t quoted = {0};
    remote_quote(&self->remote, buffer_bytes(&answer->errors), &quoted);
    return fault_set(fault, -EBADMSG, "git would refuse to check out the patch's files (%s)",
                     quoted.data);
}

/* fast-import takes any name, but an index refuses .git in each of its spellings. */
static int check_names(mirror_t *self, const char *change, fault_t *fault)
{
    CLEANUP(answer_free) answer_t answer = {0};
    command_t command = {WORDS("git", "read-tree", "--dry-run", change)};
    if (local_try(self, command, NULL, &answer, fault) < 0)
        return fault_code(fault);
    return answer.status == 0 ? 0 : explain(self, change, &answer, fault);
}

/* A file replaces whatever stands in its way, which may be something that the job could not see.
 * git describes each change as ":OLD_MODE NEW_MODE OLD_ID NEW_ID STATUS", and then gives its path.
 */
static int check_losses(mirror_t *self, const char *base, const char *change, json_t *deleted,
                        fault_t *fault)
{
    CLEANUP(answer_free) answer_t answer = {0};
    command_t command = {WORDS("git", "diff-tree", "-r", "-z", "--no-renames", base, change)};
    if (local_run(self, command, NULL, &answer, fault) < 0)
        return fault_code(fault);
    for (bytes_t rest = buffer_bytes(&answer.output), how, path;
         bytes_split(&rest, '\0', &how) && how.size > 0 && bytes_split(&rest, '\0', &path);) {
        bool was_submodule = bytes_is(bytes_slice(how, 0, strlen(":160000")), ":160000");
        bool is_lost = how.data[how.size - 1] == 'D' && !json_object_get(deleted, path.data);
        if (!was_submodule && !is_lost)
            continue;
        CLEANUP(buffer_free) buffer_t shown = {0};
        text_add_printable(&shown, text_head(path, PATH_BYTES_SHOWN));
        return fault_set(fault, -EBADMSG,
                         was_submodule ? "the patch writes in the place of the submodule %s; send "
                                         "that change to the submodule's own repository"
                                       : "the patch would replace %s, which it does not delete",
                         shown.data);
    }
    return 0;
}

int mirror_make_change(mirror_t *self, const char *base, bytes_t exported, object_id_t *ret_change,
                       fault_t *fault)
{
    CLEANUP(buffer_free) buffer_t script = {0};
    CLEANUP(answer_free) answer_t answer = {0};
    json_auto_t *deleted = json_object();
    object_id_t change;
    if (write_script(base, exported, &script, deleted, fault) < 0)
        return fault_code(fault);
    command_t command = {WORDS("git", "fast-import", "--quiet", "--done"),
                         .input = buffer_bytes(&script)};
    if (local_try(self, command, WORDS(base), &answer, fault) < 0)
        return fault_code(fault);
    if (answer.status != 0 || !object_id_parse(buffer_bytes(&answer.output), &change))
        return explain(self, base, &answer, fault);
    if (check_names(self, change.text, fault) < 0 ||
        check_losses(self, base, change.text, deleted, fault) < 0)
        return fault_code(fault);
    *ret_change = change;
    return 0;
}
