#include "cli/workspace/writing.h"

#include "base/file.h"
#include "base/tree.h"
#include "cli/view/json.h"
#include "cli/workspace/reflex_file.h"

int writing_file(const session_t *session, const char *inside, bytes_t content, fault_t *fault)
{
    CLEANUP(memory_free) char *path = string_format("%s/%s", session->root, inside);
    if (!tree_path_is_safe(bytes_of(inside)))
        return fault_set(fault, -EINVAL, "the path '%s' does not stay inside the workspace",
                         inside);
    int r = file_make_parents(AT_FDCWD, path, fault);
    return r < 0 ? r : file_replace(path, 0666, content, fault);
}

/* Writes an item on each line, with only `fields` unless that is NULL. */
static int write_array(const session_t *session, const char *inside, const listing_t *listing,
                       const char *const *fields, fault_t *fault)
{
    CLEANUP(buffer_free) buffer_t text = {0};
    buffer_format(&text, "[");
    for (size_t i = 0; i < listing->count; i++) {
        wire_t *item = listing->items[i];
        buffer_format(&text, "%s\n  %s", i ? "," : "", fields ? "{" : "");
        if (fields)
            json_add_members(&text, item, fields);
        else
            json_add_wire(&text, item);
        buffer_format(&text, "%s", fields ? "}" : "");
    }
    buffer_format(&text, "\n]\n");
    return writing_file(session, inside, buffer_bytes(&text), fault);
}

/* Whether the file has anything that the fleet does not, as in a clone of a workspace whose fleet
 * is new. It may then be the last copy. Items are told apart by the two `keys`. */
static bool has_more(const char *path, const listing_t *listing, const char *const keys[2])
{
    json_auto_t *written = json_load_file(path, 0, NULL);
    size_t found = 0;
    for (size_t i = 0; i < listing->count && found < json_array_size(written); i++) {
        bool is_same = true;
        for (size_t key = 0; key < 2; key++) {
            const char *text =
                json_string_value(json_object_get(json_array_get(written, found), keys[key]));
            is_same &= text && bytes_is(wire_bytes(listing->items[i], keys[key]), text);
        }
        found += is_same;
    }
    return !json_is_array(written) || found < json_array_size(written);
}

int writing_list(const session_t *session, const char *inside, const listing_t *listing,
                 const char *const *fields, const char *const keys[2], fault_t *fault)
{
    CLEANUP(memory_free) char *path = string_format("%s/%s", session->root, inside);
    if (has_more(path, listing, keys) && reflex_file_set_aside(path, fault) < 0)
        return fault_code(fault);
    return write_array(session, inside, listing, fields, fault);
}
