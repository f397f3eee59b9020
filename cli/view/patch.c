#include "cli/view/patch.h"

#include "base/text.h"
#include "cli/view/checks.h"
#include "cli/view/diff.h"
#include "cli/view/findings.h"
#include "cli/view/json.h"
#include "cli/view/landing.h"
#include "cli/view/marked_diff.h"
#include "cli/view/run.h"

#define LISTED_MAX 20
#define DETAILED_MAX 3
#define DETAIL_BYTES_MAX 600

static const struct {
    const char *verdict;
    int status;
    outcome_t like;
} verdicts[] = {
    {"accepted", STATUS_OK, OUTCOME_OK},        {"rejected", STATUS_FAILED, OUTCOME_ERROR},
    {"invalid", STATUS_REFUSED, OUTCOME_ERROR}, {"awaiting_approval", STATUS_WAITING, OUTCOME_NONE},
    {NULL, STATUS_WAITING, OUTCOME_NONE},
};

static size_t verdict_index(wire_t *patch)
{
    size_t index = 0;
    while (verdicts[index].verdict &&
           !bytes_is(wire_bytes(patch, "verdict"), verdicts[index].verdict))
        index++;
    return index;
}

static int fetch(invocation_t *invocation, int64_t id, patch_wait_t wait, bool with_diff,
                 message_t **ret_reply)
{
    CLEANUP(packer_free) packer_t arguments = {0};
    pack_map(&arguments, NULL);
    pack_int(&arguments, "id", id);
    pack_bool(&arguments, "until_final", wait == PATCH_ONCE_FINAL);
    pack_bool(&arguments, "with_diff", with_diff);
    return (wait == PATCH_AS_IT_IS ? invocation_call : invocation_await)(invocation, OP_patch_get,
                                                                         &arguments, ret_reply);
}

static json_int_t count_in(const json_t *side, const char *key)
{
    return json_integer_value(json_object_get(side, key));
}

static void print_counts(const json_t *side)
{
    terminal_print(PLAIN, "  %lld passed", count_in(side, "passed"));
    static const char *const others[][2] = {
        {"test_failures", "failed"}, {"errors", "with errors"}, {"skipped", "skipped"}};
    for (size_t i = 0; i < ARRAY_LEN(others); i++)
        if (count_in(side, others[i][0]) > 0)
            terminal_print(PLAIN, ", %lld %s", count_in(side, others[i][0]), others[i][1]);
}

static void print_side(const char *label, const json_t *side, const char *note)
{
    if (!json_text_of(side, "tree")[0])
        return;
    terminal_print(PLAIN, "  %-9s", label);
    terminal_print(FAINT, "%.*s", HASH_DIGITS, json_text_of(side, "tree"));
    if (string_is(json_text_of(side, "runner"), "status"))
        terminal_print(PLAIN, "  %s, by its exit status alone",
                       count_in(side, "passed") ? "passed" : "failed");
    else if (json_is_integer(json_object_get(side, "passed")))
        print_counts(side);
    if (count_in(side, "job"))
        terminal_print(FAINT, "  job %lld%s", count_in(side, "job"),
                       json_is_true(json_object_get(side, "cached")) ? ", cached" : "");
    terminal_print(FAINT, "%s\n", note);
}

/* A verdict is worth only as much as its base, so the base's line says who chose it. The caller
 * frees the result. */
static char *describe_base(wire_t *patch)
{
    bytes_t chooser = wire_bytes(patch, "base_chosen_by");
    if (!bytes_is(chooser, "branch"))
        return string_format("  (chosen by %s)",
                             bytes_is(chooser, "bot") ? "the bot" : "an operator");
    return string_format("  (%.*s's branch at %.*s)", WIRE_FORMAT(patch, "project"),
                         BYTES_FORMAT(terminal_short_hash(wire_bytes(patch, "base_commit"))));
}

