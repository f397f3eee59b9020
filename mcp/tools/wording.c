#include "mcp/tools/wording.h"

#include "base/json_bytes.h"
#include "base/text.h"

#define TESTS_MAX 5
#define FINDINGS_MAX 8
#define NEWS_MAX 5
#define TEST_DETAIL_BYTES_MAX 1500
#define TEXT_BYTES_MAX (6 * KIB)

static bool contains(bytes_t text, bytes_t part)
{
    return text.data && memmem(text.data, text.size, part.data, part.size);
}

static void add_front(buffer_t *out, bytes_t text)
{
    bytes_t front = text_head(text, TEXT_BYTES_MAX);
    text_add_clean(out, front);
    if (front.size < text.size)
        buffer_format(out, " [...]");
}

static void add_rest(buffer_t *out, size_t count, size_t count_max, const char *noun)
{
    if (count > count_max)
        buffer_format(out, "\n\n(%s not shown: %zu)", noun, count - count_max);
}

void wording_add_failed_tests(buffer_t *out, const json_t *tests)
{
    size_t i, count = 0;
    const json_t *test;
    json_array_foreach (tests, i, test) {
        bytes_t outcome = bytes_of_member(test, "outcome"),
                detail = bytes_of_member(test, "detail");
        if (bytes_is(outcome, "passed") || bytes_is(outcome, "skipped") || count++ >= TESTS_MAX)
            continue;
        /* A test runner says at the end why the test has failed. */
        bytes_t end = text_tail(detail, TEST_DETAIL_BYTES_MAX);
        buffer_format(out, "\n\n%.*s: %.*s\n%s", BYTES_FORMAT(bytes_of_member(test, "name")),
                      BYTES_FORMAT(outcome), end.size < detail.size ? "[...] " : "");
        text_add_clean(out, text_trim(end));
        buffer_trim_newlines(out);
    }
    add_rest(out, count, TESTS_MAX, "Failed tests");
}

void wording_add_suite(buffer_t *out, const run_t *run)
{
    json_auto_t *report = json_loadb(run->output.data, run->output.size, JSON_ALLOW_NUL, NULL);
    const json_t *tests = json_object_get(report, "tests"), *test;
    if (run->why_not_passed.data) {
        buffer_format(out, "The suite did not pass: %s.", run->why_not_passed.data);
        wording_add_failed_tests(out, tests);
        buffer_format(out, "\n\nNext: mend the code or the tests, and call sandbox_test again.");
        return;
    }
    size_t i, passed = 0;
    json_array_foreach (tests, i, test)
        passed += bytes_is(bytes_of_member(test, "outcome"), "passed");
    buffer_format(out, "The suite passed: %zu passed, %zu skipped.", passed,
                  json_array_size(tests) - passed);
    if (json_is_false(json_object_get(report, "imported")))
        buffer_format(out,
                      "\n\nNext: the suite never imports the reflex, so it shows nothing. Begin it "
                      "with `from %.*s import run`.",
                      WIRE_FORMAT(run->fields, "reflex"));
    else
        buffer_format(out, "\n\nNext: promotion_request asks for this code to become a tool.");
}

static bool is_of(wire_t *finding, wire_t *check)
{
    return bytes_equal(wire_bytes(finding, "check"), wire_bytes(check, "name"));
}

/* A check's detail repeats the message of each finding, which the finding's prompt has too. */
static bool is_in_a_finding(wire_t *subject, wire_t *check, bytes_t line)
{
    WIRE_EACH (finding, subject, "findings")
        if (is_of(finding, check) && contains(wire_bytes(finding, "prompt"), line))
            return true;
    return false;
}

static void add_check(buffer_t *out, wire_t *subject, wire_t *check)
{
    CLEANUP(buffer_free) buffer_t detail = {0};
    for (bytes_t rest = wire_bytes(check, "detail"), line; bytes_split(&rest, '\n', &line);)
        if (!is_in_a_finding(subject, check, line))
            buffer_join(&detail, "\n", line);
    buffer_format(out, "\n\n`%.*s` %s: ", WIRE_FORMAT(check, "name"),
                  bytes_is(wire_bytes(check, "verdict"), "failed") ? "failed" : "waits");
    add_front(out, buffer_bytes(&detail));

    size_t count = 0;
    WIRE_EACH (finding, subject, "findings")
        if (is_of(finding, check) && count++ < FINDINGS_MAX) {
            buffer_format(out, "\n\n");
            add_front(out, wire_bytes(finding, "prompt"));
        }
    add_rest(out, count, FINDINGS_MAX, "Findings");
}

void wording_add_verdicts(buffer_t *out, wire_t *subject, const char *key)
{
    CLEANUP(buffer_free) buffer_t passed = {0};
    WIRE_EACH (check, subject, key)
        if (bytes_is(wire_bytes(check, "verdict"), "passed"))
            buffer_join(&passed, ", ", wire_bytes(check, "name"));
    if (passed.data)
        buffer_format(out, "\nPassed: %s.", passed.data);
    WIRE_EACH (check, subject, key) {
        bytes_t verdict = wire_bytes(check, "verdict");
        if (bytes_is(verdict, "failed") || bytes_is(verdict, "waiting"))
            add_check(out, subject, check);
    }
}

void wording_add_news(buffer_t *out, const char *lead, const json_t *texts)
{
    size_t i, count = 0;
    const json_t *item;
    json_array_foreach (texts, i, item) {
        bytes_t text = bytes_of_json(item);
        if (text.size == 0 || contains(buffer_bytes(out), text) || count++ >= NEWS_MAX)
            continue;
        buffer_format(out, "%s%s: ", count == 1 ? "\n\n" : "\n", lead);
        add_front(out, text);
    }
    add_rest(out, count, NEWS_MAX, "Others");
}
