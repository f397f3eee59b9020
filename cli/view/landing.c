#include "cli/view/landing.h"

#include "cli/view/run.h"

#define LISTED_MAX 20
#define NAME_WIDTH_MAX 24
#define STATE_WIDTH 9
#define COLUMNS_WIDTH 37 /* of a row, without the names and the subject */
#define SUBJECT_WIDTH 72
#define REASON_WIDTH 90
#define ROW_INDENT "          " /* as wide as the column of ids */

int landing_await(invocation_t *invocation, int64_t id, bool is_revert, bool until_final,
                  message_t **ret_reply)
{
    CLEANUP(packer_free) packer_t arguments = {0};
    pack_map(&arguments, NULL);
    pack_int(&arguments, "id", id);
    pack_bool(&arguments, "revert", is_revert);
    pack_bool(&arguments, "until_final", until_final);
    return invocation_await(invocation, OP_landing_get, &arguments, ret_reply);
}

static bool is_in(wire_t *landing, const char *state)
{
    return bytes_is(wire_bytes(landing, "state"), state);
}

int landing_status(wire_t *landing)
{
    if (wire_bool(landing, "is_rewound"))
        return STATUS_FAILED;
    return is_in(landing, "landed")                                  ? STATUS_OK
           : is_in(landing, "failed") || is_in(landing, "cancelled") ? STATUS_FAILED
                                                                     : STATUS_WAITING;
}

/* Returns the outcome whose mark and colour suit the landing's state. */
static outcome_t shown_as(wire_t *landing)
{
    if (wire_bool(landing, "is_rewound"))
        return OUTCOME_ERROR;
    return is_in(landing, "landed")   ? OUTCOME_OK
           : is_in(landing, "failed") ? OUTCOME_ERROR
                                      : OUTCOME_NONE;
}

static bytes_t short_commit(wire_t *map, const char *key)
{
    return terminal_short_hash(wire_bytes(map, key));
}

static void print_names(const char *title, wire_t *landing, const char *key)
{
    size_t count = wire_count(landing, key);
    if (count > 0)
        terminal_print(PLAIN, "  %s:\n", title);
    for (size_t i = 0; i < MIN(count, LISTED_MAX); i++)
        terminal_indented("    ", PLAIN, wire_as_bytes(wire_item(landing, key, i)));
    if (count > LISTED_MAX)
        terminal_print(FAINT, "    and %zu more, which --json has\n", count - LISTED_MAX);
}

void landing_print_hold(wire_t *work)
{
    if (wire_get(work, "held_by")) {
        terminal_print(YELLOW, "  held up:\n");
        terminal_indented("    ", YELLOW, wire_bytes(work, "held_by"));
    }
}

static void print_wait(wire_t *landing)
{
    int64_t retest = wire_int(landing, "retest"), id = retest ? retest : wire_int(landing, "id");
    if (bytes_is(wire_bytes(landing, "waits_for"), "approval"))
        terminal_print(FAINT,
                       "  It lands once a person approves %s: `reflex approvals %" PRId64 "`\n",
                       retest ? "its test on the branch" : "the patch", id);
    landing_print_hold(landing);
}

void landing_print(wire_t *landing)
{
    style_t style = outcome_style(shown_as(landing));
    terminal_print(style, "%s ", outcome_mark(shown_as(landing)));
    terminal_write(stdout, BOLD, wire_bytes(landing, "project"));
    terminal_print(style, "  %.*s", WIRE_FORMAT(landing, "state"));
    if (is_in(landing, "landed"))
        terminal_print(style, " as %.*s", BYTES_FORMAT(short_commit(landing, "commit")));
    terminal_print(FAINT, "  %s of patch %" PRId64,
                   wire_bool(landing, "is_revert") ? "revert" : "landing", wire_int(landing, "id"));
    if (wire_int(landing, "position"))
        terminal_print(FAINT, ", number %" PRId64 " in the queue", wire_int(landing, "position"));
    if (wire_int(landing, "retest"))
        terminal_print(FAINT, ", retested as patch %" PRId64, wire_int(landing, "retest"));
    putchar('\n');
    terminal_indented("  ", FAINT, wire_bytes(landing, "revert_reason"));
    terminal_indented("  ", style, wire_bytes(landing, "reason"));
    print_wait(landing);
    print_names("tests", landing, "tests");
    print_names("files", landing, "paths");
    print_names("flaky", landing, "flaky");
}

static size_t width_of(wire_t *const *landings, size_t count, const char *key, const char *title)
{
    size_t width = strlen(title);
    for (size_t i = 0; i < count; i++)
        width = MAX(width, MIN(wire_bytes(landings[i], key).size, NAME_WIDTH_MAX));
    return width;
}