static void print_snapshot(const json_t *summary, const char *key, const char *note)
{
    const json_t *delta = json_object_get(json_object_get(summary, "delta"), key);
    if (!json_is_number(delta))
        return;
    terminal_print(PLAIN, "  %-9s%.6g → %.6g (%+.4g)", key,
                   json_number_value(json_object_get(json_object_get(summary, "before"), key)),
                   json_number_value(json_object_get(json_object_get(summary, "after"), key)),
                   json_number_value(delta));
    terminal_print(FAINT, "%s\n", note);
}

static void print_unlisted(size_t count)
{
    if (count > LISTED_MAX)
        terminal_print(FAINT, "    and %zu more, which --json has\n", count - LISTED_MAX);
}

static const json_t *details_of(const json_t *details, const json_t *name)
{
    for (size_t i = 0; i < json_array_size(details); i++)
        if (json_equal(json_object_get(json_array_get(details, i), "name"), name))
            return json_array_get(details, i);
    return NULL;
}

/* A detail that says that its test hangs does so in its first line, which is kept. */
static void print_detail(const char *detail)
{
    bytes_t whole = bytes_of(detail), end = text_tail(whole, DETAIL_BYTES_MAX), cut;
    if (end.size < whole.size && memchr(end.data, '\n', end.size)) {
        bytes_split(&end, '\n', &cut);
        bytes_split(&whole, '\n', &cut);
        if (strstr(detail, "it hangs: ") == detail ||
            strstr(detail, "it seems to hang: ") == detail)
            terminal_indented("      ", FAINT, text_head(cut, DETAIL_BYTES_MAX));
    }
    terminal_indented("      ", FAINT, end);
}

/* Prints a list of tests. The first few tests also get the end of their detail, which is where
 * pytest says why they failed. The summary has the outcomes of only so many tests, so a list shows
 * outcomes only if it has them for all. */
static void print_tests(const char *title, const json_t *names, const json_t *details,
                        size_t *detailed)
{
    if (json_array_size(names) > 0)
        terminal_print(PLAIN, "  %s:\n", title);
    size_t count = MIN(json_array_size(names), LISTED_MAX);
    bool has_outcomes = true;
    for (size_t i = 0; i < count; i++)
        has_outcomes &= details_of(details, json_array_get(names, i)) != NULL;
    for (size_t i = 0; i < count; i++) {
        const json_t *found = details_of(details, json_array_get(names, i));
        terminal_print(PLAIN, "    %s", json_string_value(json_array_get(names, i)));
        if (has_outcomes)
            terminal_print(FAINT, "  %s", json_text_of(found, "outcome"));
        putchar('\n');
        const char *detail = json_text_of(found, "detail");
        if (detail[0] && (*detailed)++ < DETAILED_MAX)
            print_detail(detail);
    }
    print_unlisted(json_array_size(names));
}

/* Returns the failures of the base's tests that no other list has. */
static json_t *only_by_base_tests(const json_t *lists)
{
    static const char *const others[] = {"new_errors", "removed_tests"};
    json_auto_t *listed = json_object();
    json_t *rest = json_array(), *name;
    size_t i;
    for (size_t other = 0; other < ARRAY_LEN(others); other++)
        json_array_foreach (json_object_get(lists, others[other]), i, name)
            json_object_set(listed, json_string_value(name), json_true());
    json_array_foreach (json_object_get(lists, "base_test_failures"), i, name)
        if (!json_object_get(listed, json_string_value(name)))
            json_array_append(rest, name);
    return rest;
}

static void print_renamed(json_t *renamed)
{
    if (json_object_size(renamed) > 0)
        terminal_print(PLAIN, "  renamed or moved:\n");
    size_t count = 0;
    const char *name;
    const json_t *successor;
    json_object_foreach (renamed, name, successor)
        if (count++ < LISTED_MAX)
            terminal_print(PLAIN, "    %s → %s\n", name, json_string_value(successor));
    print_unlisted(count);
}

