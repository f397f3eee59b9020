/* The commands that read the catalog of reflexes (`list` and `show`), and those that change one
 * version's standing in it (`rate`, `quarantine`, `release` and `allow`). */
#include "cli/command.h"
#include "cli/listing.h"
#include "cli/targets.h"
#include "cli/view/json.h"
#include "cli/view/terminal.h"
#include "cli/workspace/derived.h"

#define NAME_WIDTH_MAX 40
#define COLUMNS_WIDTH 67 /* of the columns between the name and the summary */
#define SUMMARY_WIDTH 48

static style_t state_style(wire_t *reflex)
{
    return state_style_of(wire_bytes(reflex, "state"));
}

static void print_trust(int64_t trust)
{
    for (int64_t step = 5; step < 100; step += 10)
        terminal_print(trust >= step ? GREEN : FAINT, trust >= step ? "█" : "░");
    printf(" %3" PRId64, trust);
}

static int by_trust(const void *a, const void *b)
{
    wire_t *left = *(wire_t *const *)a, *right = *(wire_t *const *)b;
    int64_t difference = wire_int(right, "trust") - wire_int(left, "trust");
    bytes_t one = wire_bytes(left, "name"), other = wire_bytes(right, "name");
    int order = memcmp(one.data, other.data, MIN(one.size, other.size));
    return difference ? (int)difference : order ? order : (int)one.size - (int)other.size;
}

static void print_list(wire_t **reflexes, size_t count)
{
    size_t width = strlen("NAME");
    for (size_t i = 0; i < count; i++)
        width = MIN(MAX(width, wire_bytes(reflexes[i], "name").size), NAME_WIDTH_MAX);
    terminal_print(FAINT, "%-*s  %-14s  %-9s  %-11s  %-7s  %6s  %6s\n", (int)width, "NAME", "TRUST",
                   "VERSION", "STATE", "SERVING", "PASSED", "FAILED");
    for (size_t i = 0; i < count; i++) {
        wire_t *reflex = reflexes[i];
        terminal_cell(BOLD, wire_bytes(reflex, "name"), width, true);
        fputs("  ", stdout);
        print_trust(wire_int(reflex, "trust"));
        terminal_print(PLAIN, "  %-9.*s", BYTES_FORMAT(wire_bytes(reflex, "version")));
        terminal_print(state_style(reflex), "  %-11.*s", BYTES_FORMAT(wire_bytes(reflex, "state")));
        terminal_print(GREEN, "  %-7.*s", WIRE_FORMAT(reflex, "serving"));
        printf("  %6" PRId64 "  %6" PRId64 "  ", wire_int(reflex, "passes"),
               wire_int(reflex, "failures"));
        terminal_cell(FAINT, wire_bytes(reflex, "summary"),
                      terminal_room(width + COLUMNS_WIDTH, SUMMARY_WIDTH), false);
        putchar('\n');
    }
}

static int command_list(invocation_t *invocation)
{
    CLEANUP(listing_free) listing_t listing = {0};
    if (listing_fetch(&listing, &invocation->session, OP_reflex_list, BYTES_NONE, SIZE_MAX,
                      &invocation->fault) < 0)
        return fault_code(&invocation->fault);
    wire_t **reflexes = listing.items;
    size_t count = listing.count;
    if (count > 1)
        qsort(reflexes, count, sizeof(wire_t *), by_trust);

    for (size_t i = 0; invocation->json && i < count; i++)
        json_print_wire(reflexes[i]);
    if (!invocation->json && count > 0)
        print_list(reflexes, count);
    else if (!invocation->json)
        puts("No reflex has run yet. `reflex sandbox run FILE` runs one.");
    return STATUS_OK;
}

COMMAND(list) = {
    .name = "list",
    .summary = "List the reflexes, the most trusted first",
    .help = "  reflex list\n",
    .position = 300,
    .run = command_list,
};

static int ask(invocation_t *invocation, op_t op, message_t **ret_reply)
{
    return targets_ask(&invocation->session, op, invocation->arguments[0],
                       invocation_option(invocation, &option_reason), ret_reply,
                       &invocation->fault);
}

static void print_field(const char *label, style_t style, bytes_t value)
{
    if (!value.data)
        return;
    terminal_print(FAINT, "  %-10s", label);
    terminal_print(style, "%.*s\n", BYTES_FORMAT(value));
}

static void print_probation(wire_t *probation)
{
    if (!wire_get(probation, "state"))
        return;
    bytes_t state = wire_bytes(probation, "state");
    bool is_open = bytes_is(state, "open") || bytes_is(state, "checking");
    terminal_print(FAINT, "  %-10s", "probation");
    terminal_print(is_open                     ? YELLOW
                   : bytes_is(state, "failed") ? RED
                                               : PLAIN,
                   "%.*s", BYTES_FORMAT(state));
    if (is_open)
        printf(", %" PRId64 " of %" PRId64 " runs passed", wire_int(probation, "passes"),
               wire_int(probation, "passes_needed"));
    if (wire_get(probation, "detail"))
        terminal_print(PLAIN, ": %.*s", WIRE_FORMAT(probation, "detail"));
    putchar('\n');
}

static void print_names(const char *label, style_t style, wire_t *version, const char *key)
{
    CLEANUP(buffer_free) buffer_t names = {0};
    WIRE_EACH (name, version, key)
        buffer_join(&names, ", ", wire_as_bytes(name));
    print_field(label, style, buffer_bytes(&names));
}

