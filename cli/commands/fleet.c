/* `up`, `down` and `status`. local/fleet.c starts and stops the folder's own fleet, and this file
 * has the options and the printing. */
#include "cli/local/fleet.h"
#include "cli/command.h"
#include "cli/local/disk.h"
#include "cli/view/json.h"
#include "cli/view/terminal.h"
#include "proto/address.h"

static const option_t option_listen = {"listen", "ADDRESS",
                                       "let other hosts connect here: HOST, HOST:PORT or PORT"};
static const option_t option_http = {"http", "ADDRESS",
                                     "serve the API and the dashboard here: PORT, or HOST:PORT"};
static const option_t option_restore = {"restore", "FILE",
                                        "make the fleet from this backup, or this pg_dump"};

static const char *broker_of(const session_t *session)
{
    return session_route(session).addresses;
}

static const char *http_url_of(const session_t *session, const json_t *state)
{
    return state ? json_text_of(state, "http_url") : session->settings.url;
}

/* `state` is the supervisor's state file, or NULL if the fleet is not this folder's. `fleet` is the
 * reply of fleet.status, or NULL if the fleet is down. */
static void print_json(const session_t *session, const json_t *state, wire_t *fleet)
{
    CLEANUP(buffer_free) buffer_t line = {0};
    json_auto_t *shown = json_deep_copy(json_object_get(state, "processes"));
    for (size_t i = 0; i < json_array_size(shown); i++)
        json_object_del(json_array_get(shown, i), "birth");
    CLEANUP(memory_free) char *processes = json_dumps(shown, JSON_COMPACT);
    buffer_format(&line, "{\"up\":%s", fleet ? "true" : "false");
    json_add_text(&line, "database_url",
                  bytes_of(json_string_value(json_object_get(state, "database_url"))));
    json_add_text(&line, "http_url", bytes_of(http_url_of(session, state)));
    json_add_text(&line, "broker", bytes_of(broker_of(session)));
    buffer_format(&line, ",\"processes\":%s", processes ? processes : "[]");
    buffer_format(&line, ",\"queued\":%" PRId64 ",\"running\":%" PRId64, wire_int(fleet, "queued"),
                  wire_int(fleet, "running"));
    if (fleet)
        json_add_members(&line, fleet, (const char *[]){"brokers", "troubles", "workers", NULL});
    buffer_format(&line, fleet ? "}" : ",\"brokers\":[],\"troubles\":[],\"workers\":[]}");
    json_print(&line);
}

static void print_label(const char *label)
{
    terminal_print(FAINT, "  %-11s", label);
}

static void print_words(wire_t *worker, const char *key)
{
    WIRE_EACH (word, worker, key) {
        if (word == wire_item(worker, key, 0))
            terminal_print(FAINT, "%13s%s", "", key);
        terminal_print(FAINT, " %.*s%s", BYTES_FORMAT(wire_as_bytes(word)),
                       word + 1 == word_end ? "\n" : ",");
    }
}

static void print_worker(wire_t *worker)
{
    print_label("worker");
    terminal_print(PLAIN, "%.*s, %" PRId64 " slots; %.*s\n", WIRE_FORMAT(worker, "name"),
                   wire_int(worker, "slots"), WIRE_FORMAT(worker, "isolation"));
    print_words(worker, "labels");
    print_words(worker, "offers");
    if (wire_get(worker, "trouble"))
        terminal_print(RED, "  It cannot run jobs: %.*s\n", WIRE_FORMAT(worker, "trouble"));
    else if (!bytes_is(wire_bytes(worker, "state"), "ready"))
        terminal_print(YELLOW, "%13s%.*s\n", "", WIRE_FORMAT(worker, "state"));
}

static size_t count_offers(wire_t *fleet, const char *need)
{
    size_t count = 0;
    WIRE_EACH (worker, fleet, "workers")
        WIRE_EACH (offer, worker, "offers")
            count += bytes_is(wire_as_bytes(offer), need);
    return count;
}

