#include "cli/workspace/derived.h"

#include <sys/file.h>

#include "base/file.h"
#include "base/json_scan.h"
#include "cli/targets.h"
#include "cli/view/json.h"
#include "cli/view/terminal.h"
#include "cli/workspace/history.h"
#include "cli/workspace/reflex_file.h"
#include "cli/workspace/run_log.h"
#include "cli/workspace/workspace.h"
#include "cli/workspace/writing.h"

#define TRUST_SCORES "reflexes/trust_scores.json"
#define RUN_LOG "reflexes/sandbox/logs/reflex_run_log.json"
#define RUN_LOG_BYTES_MAX (128 * MIB)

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
    return writing_file(session, TRUST_SCORES, buffer_bytes(&text), fault);
}

static int write_changelog(session_t *session, fault_t *fault)
{
    static const char *const fields[] = {"reflex", "promoted_on",   "version", "summary",
                                         "author", "model_summary", NULL};
    CLEANUP(listing_free) listing_t entries = {0};
    if (listing_fetch(&entries, session, OP_changelog_list, BYTES_NONE, SIZE_MAX, fault) < 0)
        return fault_code(fault);
    return writing_list(session, "reflexes/changelog.json", &entries, fields,
                        (const char *[]){"reflex", "promoted_on"}, fault);
}

/* Updates the scores of the reflexes in `runs`. It writes the file afresh if the file cannot be
 * read, or if `runs` is so long that it may have left some out. */
static int update_trust(session_t *session, const listing_t *runs, fault_t *fault)
{
    CLEANUP(memory_free) char *path = string_format("%s/" TRUST_SCORES, session->root);
    json_auto_t *scores = json_load_file(path, 0, NULL);
    /* A full list may have left runs out. */
    if (!json_is_object(scores) || runs->count == RUN_LOG_RUNS)
        return write_trust(session, fault);
    bool changed = false;
    for (size_t i = runs->count; i > 0; i--) {
        wire_t *run = runs->items[i - 1];
        bytes_t name = wire_bytes(run, "reflex");
        json_auto_t *score = json_integer(wire_int(run, "trust_now"));
        if (wire_get(run, "trust_now") &&
            !json_equal(score, json_object_getn(scores, name.data, name.size)))
            changed |= json_object_setn(scores, name.data, name.size, score) == 0;
    }
    if (!changed)
        return 0;
    CLEANUP(memory_free) char *dumped = json_dumps(scores, JSON_INDENT(2) | JSON_SORT_KEYS);
    CLEANUP(memory_free) char *text = string_format("%s\n", dumped);
    return writing_file(session, TRUST_SCORES, bytes_of(text), fault);
}

/* Which runs to ask the fleet for. */
typedef struct {
    const int64_t *ids; /* the command's own */
    size_t count;
    bool all; /* whether to ask also for the runs that the log has */
    const run_log_t *log;
} wanted_runs_t;

/* The command's own runs are named, since a large batch may be stored after a run with a higher id.
 */
static void pack_wanted_runs(const void *context, packer_t *arguments)
{
    const wanted_runs_t *wanted = context;
    const run_log_t *log = wanted->log;
    if (!wanted->all && log->count > 0)
        pack_int(arguments, "since", log->entries[log->count - 1].id);
    pack_array(arguments, "ids");
    for (size_t i = wanted->count - MIN(wanted->count, RUN_LOG_RUNS); i < wanted->count; i++)
        pack_int(arguments, NULL, wanted->ids[i]);
    for (size_t i = log->count - MIN(log->count, RUN_LOG_RUNS); i < log->count; i++)
        if (!log->entries[i].is_final)
            pack_int(arguments, NULL, log->entries[i].id);
    pack_end(arguments);
}