/* An overruled check is still a failed one, and its detail says who overruled it. */
static bool is_shown(wire_t *check, bool in_full)
{
    bytes_t verdict = wire_bytes(check, "verdict");
    return in_full || bytes_is(verdict, "failed") || bytes_is(verdict, "waiting");
}

/* Returns, as a new array, those of `texts` that no check shows in its detail. */
static json_t *not_shown_by_checks(wire_t *patch, const json_t *texts, bool in_full)
{
    CLEANUP(buffer_free) buffer_t shown = {0};
    WIRE_EACH (check, patch, "checks")
        if (is_shown(check, in_full))
            buffer_join(&shown, "\n", wire_bytes(check, "detail"));
    json_t *rest = json_array(), *text;
    size_t i;
    json_array_foreach (texts, i, text)
        if (json_is_string(text) && !(shown.data && strstr(shown.data, json_string_value(text))))
            json_array_append(rest, text);
    return rest;
}

/* Prints the checks, and then any reason that none of them has given. */
static void print_checks(wire_t *patch, const json_t *reasons, style_t style, bool in_full)
{
    if (!in_full && !bytes_is(wire_bytes(patch, "verdict"), "invalid"))
        checks_print_tally(patch);
    json_auto_t *findings = findings_of(patch);
    WIRE_EACH (check, patch, "checks")
        if (is_shown(check, in_full))
            checks_print(check, findings);
    json_auto_t *rest = not_shown_by_checks(patch, reasons, in_full);
    for (size_t i = 0; i < json_array_size(rest); i++)
        terminal_indented("  ", style, bytes_of(json_string_value(json_array_get(rest, i))));
}

static void print_results(wire_t *patch, const json_t *summary, const json_t *lists, style_t style,
                          bool in_full)
{
    CLEANUP(memory_free) char *base = describe_base(patch);
    print_side("base", json_object_get(summary, "before"), base);
    print_side("patched", json_object_get(summary, "after"), "");
    print_snapshot(summary, "roi",
                   string_is(json_text_of(summary, "roi_source"), "reported")
                       ? "  as the engine reports it"
                       : "");
    print_snapshot(summary, "entropy", "");
    size_t detailed = 0;
    const json_t *details = json_object_get(summary, "details");
    print_checks(patch, json_object_get(summary, "reasons"), style, in_full);
    diff_print("    ", bytes_of(json_text_of(summary, "hunk")));
    print_tests("new failures", json_object_get(lists, "new_failures"), details, &detailed);
    print_tests("new errors", json_object_get(lists, "new_errors"), details, &detailed);
    json_auto_t *by_base_tests = only_by_base_tests(lists);
    if (json_array_size(json_object_get(lists, "new_failures")) == 0)
        print_tests("by the base's tests", by_base_tests, details, &detailed);
    print_tests("fixed", json_object_get(lists, "fixed"), NULL, &detailed);
    print_tests("flaky", json_object_get(lists, "flaky"), NULL, &detailed);
    print_tests("removed", json_object_get(lists, "removed_tests"), NULL, &detailed);
    print_renamed(json_object_get(lists, "renamed_tests"));
}

