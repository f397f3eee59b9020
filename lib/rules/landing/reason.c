#include "rules/landing/reason.h"

#define NAMES_SHOWN 3

static const char *text_in(const reason_facts_t *facts, const char *key)
{
    const char *text = json_string_value(json_object_get(facts->failure, key));
    return text ? text : "";
}

static void add_clash(buffer_t *out, const reason_facts_t *facts)
{
    if (facts->clash_patch_id)
        buffer_format(out, "%spatch %" PRId64 " (commit %.12s)",
                      facts->is_clash_a_revert ? "the revert of " : "", facts->clash_patch_id,
                      facts->clash_commit);
    else if (facts->clash_commit)
        buffer_format(out, "commit %.12s (pushed from outside the queue)", facts->clash_commit);
    else
        buffer_format(out, "the branch's tip");
}

static void add_names(buffer_t *out, const json_t *names)
{
    size_t count = json_array_size(names);
    for (size_t i = 0; i < MIN(count, NAMES_SHOWN); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        buffer_format(out, "%s%s", i > 0 ? ", " : "", name ? name : "");
    }
    if (count > NAMES_SHOWN)
        buffer_format(out, " and %zu more", count - NAMES_SHOWN);
}

static void add_what_failed(buffer_t *out, const reason_facts_t *facts)
{
    bool is_ambiguous = string_is(text_in(facts, "cause"), CAUSE_AMBIGUOUS);
    if (is_ambiguous || string_is(text_in(facts, "cause"), CAUSE_CONFLICT)) {
        const json_t *paths = json_object_get(facts->failure, "paths");
        buffer_format(out, "it conflicts with ");
        add_clash(out, facts);
        buffer_format(out, "%s", json_array_size(paths) > 0 ? " in " : "");
        add_names(out, paths);
        if (is_ambiguous)
            buffer_format(out, ", where the lines around its change now fit more than one place");
        return;
    }
    const char *summary = text_in(facts, "summary");
    buffer_format(out, "it fails %s ", facts->clash_commit ? "together with" : "on");
    add_clash(out, facts);
    buffer_format(out, ": %s", summary);
    const json_t *tests = json_object_get(facts->failure, "tests");
    const char *first = json_string_value(json_array_get(tests, 0));
    if (first && !strstr(summary, first)) {
        buffer_format(out, " (");
        add_names(out, tests);
        buffer_format(out, ")");
    }
}

buffer_t reason_for_failure(const reason_facts_t *facts)
{
    buffer_t reason = {0};
    const char *cause = text_in(facts, "cause");
    if (string_is(cause, CAUSE_UNFIT)) {
        buffer_format(&reason, "%s", text_in(facts, "summary"));
    } else if (string_is(cause, CAUSE_PRESENT)) {
        buffer_format(&reason, "the branch already has this change%s",
                      facts->clash_commit ? ", from " : "");
        if (facts->clash_commit)
            add_clash(&reason, facts);
        buffer_format(&reason, ", so there is nothing to %s", facts->is_revert ? "revert" : "land");
    } else {
        add_what_failed(&reason, facts);
        buffer_format(
            &reason, "; %s",
            facts->is_revert
                ? "send a patch that undoes the change on the branch's tip"
                : "make the change again on the branch's tip, and send it as a new patch");
    }
    return reason;
}

buffer_t reason_for_doubt(const reason_facts_t *facts)
{
    buffer_t reason = {0};
    const char *summary = text_in(facts, "summary");
    buffer_format(&reason,
                  "the fleet could not test it%s%s; this says nothing against the change, so ask "
                  "again with `reflex %s %" PRId64 "%s`",
                  *summary ? ": " : "", summary, facts->is_revert ? "revert" : "land",
                  facts->patch_id, facts->is_revert ? " --reason TEXT" : "");
    return reason;
}
