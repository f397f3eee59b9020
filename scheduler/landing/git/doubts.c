#include "scheduler/landing/git/doubts.h"

#include <jansson.h>

#include "base/text.h"
#include "rules/landing/placement.h"

/* A file that two trees both have, perhaps under different paths. */
typedef struct {
    object_id_t old_blob, new_blob;
    bytes_t old_path, new_path;
} edit_t;

static int list_edits(mirror_t *self, const char *from, const char *to, answer_t *ret_answer,
                      fault_t *fault)
{
    command_t command = {WORDS("git", "diff-tree", "-r", "-z", "--find-renames", "--diff-filter=MR",
                               "--ignore-submodules", from, to)};
    return local_run(self, command, NULL, ret_answer, fault);
}

/* git describes an edit as ":OLD_MODE NEW_MODE OLD_ID NEW_ID STATUS", and then gives its path, or
 * both paths of a rename. This skips the files whose content is the same in both trees. */
static bool next_edit(bytes_t *rest, edit_t *edit)
{
    for (bytes_t how, mode, old_id, new_id;
         bytes_split(rest, '\0', &how) && bytes_split(rest, '\0', &edit->old_path) &&
         bytes_split(&how, ' ', &mode) && bytes_split(&how, ' ', &mode) &&
         bytes_split(&how, ' ', &old_id) && bytes_split(&how, ' ', &new_id);) {
        edit->new_path = edit->old_path;
        if (bytes_is(bytes_slice(how, 0, 1), "R"))
            bytes_split(rest, '\0', &edit->new_path);
        if (!bytes_equal(old_id, new_id))
            return object_id_parse(old_id, &edit->old_blob) &&
                   object_id_parse(new_id, &edit->new_blob);
    }
    return false;
}

static int read_blob(mirror_t *self, const char *blob, answer_t *ret_answer, fault_t *fault)
{
    return local_run(self, (command_t){WORDS("git", "cat-file", "blob", blob)}, NULL, ret_answer,
                     fault);
}

/* The change has made the old blob of `merge` out of the blob `original`. */
static int check_file(mirror_t *self, const char *original, const edit_t *merge, buffer_t *paths,
                      fault_t *fault)
{
    CLEANUP(answer_free) answer_t diff = {0}, changed = {0}, merged = {0};
    command_t command = {WORDS("git", "diff", "--unified=0", "--text", "--no-ext-diff",
                               "--no-textconv", original, merge->old_blob.text)};
    if (local_run(self, command, NULL, &diff, fault) < 0 ||
        read_blob(self, merge->old_blob.text, &changed, fault) < 0 ||
        read_blob(self, merge->new_blob.text, &merged, fault) < 0)
        return fault_code(fault);
    if (!placement_is_certain(buffer_bytes(&diff.output), buffer_bytes(&changed.output),
                              buffer_bytes(&merged.output))) {
        text_add_clean(paths, merge->new_path);
        buffer_append(paths, "", 1);
    }
    return 0;
}

/* Only a file that the change edits, and that the merge has edited further, can be in doubt. */
int doubts_find(mirror_t *self, const char *change, const char *tree, buffer_t *paths,
                fault_t *fault)
{
    CLEANUP(memory_free) char *base = string_format("%s^", change);
    CLEANUP(answer_free) answer_t by_change = {0}, by_merge = {0};
    json_auto_t *originals = json_object();
    edit_t edit;
    if (list_edits(self, base, change, &by_change, fault) < 0)
        return fault_code(fault);
    for (bytes_t rest = buffer_bytes(&by_change.output); next_edit(&rest, &edit);)
        json_object_setn_new_nocheck(originals, edit.new_path.data, edit.new_path.size,
                                     json_string(edit.old_blob.text));
    if (json_object_size(originals) == 0)
        return 0;
    if (list_edits(self, change, tree, &by_merge, fault) < 0)
        return fault_code(fault);
    for (bytes_t rest = buffer_bytes(&by_merge.output); next_edit(&rest, &edit);) {
        const char *original =
            json_string_value(json_object_getn(originals, edit.old_path.data, edit.old_path.size));
        if (original && check_file(self, original, &edit, paths, fault) < 0)
            return fault_code(fault);
    }
    return 0;
}