static void print_for_person(wire_t *patch, bytes_t lists_text, bytes_t diff)
{
    json_auto_t *summary = json_of(wire_bytes(patch, "summary"));
    json_auto_t *lists = json_of(lists_text);
    int64_t id = wire_int(patch, "id");
    const char *verdict = verdicts[verdict_index(patch)].verdict;
    outcome_t like = verdicts[verdict_index(patch)].like;
    terminal_print(outcome_style(like), "%s ", outcome_mark(like));
    terminal_write(stdout, BOLD, wire_bytes(patch, "bot"));
    terminal_print(outcome_style(like), "  %s", verdict ? verdict : "being judged");
    terminal_print(FAINT, "  patch %" PRId64 ", scrutiny %.*s", id, WIRE_FORMAT(patch, "scrutiny"));
    if (wire_int(patch, "retest_of"))
        terminal_print(FAINT, ", a retest to land patch %" PRId64, wire_int(patch, "retest_of"));
    putchar('\n');
    landing_print_hold(patch);
    print_results(patch, summary, lists, like == OUTCOME_OK ? FAINT : outcome_style(like),
                  diff.data);
    json_auto_t *warnings =
        not_shown_by_checks(patch, json_object_get(summary, "warnings"), diff.data);
    findings_print_warnings(warnings, diff.data);
    if (diff.data)
        marked_diff_print_patch(diff, patch, json_object_get(lists, "hunks"));
    json_auto_t *findings = findings_of(patch);
    findings_print_commands(findings, id, diff.data);
    if (wire_get(patch, "decided_by"))
        terminal_print(PLAIN, "  %s%.*s by %.*s%s%.*s\n",
                       wire_bool(patch, "forced") ? "rejected, but " : "",
                       WIRE_FORMAT(patch, "decision"), WIRE_FORMAT(patch, "decided_by"),
                       wire_get(patch, "reason") ? ": " : "", WIRE_FORMAT(patch, "reason"));
    if (verdict && like == OUTCOME_NONE)
        terminal_print(FAINT,
                       "  A person decides: `reflex approve %" PRId64 "` or `reflex deny %" PRId64
                       "`\n",
                       id, id);
}

static int print_verdict(invocation_t *invocation, wire_t *patch)
{
    CLEANUP(buffer_free) buffer_t lists = {0};
    CLEANUP(buffer_free) buffer_t diff = {0};
    const chunk_store_t *store = client_chunks(invocation->session.client);
    if (payload_read(store, wire_bytes(patch, "lists"), &lists, &invocation->fault) < 0 ||
        payload_read(store, wire_bytes(patch, "diff"), &diff, &invocation->fault) < 0)
        return fault_code(&invocation->fault);
    print_for_person(patch, buffer_bytes(&lists), buffer_bytes(&diff));
    return 0;
}

int patch_show(invocation_t *invocation, int64_t id, patch_wait_t wait, bool in_full)
{
    CLEANUP(message_destroy) message_t *reply = NULL;
    if (fetch(invocation, id, wait, in_full, &reply) < 0)
        return fault_code(&invocation->fault);
    wire_t *patch = message_body(reply);
    if ((invocation->json ? invocation_print(invocation, OP_patch_get, patch)
                          : print_verdict(invocation, patch)) < 0)
        return fault_code(&invocation->fault);
    if (!invocation->json && wire_get(patch, "landing"))
        landing_print(wire_get(patch, "landing"));
    if (!invocation->json && wire_get(patch, "revert"))
        landing_print(wire_get(patch, "revert"));
    return verdicts[verdict_index(patch)].status;
}

int patch_show_landed(invocation_t *invocation, int64_t id)
{
    CLEANUP(message_destroy) message_t *judged = NULL;
    CLEANUP(message_destroy) message_t *landing = NULL;
    if (fetch(invocation, id, PATCH_ONCE_JUDGED, false, &judged) < 0 ||
        (!invocation->json && print_verdict(invocation, message_body(judged)) < 0))
        return fault_code(&invocation->fault);
    fflush(stdout);
    if (landing_await(invocation, id, false, false, &landing) < 0)
        return fault_code(&invocation->fault);
    /* The JSON is one object, so it comes last and has the landing in it. */
    int status = invocation->json ? patch_show(invocation, id, PATCH_AS_IT_IS, false)
                                  : verdicts[verdict_index(message_body(judged))].status;
    if (status != STATUS_OK && status != STATUS_WAITING)
        return status;
    if (!invocation->json)
        landing_print(message_body(landing));
    return landing_status(message_body(landing));
}