/* The columns of names. A queue's rows have no column for the project, and so 0 for its width. */
typedef struct {
    size_t project, bot;
} widths_t;

/* A row ends with the patch's subject. The start of its reason, if any, gets a line of its own. */
static void print_row(wire_t *landing, widths_t widths)
{
    bytes_t detail = is_in(landing, "landed") ? short_commit(landing, "commit")
                                              : wire_bytes(landing, "waits_for");
    terminal_print(FAINT, "%8" PRId64 "  ", wire_int(landing, "id"));
    if (widths.project > 0) {
        terminal_cell(BOLD, wire_bytes(landing, "project"), widths.project, true);
        fputs("  ", stdout);
    }
    terminal_cell(PLAIN, wire_bytes(landing, "bot"), widths.bot, true);
    terminal_print(outcome_style(shown_as(landing)), "  %-*.*s", STATE_WIDTH,
                   WIRE_FORMAT(landing, "state"));
    terminal_print(FAINT, "  %-*.*s  ", HASH_DIGITS, BYTES_FORMAT(detail));
    terminal_print(PLAIN, "%s", wire_bool(landing, "is_revert") ? "revert: " : "");
    terminal_cell(PLAIN, wire_bytes(landing, "subject"),
                  terminal_room(COLUMNS_WIDTH + widths.project + widths.bot, SUBJECT_WIDTH), false);
    putchar('\n');
    if (!wire_get(landing, "reason"))
        return;
    fputs(ROW_INDENT, stdout);
    terminal_cell(FAINT, wire_bytes(landing, "reason"),
                  terminal_room(strlen(ROW_INDENT), REASON_WIDTH), false);
    putchar('\n');
}

void landing_print_list(wire_t *const *landings, size_t count)
{
    widths_t widths = {width_of(landings, count, "project", "PROJECT"),
                       width_of(landings, count, "bot", "BOT")};
    terminal_print(FAINT, "%8s  %-*s  %-*s  %-*s  %-*s  SUBJECT\n", "PATCH", (int)widths.project,
                   "PROJECT", (int)widths.bot, "BOT", STATE_WIDTH, "STATE", HASH_DIGITS,
                   "COMMIT/WAIT");
    for (size_t i = 0; i < count; i++)
        print_row(landings[i], widths);
}

static size_t bot_width(wire_t *queue, const char *key)
{
    size_t width = 0;
    WIRE_EACH (landing, queue, key)
        width = MAX(width, width_of(&landing, 1, "bot", ""));
    return width;
}

static void print_rows(const char *title, wire_t *queue, const char *key)
{
    widths_t widths = {.bot = MAX(bot_width(queue, "landings"), bot_width(queue, "ended"))};
    if (wire_count(queue, key) > 0)
        terminal_print(PLAIN, "  %s:\n", title);
    WIRE_EACH (landing, queue, key)
        print_row(landing, widths);
}

void landing_print_queue(wire_t *queue)
{
    terminal_write(stdout, BOLD, wire_bytes(queue, "project"));
    if (wire_get(queue, "branch"))
        terminal_print(PLAIN, "  %.*s", WIRE_FORMAT(queue, "branch"));
    if (wire_get(queue, "tip")) {
        terminal_print(PLAIN, " at %.*s", BYTES_FORMAT(short_commit(queue, "tip")));
        terminal_print(FAINT, "  fetched at %.*s\n", WIRE_FORMAT(queue, "fetched_at"));
    } else {
        terminal_print(FAINT, "  not fetched yet\n");
    }
    if (wire_get(queue, "trouble")) {
        terminal_print(YELLOW, "  held up since %.*s:\n", WIRE_FORMAT(queue, "troubled_since"));
        terminal_indented("    ", YELLOW, wire_bytes(queue, "trouble"));
    }
    int64_t waiting = wire_int(queue, "waiting_patches") + wire_int(queue, "waiting_ci_runs");
    if (waiting > 0)
        terminal_print(PLAIN, "  %" PRId64 " %s for the tip\n", waiting,
                       waiting == 1 ? "patch or CI run waits" : "patches or CI runs wait");
    if (wire_count(queue, "landings") == 0)
        terminal_print(FAINT, "  nothing is queued\n");
    print_rows("in the queue, from its front", queue, "landings");
    int64_t unlisted = wire_int(queue, "length") - (int64_t)wire_count(queue, "landings");
    if (unlisted > 0)
        terminal_print(FAINT, ROW_INDENT "and %" PRId64 " more behind them\n", unlisted);
    print_rows("latest to end", queue, "ended");
}
