#include "cli/workspace/derived.h"

#include "base/file.h"
#include "base/tree.h"
#include "cli/targets.h"
#include "cli/view/json.h"
#include "cli/view/terminal.h"
#include "cli/workspace/placement.h"
#include "cli/workspace/workspace.h"

#define RUN_LOG_RUNS 1000

static int write_file(const session_t *session, const char *inside, bytes_t content, fault_t *fault)
{
    CLEANUP(memory_free) char *path = string_format("%s/%s", session->root, inside);
    if (!tree_path_is_safe(bytes_of(inside)))
        return fault_set(fault, -EINVAL, "the path '%s' does not stay inside the workspace",
                         inside);
    int r = file_make_parents(AT_FDCWD, path, fault);
    return r < 0 ? r : file_replace(path, 0666, content, fault);
}

/* An item a line, with only `fields` if there are any. */
static int write_array(const session_t *session, const char *inside, const listing_t *listing,
                       bool reversed, const char *const *fields, fault_t *fault)
{
    CLEANUP(buffer_free) buffer_t text = {0};
    buffer_format(&text, "[");
    for (size_t i = 0; i < listing->count; i++) {
        wire_t *item = listing->items[reversed ? listing->count - 1 - i : i];
        buffer_format(&text, "%s\n  %s", i ? "," : "", fields ? "{" : "");
        if (fields)
            json_add_members(&text, item, fields);
        else
            json_add_wire(&text, item);
        buffer_format(&text, "%s", fields ? "}" : "");
    }
    buffer_format(&text, "\n]\n");
    return write_file(session, inside, buffer_bytes(&text), fault);
}