static void print_warnings(const session_t *session, const json_t *state, wire_t *fleet)
{
    size_t memories = count_offers(fleet, NEED_MEMORY);
    WIRE_EACH (trouble, fleet, "troubles")
        terminal_print(RED, "  Trouble: %.*s.\n", BYTES_FORMAT(wire_as_bytes(trouble)));
    if (wire_count(fleet, "workers") == 0 && wire_count(fleet, "troubles") == 0)
        terminal_print(YELLOW, "  No worker is connected, so nothing can run.\n");
    if (memories > 1)
        terminal_print(YELLOW,
                       "  %zu workers each hold a main memory; only one may have "
                       "REFLEX_PRODUCTION_DIR.\n",
                       memories);
    if (session->settings.allow_external && count_offers(fleet, NEED_NETWORK) == 0)
        terminal_print(YELLOW,
                       "  ALLOW_EXTERNAL is set, but no worker offers the whole network; see "
                       "`reflex doctor`. Named hosts work without it.\n");
    if (state && wire_int(fleet, "enrolled") > 0 && wire_count(fleet, "brokers") == 0)
        terminal_print(YELLOW, "  Enrolled workers cannot connect: the fleet was started without "
                               "--listen.\n");
}

static void print_fleet(const session_t *session, const json_t *state, wire_t *fleet)
{
    terminal_print(GREEN, "The fleet is up");
    printf(": %" PRId64 " running, %" PRId64 " queued.\n", wire_int(fleet, "running"),
           wire_int(fleet, "queued"));
    if (http_url_of(session, state)) {
        print_label("http");
        terminal_print(PLAIN, "%s", http_url_of(session, state));
        terminal_print(FAINT, "  (`reflex dashboard` opens it)\n");
    }
    print_label("broker");
    terminal_print(PLAIN, "%s\n", broker_of(session));
    WIRE_EACH (address, fleet, "brokers") {
        print_label("listening");
        terminal_print(PLAIN, "%.*s\n", BYTES_FORMAT(wire_as_bytes(address)));
    }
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
    WIRE_EACH (worker, fleet, "workers")
        print_worker(worker);
    print_warnings(session, state, fleet);
}

static int command_status(invocation_t *invocation)
{
    session_t *session = &invocation->session;
    bool is_local = string_is(broker_of(session), session->layout.client_endpoint);
    CLEANUP(message_destroy) message_t *reply = NULL;
    int r = is_local && !layout_supervisor(&session->layout)
                ? fault_set(&invocation->fault, -ENOTCONN,
                            "the fleet in %s is down; `reflex up` starts it", session->layout.data)
                : fleet_ask_status(session_route(session), FLEET_STATUS_PATIENCE_MS, &reply,
                                   &invocation->fault);
    if (is_local && r == -ENOTCONN)
        disk_check(&session->layout, layout_supervisor(&session->layout) ? DISK_LOW_BYTES : 0,
                   &invocation->fault); /* This replaces the fault if a full disk is the cause. */
    json_auto_t *state = is_local ? layout_read_state(&session->layout) : NULL;
    if (invocation->json && (r == 0 || r == -ENOTCONN))
        print_json(session, state, reply ? message_body(reply) : NULL);
    else if (r == 0)
        print_fleet(session, state, message_body(reply));
    return r;
}

COMMAND(status) = {
    .name = "status",
    .summary = "Show the fleet's processes, workers and queue",
    .help = "  reflex status\n"
            "  psql \"$(reflex status --json | jq -r .database_url)\"\n",
    .position = 820,
    .run = command_status,
};

/* Each of these options of `up` stands for a setting. */
static const struct {
    const option_t *option;
    const char *setting;
} shorthands[] = {
    {&option_slots, "REFLEX_SLOTS"},
    {&option_listen, "REFLEX_LISTEN"},
    {&option_label, "REFLEX_LABELS"},
    {&option_http, "REFLEX_HTTP"},
};

