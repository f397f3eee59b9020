/* up, down and status. */
#include "cli/local/fleet.h"
#include "cli/command.h"
#include "cli/view/json.h"
#include "cli/view/terminal.h"

static const char *broker_of(const session_t *session)
{
    return session->settings.broker ? session->settings.broker : session->layout.client_endpoint;
}

/* `state` is NULL for a fleet that is not this folder's, and `fleet` for one that is down. */
static void print_json(const session_t *session, const json_t *state, wire_t *fleet)
{
    CLEANUP(buffer_free) buffer_t line = {0};
    CLEANUP(memory_free)
    char *processes = json_dumps(json_object_get(state, "processes"), JSON_COMPACT);
    buffer_format(&line, "{\"up\":%s", fleet ? "true" : "false");
    json_add_text(&line, "database_url",
                  bytes_of(json_string_value(json_object_get(state, "database_url"))));
    json_add_text(&line, "http_url", BYTES_NONE);
    json_add_text(&line, "broker", bytes_of(broker_of(session)));
    buffer_format(&line, ",\"processes\":%s", processes ? processes : "[]");
    buffer_format(&line, ",\"queued\":%" PRId64 ",\"running\":%" PRId64 ",\"workers\":",
                  wire_int(fleet, "queued"), wire_int(fleet, "running"));
    if (fleet)
        json_add_wire(&line, wire_get(fleet, "workers"));
    buffer_format(&line, fleet ? "}" : "[]}");
    json_print(&line);
}

static void print_label(const char *label)
{
    terminal_print(FAINT, "  %-11s", label);
}

static void print_fleet(const session_t *session, const json_t *state, wire_t *fleet)
{
    terminal_print(GREEN, "The fleet is up");
    printf(": %" PRId64 " running, %" PRId64 " queued.\n", wire_int(fleet, "running"),
           wire_int(fleet, "queued"));
    print_label("broker");
    terminal_print(PLAIN, "%s\n", broker_of(session));
    if (state) {
        /* Another server's URL may hold a password. */
        const char *url = json_string_value(json_object_get(state, "database_url"));
        print_label("database");
        terminal_print(PLAIN, string_is(url, session->layout.database_url) ? "psql '%s'\n" : "%s\n",
                       string_is(url, session->layout.database_url) ? url
                                                                    : "at REFLEX_DATABASE_URL");
        print_label("log");
        terminal_print(PLAIN, "%s\n", session->layout.log);
        print_label("processes");
        const json_t *processes = json_object_get(state, "processes");
        for (size_t i = 0; i < json_array_size(processes); i++) {
            const json_t *process = json_array_get(processes, i);
            printf("%s%s %lld", i ? ", " : "", json_string_value(json_object_get(process, "role")),
                   json_integer_value(json_object_get(process, "pid")));
        }
        putchar('\n');
    }
    WIRE_EACH (worker, fleet, "workers") {
        print_label("worker");
        terminal_print(PLAIN, "%.*s, %" PRId64 " slots; %.*s\n",
                       BYTES_FORMAT(wire_bytes(worker, "name")), wire_int(worker, "slots"),
                       BYTES_FORMAT(wire_bytes(worker, "isolation")));
        WIRE_EACH (offer, worker, "offers")
            terminal_print(FAINT, "%s%.*s%s",
                           offer == wire_item(worker, "offers", 0) ? "             offers " : " ",
                           BYTES_FORMAT(wire_as_bytes(offer)), offer + 1 == offer_end ? "\n" : ",");
        if (wire_get(worker, "trouble"))
            terminal_print(RED, "  It cannot run jobs: %.*s\n",
                           BYTES_FORMAT(wire_bytes(worker, "trouble")));
    }
    if (wire_count(fleet, "workers") == 0)
        terminal_print(YELLOW, "  No worker is connected, so nothing can run.\n");
}

int command_status(invocation_t *invocation)
{
    session_t *session = &invocation->session;
    bool is_local = string_is(broker_of(session), session->layout.client_endpoint);
    CLEANUP(message_destroy) message_t *reply = NULL;
    int r = is_local && !layout_supervisor(&session->layout)
                ? fault_set(&invocation->fault, -ENOTCONN,
                            "the fleet in %s is down; `reflex up` starts it", session->layout.data)
                : fleet_ask_status(broker_of(session), session->settings.token,
                                   FLEET_STATUS_PATIENCE_MS, &reply, &invocation->fault);
    json_auto_t *state = is_local ? layout_read_state(&session->layout) : NULL;
    if (invocation->json && (r == 0 || r == -ENOTCONN))
        print_json(session, state, reply ? message_body(reply) : NULL);
    else if (r == 0)
        print_fleet(session, state, message_body(reply));
    return r;
}

int command_up(invocation_t *invocation)
{
    session_t *session = &invocation->session;
    fault_t *fault = &invocation->fault;
    const char *given = invocation->options[OPTION_SLOTS];
    int64_t slots = 0;
    if ((given && settings_parse_number("--slots", given, 1, SLOTS_MAX, &slots, fault) < 0) ||
        fleet_start(&session->layout, &session->settings, slots, fault) < 0)
        return fault_code(fault);
    if (session->settings.broker &&
        !string_is(session->settings.broker, session->layout.client_endpoint))
        terminal_note("REFLEX_BROKER is set, so other commands will not use this fleet");
    session->settings.broker = NULL;
    return command_status(invocation);
}

int command_down(invocation_t *invocation)
{
    bool was_up = layout_supervisor(&invocation->session.layout);
    int r = fleet_stop(&invocation->session.layout, &invocation->fault);
    if (r == 0 && invocation->json)
        printf("{\"up\":false,\"changed\":%s}\n", was_up ? "true" : "false");
    else if (r == 0)
        puts(was_up ? "The fleet is down." : "The fleet was down already.");
    return r;
}