/* Merges the wanted runs into the run log. `runs` gets the runs that were fetched. */
static int write_run_log(session_t *session, wanted_runs_t wanted, listing_t *runs, fault_t *fault)
{
    CLEANUP(memory_free) char *path = string_format("%s/" RUN_LOG, session->root);
    CLEANUP(buffer_free) buffer_t before = {0};
    CLEANUP(buffer_free) buffer_t text = {0};
    CLEANUP(run_log_free) run_log_t log = {0};
    bool is_log =
        file_read(AT_FDCWD, path, RUN_LOG_BYTES_MAX, &before, fault) == 0 &&
        (!wanted.all || json_scan_whole(&(json_scan_t){buffer_bytes(&before), JSON_DEPTH_CEILING},
                                        NULL) != -EINVAL) &&
        run_log_parse(&log, buffer_bytes(&before));
    wanted.log = &log;
    if (listing_fetch_some(runs, session, OP_run_recent, pack_wanted_runs, &wanted, RUN_LOG_RUNS,
                           fault) < 0 ||
        (!is_log && reflex_file_set_aside(path, fault) < 0))
        return fault_code(fault);
    for (size_t i = runs->count; i > 0; i--)
        run_log_add(&log, runs->items[i - 1]);
    buffer_reserve(&text, before.size + 4 * KIB);
    run_log_format(&log, &text);
    return bytes_equal(buffer_bytes(&text), buffer_bytes(&before))
               ? 0
               : writing_file(session, RUN_LOG, buffer_bytes(&text), fault);
}

/* Returns a descriptor that holds the workspace's lock. A command holds it from asking the fleet
 * until it has written the answer, so that an older answer never replaces a newer one. If the file
 * system cannot lock a folder, the command goes on without the lock. */
static int lock_workspace(const session_t *session)
{
    CLEANUP(memory_free) char *path = string_format("%s/reflexes", session->root);
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0)
        flock(fd, LOCK_EX);
    return fd;
}

static int write_shared(session_t *session, unsigned shared, fault_t *fault)
{
    CLEANUP(fd_close) int lock_fd = shared ? lock_workspace(session) : -1;
    CLEANUP(listing_free) listing_t runs = {0};
    if ((shared & DERIVED_TRUST && write_trust(session, fault) < 0) ||
        (shared & DERIVED_CHANGELOG && write_changelog(session, fault) < 0) ||
        (shared & DERIVED_RUN_LOG &&
         write_run_log(session, (wanted_runs_t){.all = true}, &runs, fault) < 0))
        return fault_code(fault);
    return 0;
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
    return writing_file(session, inside, buffer_bytes(&text), fault);
}

static int update_reflex(session_t *session, bytes_t name, fault_t *fault)
{
    CLEANUP(fd_close) int lock_fd = lock_workspace(session);
    CLEANUP(listing_free) listing_t versions = {0};
    if (listing_fetch(&versions, session, OP_reflex_history, name, SIZE_MAX, fault) < 0 ||
        reflex_file_place(session, name, &versions, fault) < 0 ||
        history_write(session, name, &versions, fault) < 0)
        return fault_code(fault);
    return write_performance(session, name, fault);
}

static void note_failure(const fault_t *fault)
{
    terminal_note("the workspace is not up to date: %s; `reflex sync` tries again", fault->message);
}

void derived_follow(session_t *session, bytes_t name, unsigned shared)
{
    fault_t fault;
    if (workspace_exists(session->root) &&
        ((name.data && update_reflex(session, name, &fault) < 0) ||
         write_shared(session, shared, &fault) < 0))
        note_failure(&fault);
}

void derived_follow_runs(session_t *session, const int64_t *ids, size_t count)
{
    if (!workspace_exists(session->root))
        return;
    fault_t fault;
    CLEANUP(fd_close) int lock_fd = lock_workspace(session);
    CLEANUP(listing_free) listing_t runs = {0};
    if (write_run_log(session, (wanted_runs_t){ids, count}, &runs, &fault) < 0 ||
        update_trust(session, &runs, &fault) < 0)
        note_failure(&fault);
}

void derived_follow_version(session_t *session, bytes_t name, bytes_t version, bytes_t hash)
{
    CLEANUP(memory_free) char *own = workspace_find(session->root, name);
    if (!own || history_has(session, name, version, hash))
        return;
    fault_t fault;
    CLEANUP(fd_close) int lock_fd = lock_workspace(session);
    CLEANUP(listing_free) listing_t versions = {0};
    if (listing_fetch(&versions, session, OP_reflex_history, name, SIZE_MAX, &fault) < 0 ||
        history_write(session, name, &versions, &fault) < 0)
        note_failure(&fault);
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
