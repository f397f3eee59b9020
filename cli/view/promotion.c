#include "cli/view/promotion.h"
#include "cli/view/checks.h"

#include "cli/view/findings.h"
#include "cli/view/json.h"
#include "cli/view/marked_diff.h"
#include "cli/view/run.h"

#define DETAIL_INDENT "                  "
#define LISTED_MAX 10

static bool is_in(wire_t *promotion, const char *state)
{
    return bytes_is(wire_bytes(promotion, "state"), state);
}

int promotion_fetch(invocation_t *invocation, int64_t id, bool wait, message_t **ret_reply)
{
    CLEANUP(packer_free) packer_t arguments = {0};
    pack_map(&arguments, NULL);
    pack_int(&arguments, "id", id);
    return (wait ? invocation_await : invocation_call)(invocation, OP_promotion_get, &arguments,
                                                       ret_reply);
}

static void print_item(const char *list, const json_t *item)
{
    CLEANUP(memory_free)
    char *line =
        string_is(list, "tests")
            ? string_format("%s: %s", json_text_of(item, "name"), json_text_of(item, "outcome"))
        : string_is(list, "findings")
            ? string_format("%s, line %lld: %s, %s: %s", json_text_of(item, "file"),
                            json_integer_value(json_object_get(item, "line")),
                            json_text_of(item, "severity"), json_text_of(item, "rule"),
                            json_text_of(item, "message"))
            : string_format("%s: %s", json_text_of(item, "case"), json_text_of(item, "result"));
    terminal_indented(DETAIL_INDENT, FAINT, bytes_of(line));
}

static void print_evidence(wire_t *stage)
{
    static const char *const lists[] = {"tests", "rejections", "findings"};
    bytes_t text = wire_bytes(stage, "evidence"), detail = wire_bytes(stage, "detail");
    json_auto_t *evidence = json_of(text);
    for (size_t i = 0; i < ARRAY_LEN(lists); i++) {
        const json_t *items = json_object_get(evidence, lists[i]);
        for (size_t at = 0; at < MIN(json_array_size(items), LISTED_MAX); at++) {
            const json_t *item = json_array_get(items, at);
            const char *message = json_text_of(item, "message");
            if (json_object_get(item, "advice")) /* Such a finding is shown in the diff. */
                continue;
            if (!message[0] || !memmem(detail.data, detail.size, message, strlen(message)))
                print_item(lists[i], item);
        }
        if (json_array_size(items) > LISTED_MAX)
            terminal_print(FAINT, DETAIL_INDENT "and more, which --json has\n");
    }
}

static void print_stage(wire_t *stage, const json_t *findings, bool in_full)
{
    checks_print(stage, findings);
    if (in_full)
        print_evidence(stage);
}

static void print_what_is_next(wire_t *promotion)
{
    int64_t id = wire_int(promotion, "id");
    bytes_t class = wire_bytes(promotion, "classification");
    if (is_in(promotion, "awaiting_approval"))
        terminal_print(FAINT,
                       "  A person decides: `reflex approve %" PRId64 "%s` or `reflex deny %" PRId64
                       "`\n",
                       id, class_parse(class) == CLASS_AUTO_GENERATED ? " --class CLASS" : "", id);
    else if (is_in(promotion, "promoted") && class_parse(class) == CLASS_RESTRICTED)
        terminal_print(
            FAINT, "  Each `reflex run` of it waits for a person. The class `trusted` does not.\n");
}

void promotion_print(wire_t *promotion, bytes_t diff)
{
    bool in_full = diff.data;
    outcome_t like = is_in(promotion, "promoted")     ? OUTCOME_OK
                     : is_in(promotion, "failed")     ? OUTCOME_ERROR
                     : is_in(promotion, "not_judged") ? OUTCOME_CANCELLED
                                                      : OUTCOME_NONE;
    terminal_print(outcome_style(like), "%s ", outcome_mark(like));
    terminal_write(stdout, BOLD, wire_bytes(promotion, "reflex"));
    if (wire_get(promotion, "version"))
        terminal_print(PLAIN, " %.*s", WIRE_FORMAT(promotion, "version"));
    terminal_print(outcome_style(like), "  %.*s", WIRE_FORMAT(promotion, "state"));
    if (!is_in(promotion, "failed") && !is_in(promotion, "not_judged"))
        terminal_print(PLAIN, " as %.*s", WIRE_FORMAT(promotion, "classification"));
    terminal_print(FAINT, "  promotion %" PRId64 ", scrutiny %.*s\n", wire_int(promotion, "id"),
                   WIRE_FORMAT(promotion, "scrutiny"));
    if (in_full)
        terminal_print(FAINT, "  asked by %.*s; digest %.*s\n",
                       WIRE_FORMAT(promotion, "requested_by"), WIRE_FORMAT(promotion, "digest"));
    json_auto_t *findings = findings_of(promotion);
    WIRE_EACH (stage, promotion, "stages")
        print_stage(stage, findings, in_full);
    terminal_indented("  the model: ", PLAIN, wire_bytes(promotion, "model_summary"));
    terminal_indented("  left out: ", FAINT, wire_bytes(promotion, "left_out"));
    json_auto_t *warnings = json_of_wire(wire_get(promotion, "warnings"));
    findings_print_warnings(warnings, in_full);
    if (in_full)
        marked_diff_print_promotion(diff, promotion);
    findings_print_commands(findings, wire_int(promotion, "id"), in_full);
    print_what_is_next(promotion);
}

int promotion_show(invocation_t *invocation, wire_t *promotion)
{
    if (!invocation->json)
        promotion_print(promotion, BYTES_NONE);
    else if (invocation_print(invocation, OP_promotion_get, promotion) < 0)
        return fault_code(&invocation->fault);
    fflush(stdout);
    if (is_in(promotion, "failed"))
        return wire_bool(promotion, "refused") ? STATUS_REFUSED : STATUS_FAILED;
    if (is_in(promotion, "not_judged"))
        return STATUS_FAILED;
    return is_in(promotion, "promoted") ? STATUS_OK : STATUS_WAITING;
}