static int check_options(invocation_t *invocation)
{
    fault_t *fault = &invocation->fault;
    const char *listen = invocation_option(invocation, &option_listen);
    if (listen && address_parse_own(listen, &(address_t){0}, fault) < 0)
        return fault_wrap(fault, "--listen");
    const char *http = invocation_option(invocation, &option_http);
    if (http && address_parse_http(http, &(address_t){0}, fault) < 0)
        return fault_wrap(fault, "--http");
    return invocation_check_worker_options(invocation);
}

/* Fails if the fleet was up already, with other values than the options ask for. */
static int check_in_force(invocation_t *invocation)
{
    json_auto_t *state = layout_read_state(&invocation->session.layout);
    for (size_t i = 0; i < ARRAY_LEN(shorthands); i++) {
        const char *given = invocation_option(invocation, shorthands[i].option);
        const char *actual = json_text_of(json_object_get(state, "options"), shorthands[i].setting);
        if (given && !string_is(given, actual))
            return fault_set(&invocation->fault, -EEXIST,
                             "the fleet is already up, with%s --%s%s%s; run `reflex down` first",
                             actual[0] ? "" : "out", shorthands[i].option->name,
                             actual[0] ? " " : "", actual);
    }
    return 0;
}

static int command_up(invocation_t *invocation)
{
    session_t *session = &invocation->session;
    const char *given = invocation_option(invocation, &option_restore);
    CLEANUP(memory_free) char *backup = given ? realpath(given, NULL) : NULL;
    if (given && !backup)
        return fault_errno(&invocation->fault, "cannot read %s", given);
    if (check_options(invocation) < 0)
        return fault_code(&invocation->fault);
    for (size_t i = 0; i < ARRAY_LEN(shorthands); i++)
        if (invocation_option(invocation, shorthands[i].option))
            setenv(shorthands[i].setting, invocation_option(invocation, shorthands[i].option),
                   true);
    bool was_up = layout_supervisor(&session->layout) != 0;
    if (fleet_start(&session->layout, &session->settings, backup, &invocation->fault) < 0 ||
        check_in_force(invocation) < 0)
        return fault_code(&invocation->fault);
    if (was_up)
        terminal_note("the fleet was already up, and keeps the settings that it started with; to "
                      "change them, run `reflex down` first");
    if (session->settings.broker &&
        !string_is(session->settings.broker, session->layout.client_endpoint))
        terminal_note("REFLEX_BROKER is set, so other commands will not use this fleet");
    session->settings.broker = session->settings.token = NULL;
    return command_status(invocation);
}

COMMAND(up) = {
    .name = "up",
    .options = OPTIONS(&option_slots, &option_listen, &option_label, &option_http, &option_restore),
    .summary = "Start this folder's fleet, with a private PostgreSQL",
    .help = "Other commands do this by themselves when they need to. Settings are read from the\n"
            "environment now, and hold until `reflex down`.\n\n"
            "  reflex up --slots 4\n"
            "  reflex up --listen 10.0.0.5\n"
            "  REFLEX_DATABASE_URL=postgresql://db.internal/reflex reflex up\n",
    .position = 800,
    .run = command_up,
};

static int command_down(invocation_t *invocation)
{
    bool was_up = layout_supervisor(&invocation->session.layout);
    int r = fleet_stop(&invocation->session.layout, &invocation->fault);
    if (r == 0 && invocation->json)
        printf("{\"up\":false,\"changed\":%s}\n", was_up ? "true" : "false");
    else if (r == 0)
        puts(was_up ? "The fleet is down." : "The fleet was down already.");
    return r;
}

COMMAND(down) = {
    .name = "down",
    .summary = "Stop this folder's fleet",
    .help = "Unfinished runs stay queued, and start again when the fleet does.\n\n"
            "  reflex down\n",
    .position = 810,
    .run = command_down,
};