static void print_version(wire_t *version)
{
    terminal_write(stdout, BOLD, wire_bytes(version, "name"));
    terminal_print(PLAIN, " %.*s\n", BYTES_FORMAT(wire_bytes(version, "version")));
    print_field("summary", PLAIN, wire_bytes(version, "summary"));
    print_field("state", state_style(version), wire_bytes(version, "state"));
    print_field("because", PLAIN, wire_bytes(version, "quarantine_reason"));
    print_field("serving", GREEN, wire_bytes(version, "serving"));
    print_probation(wire_get(version, "probation"));
    const char *allowed =
        wire_count(version, "hosts") ? "its hosts, in the sandbox too" : "allowed";
    print_field("network", YELLOW,
                bytes_of(wire_bool(version, "network_allowed") ? allowed : NULL));
    print_names("hosts", YELLOW, version, "hosts");
    print_names("secrets", YELLOW, version, "secrets");
    print_names("not set", RED, version, "missing_secrets");
    print_field("model", YELLOW, bytes_of(wire_bool(version, "model_allowed") ? "allowed" : NULL));
    print_field("class", PLAIN, wire_bytes(version, "classification"));
    terminal_print(FAINT, "  %-10s", "trust");
    print_trust(wire_int(version, "trust"));
    terminal_print(FAINT, "\n  %-10s", "runs");
    printf("%" PRId64 " passed, %" PRId64 " failed", wire_int(version, "passes"),
           wire_int(version, "failures"));
    if (wire_int(version, "streak") > 0)
        terminal_print(YELLOW, " (the last %" PRId64 " in a row)", wire_int(version, "streak"));
    putchar('\n');
    print_field("stored", PLAIN, wire_bytes(version, "created_at"));
    terminal_print(FAINT, "  %-9s", "versions");
    WIRE_EACH (label, version, "versions")
        terminal_print(PLAIN, " %.*s", BYTES_FORMAT(wire_as_bytes(label)));
    putchar('\n');
}

static int command_show(invocation_t *invocation)
{
    CLEANUP(message_destroy) message_t *reply = NULL;
    int r = ask(invocation, OP_reflex_show, &reply);
    if (r < 0)
        return r;
    if (invocation->json)
        return invocation_print(invocation, OP_reflex_show, message_body(reply));
    print_version(message_body(reply));
    return STATUS_OK;
}

COMMAND(show) = {
    .name = "show",
    .arguments = "NAME",
    .summary = "Describe a reflex's newest version, or NAME@VERSION",
    .help = "  reflex show summarize_invoice\n",
    .position = 310,
    .run = command_show,
};

static int act(invocation_t *invocation, op_t op, const char *if_changed, const char *if_not)
{
    CLEANUP(message_destroy) message_t *reply = NULL;
    int r = ask(invocation, op, &reply);
    if (r < 0)
        return r;
    wire_t *version = message_body(reply);
    if (invocation->json)
        r = invocation_print(invocation, op, version);
    else
        terminal_print(
            PLAIN, "%.*s %.*s %s. Its trust is %" PRId64 ".\n",
            BYTES_FORMAT(wire_bytes(version, "name")), BYTES_FORMAT(wire_bytes(version, "version")),
            wire_bool(version, "changed") ? if_changed : if_not, wire_int(version, "trust"));
    derived_follow(&invocation->session, wire_bytes(version, "name"), DERIVED_TRUST);
    return r;
}

static int command_rate(invocation_t *invocation)
{
    return act(invocation, OP_reflex_rate, "has your rating", "had your rating already");
}

COMMAND(rate) = {
    .name = "rate",
    .arguments = "NAME",
    .summary = "Vouch for a version: +5 trust, once for each person",
    .help = "  reflex rate summarize_invoice\n",
    .position = 340,
    .run = command_rate,
};

static int command_quarantine(invocation_t *invocation)
{
    return act(invocation, OP_reflex_quarantine, "is quarantined", "was quarantined already");
}

COMMAND(quarantine) = {
    .name = "quarantine",
    .arguments = "NAME",
    .options = OPTIONS(&option_reason),
    .summary = "Refuse new runs of a version",
    .help = "  reflex quarantine summarize_invoice --reason 'rounds the wrong way'\n",
    .position = 350,
    .run = command_quarantine,
};

static int command_release(invocation_t *invocation)
{
    return act(invocation, OP_reflex_release, "may run again", "was not quarantined");
}

COMMAND(release) = {
    .name = "release",
    .arguments = "NAME",
    .options = OPTIONS(&option_reason),
    .summary = "Let a quarantined version run again",
    .help = "  reflex release summarize_invoice@0.1.0\n",
    .position = 360,
    .run = command_release,
};

static int command_allow(invocation_t *invocation)
{
    return act(invocation, OP_reflex_allow, "may use the network",
               "was allowed the network already");
}

COMMAND(allow) = {
    .name = "allow",
    .arguments = "NAME@VERSION",
    .options = OPTIONS(&option_reason),
    .summary = "Let a version use the network, or the model in the sandbox",
    .help =
        "With ALLOW_EXTERNAL = True it gets the network, on a worker that was started with\n"
        "ALLOW_EXTERNAL=True. With a list of hosts it gets those in the sandbox; in production\n"
        "it has them by its promotion. It gets the model if it calls llm().\n\n"
        "  reflex allow scraper@0.1.0\n",
    .position = 120,
    .run = command_allow,
};