static int write_trust(session_t *session, fault_t *fault)
{
    CLEANUP(listing_free) listing_t reflexes = {0};
    if (listing_fetch(&reflexes, session, OP_reflex_list, BYTES_NONE, SIZE_MAX, fault) < 0)
        return fault_code(fault);
    CLEANUP(buffer_free) buffer_t text = {0};
    buffer_format(&text, "{");
    for (size_t i = 0; i < reflexes.count; i++) {
        buffer_format(&text, "%s\n  ", i ? "," : "");
        text_add_json(&text, wire_bytes(reflexes.items[i], "name"));
        buffer_format(&text, ": %" PRId64, wire_int(reflexes.items[i], "trust"));
    }
    buffer_format(&text, "\n}\n");
    return write_file(session, "reflexes/trust_scores.json", buffer_bytes(&text), fault);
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

/* As write_array(), for a record that only ever grows. */
static int write_record(const session_t *session, const char *inside, const listing_t *listing,
                        const char *const *fields, const char *const keys[2], fault_t *fault)
{
    CLEANUP(memory_free) char *path = string_format("%s/%s", session->root, inside);
    if (has_more(path, listing, keys) && placement_set_aside(path, fault) < 0)
        return fault_code(fault);
    return write_array(session, inside, listing, false, fields, fault);
}

static int write_changelog(session_t *session, fault_t *fault)
{
    static const char *const fields[] = {"reflex", "promoted_on",   "version", "summary",
                                         "author", "model_summary", NULL};
    CLEANUP(listing_free) listing_t entries = {0};
    if (listing_fetch(&entries, session, OP_changelog_list, BYTES_NONE, SIZE_MAX, fault) < 0)
        return fault_code(fault);
    return write_record(session, "reflexes/changelog.json", &entries, fields,
                        (const char *[]){"reflex", "promoted_on"}, fault);
}

static int write_run_log(session_t *session, fault_t *fault)
{
    CLEANUP(listing_free) listing_t runs = {0};
    if (listing_fetch(&runs, session, OP_run_list, BYTES_NONE, RUN_LOG_RUNS, fault) < 0)
        return fault_code(fault);
    return write_array(session, "reflexes/sandbox/logs/reflex_run_log.json", &runs, true, NULL,
                       fault);
}

static int write_shared(session_t *session, unsigned shared, fault_t *fault)
{
    if ((shared & DERIVED_TRUST && write_trust(session, fault) < 0) ||
        (shared & DERIVED_CHANGELOG && write_changelog(session, fault) < 0) ||
        (shared & DERIVED_RUN_LOG && write_run_log(session, fault) < 0))
        return fault_code(fault);
    return 0;
}

static char *history_path(bytes_t name, bytes_t stem, const char *extension)
{
    return string_format("reflex_sandbox/history/%.*s/%.*s.%s", BYTES_FORMAT(name),
                         BYTES_FORMAT(stem), extension);
}

static int write_source(session_t *session, bytes_t name, wire_t *version, const char *label_key,
                        fault_t *fault)
{
    bytes_t label = wire_bytes(version, label_key);
    CLEANUP(memory_free) char *inside = history_path(name, label, "py");
    CLEANUP(memory_free) char *path = string_format("%s/%s", session->root, inside);
    if (workspace_file_is(path, wire_bytes(version, "source_sha256")))
        return 0;
    CLEANUP(buffer_free) buffer_t source = {0};
    if (targets_fetch(session, name, label, "source", &source, fault) < 0 ||
        placement_set_aside(path, fault) < 0)
        return fault_code(fault);
    return write_file(session, inside, buffer_bytes(&source), fault);
}

static int write_performance(session_t *session, bytes_t name, fault_t *fault)
{
    CLEANUP(memory_free) char *word = string_format("%.*s.py", BYTES_FORMAT(name));
    CLEANUP(message_destroy) message_t *reply = NULL;
    if (targets_ask(session, OP_reflex_metrics, word, NULL, &reply, fault) < 0)
        return fault_code(fault);
    CLEANUP(buffer_free) buffer_t text = {0};
    json_add_wire(&text, message_body(reply));
    buffer_format(&text, "\n");
    CLEANUP(memory_free)
    char *inside = string_format("reflex_sandbox/performance/%.*s.json", BYTES_FORMAT(name));
    return write_file(session, inside, buffer_bytes(&text), fault);
}

static int update_reflex(session_t *session, bytes_t name, fault_t *fault)
{
    CLEANUP(listing_free) listing_t versions = {0};
    if (listing_fetch(&versions, session, OP_reflex_history, name, SIZE_MAX, fault) < 0 ||
        placement_update(session, name, &versions, fault) < 0)
        return fault_code(fault);
    for (size_t i = 0; i < versions.count; i++)
        if (write_source(session, name, versions.items[i], "version", fault) < 0 ||
            write_source(session, name, versions.items[i], "first_version", fault) < 0)
            return fault_code(fault);
    CLEANUP(memory_free) char *inside = history_path(name, bytes_of("versions"), "json");
    int r = write_record(session, inside, &versions, NULL,
                         (const char *[]){"first_version", "created_at"}, fault);
    return r < 0 ? r : write_performance(session, name, fault);
}

void derived_follow(session_t *session, bytes_t name, unsigned shared)
{
    fault_t fault;
    if (workspace_exists(session->root) &&
        ((name.data && update_reflex(session, name, &fault) < 0) ||
         write_shared(session, shared, &fault) < 0))
        terminal_note("the workspace is not up to date: %s; `reflex sync` tries again",
                      fault.message);
}

int derived_rebuild(session_t *session, fault_t *fault)
{
    CLEANUP(listing_free) listing_t reflexes = {0};
    if (listing_fetch(&reflexes, session, OP_reflex_list, BYTES_NONE, SIZE_MAX, fault) < 0)
        return fault_code(fault);
    for (size_t i = 0; i < reflexes.count; i++)
        if (update_reflex(session, wire_bytes(reflexes.items[i], "name"), fault) < 0)
            return fault_code(fault);
    return write_shared(session, DERIVED_ALL, fault) < 0 ? fault_code(fault) : (int)reflexes.count;
}
