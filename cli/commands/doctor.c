/* `doctor`: runs `reflex-worker --probe`, which builds a real cell, and explains which isolation
 * and which programs this host has. */
#include "base/file.h"
#include "base/process.h"
#include "cli/command.h"
#include "cli/local/child.h"
#include "cli/local/fleet.h"
#include "cli/local/postgres.h"
#include "cli/local/scope.h"
#include "cli/view/json.h"
#include "cli/view/run.h"

typedef enum {
    IN_FORCE,
    MISSING,
    BROKEN,
} health_t;

typedef struct {
    bool as_json;
    health_t worst;
} findings_t;

static void add_finding(findings_t *self, const char *check, health_t health, const char *detail,
                        const char *fix)
{
    static const char *const names[] = {"ok", "warning", "failed"};
    static const outcome_t looks[] = {OUTCOME_OK, OUTCOME_NONE, OUTCOME_ERROR};
    self->worst = MAX(self->worst, health);
    if (self->as_json) {
        CLEANUP(buffer_free) buffer_t line = {0};
        buffer_format(&line, "{\"check\":\"%s\",\"state\":\"%s\"", check, names[health]);
        json_add_text(&line, "detail", bytes_of(detail));
        json_add_text(&line, "fix", bytes_of(fix));
        buffer_format(&line, "}");
        json_print(&line);
        return;
    }
    terminal_print(outcome_style(looks[health]), "%s ", outcome_mark(looks[health]));
    terminal_print(BOLD, "%-12s", check);
    terminal_print(PLAIN, "%s\n", detail);
    terminal_indented("              ", FAINT, bytes_of(fix));
}

/* Returns how memory is limited. A running fleet may have been started in another cgroup than this
 * command, so what its worker reports comes before the probe. */
static char *memory_limiter(const session_t *session, const json_t *probe)
{
    fault_t unused;
    CLEANUP(message_destroy) message_t *reply = NULL;
    if (layout_supervisor(&session->layout) &&
        fleet_ask_status(fleet_local_route(&session->layout), FLEET_STATUS_PATIENCE_MS, &reply,
                         &unused) == 0) {
        CLEANUP(memory_free)
        char *isolation =
            bytes_string(wire_bytes(wire_item(message_body(reply), "workers", 0), "isolation"));
        const char *label = strstr(isolation, ISOLATION_MEMORY_LABEL);
        if (label)
            return string_format("%s", label + strlen(ISOLATION_MEMORY_LABEL));
    }
    return string_format("%s", json_text_of(probe, "memory"));
}

static void check_memory(findings_t *self, const session_t *session, const json_t *probe)
{
    CLEANUP(memory_free) char *limiter = memory_limiter(session, probe);
    const char *why = json_text_of(probe, "no_cgroup");
    bool sampled = string_is(limiter, MEMORY_BY_SAMPLING);
    CLEANUP(memory_free)
    char *detail = sampled
                       ? string_format("sampled every 10 ms, so a run can briefly overshoot (%s)",
                                       why[0] ? why : "the fleet was started without a cgroup")
                       : string_format("limited by the kernel (%s)", limiter);
    add_finding(
        self, "memory", sampled ? MISSING : IN_FORCE, detail,
        sampled
            ? "For a hard limit, run `reflex up` from a login session under systemd, with\n"
              "REFLEX_CGROUP unset; it then takes a cgroup by itself. With cgroup v1, start it as\n"
              "root. In a cgroup v2 that is the fleet's alone, set REFLEX_CGROUP=delegated."
            : NULL);
}

static void check_isolation(findings_t *self, const session_t *session, const json_t *probe)
{
    if (json_text_of(probe, "failure")[0]) {
        add_finding(
            self, "namespaces", BROKEN, json_text_of(probe, "failure"),
            "A worker needs Linux 5.14, seccomp and unprivileged user namespaces. Check\n"
            "the sysctls user.max_user_namespaces (not 0) and\n"
            "kernel.unprivileged_userns_clone (1). On Ubuntu, install the package, for its\n"
            "AppArmor profile, or set kernel.apparmor_restrict_unprivileged_userns to 0.\n"
            "Docker needs --security-opt with seccomp=unconfined, apparmor=unconfined and\n"
            "systempaths=unconfined.");
        return;
    }
    CLEANUP(memory_free)
    char *user = string_format("cells run as user %lld, with no capabilities",
                               json_integer_value(json_object_get(probe, "user")));
    add_finding(self, "user", IN_FORCE, user, NULL);
    add_finding(self, "namespaces", IN_FORCE,
                "own users, processes, mounts, IPC and network; a read-only root", NULL);
    add_finding(self, "seccomp", IN_FORCE,
                "an allow-list of system calls; only a granted program can be started", NULL);
    if (json_integer_value(json_object_get(probe, "landlock")) > 0)
        add_finding(self, "landlock", IN_FORCE, "writing only in /sandbox, /tmp and /dev/shm",
                    NULL);
    else
        add_finding(self, "landlock", MISSING, "not available; the read-only mounts stand alone",
                    "It needs Linux 5.19, with landlock among the kernel's lsm= boot parameter.");
    check_memory(self, session, probe);
    add_finding(self, "limits", IN_FORCE, "time, processes and files written", NULL);
    const char *no_disk = json_text_of(probe, "no_disk");
    add_finding(self, "disk", no_disk[0] ? MISSING : IN_FORCE,
                no_disk[0] ? no_disk : "a repository's cell has an overlay on the disk", NULL);
    const char *no_network = json_text_of(probe, "no_network");
    if (session->settings.allow_external)
        add_finding(self, "network", no_network[0] ? MISSING : IN_FORCE,
                    no_network[0] ? no_network : "a reflex can be allowed the whole network", NULL);
}

static void check_programs(findings_t *self, const session_t *session, const json_t *probe)
{
    fault_t why;
    CLEANUP(memory_free) char *folder = NULL;
    if (session->settings.database_url)
        add_finding(self, "postgresql", IN_FORCE, "the server at REFLEX_DATABASE_URL; not tried",
                    NULL);
    else if (postgres_find(&session->layout, &session->settings, &folder, &why) == 0)
        add_finding(self, "postgresql", IN_FORCE, folder, NULL);
    else
        add_finding(self, "postgresql", BROKEN, why.message, NULL);

    if (json_is_true(json_object_get(probe, "pytest")))
        add_finding(self, "pytest", IN_FORCE, "available to `reflex sandbox test`", NULL);
    else if (!json_text_of(probe, "failure")[0])
        add_finding(self, "pytest", MISSING,
                    "not in a cell's Python, so `reflex sandbox test` cannot run",
                    "Install Debian's python3-pytest.");

    if (json_is_true(json_object_get(probe, "bandit")))
        add_finding(self, "bandit", IN_FORCE, "available to `reflex promote`", NULL);
    else if (!json_text_of(probe, "failure")[0])
        add_finding(self, "bandit", MISSING,
                    "not in a cell's Python, so no promotion can pass its scan",
                    "Install Debian's python3-bandit.");

    if (json_is_true(json_object_get(probe, "evidence")))
        add_finding(self, "evidence", IN_FORCE, "a cell has coverage.py, pyflakes and PyYAML",
                    NULL);
    else if (!json_text_of(probe, "failure")[0])
        add_finding(self, "evidence", MISSING,
                    "a cell's Python lacks a library, so patches and promotions cannot be judged",
                    "Install Debian's python3-coverage, python3-pyflakes and python3-yaml.");
}

/* The probe's output has its report, and any lines that the worker has logged. */
static json_t *find_report(bytes_t output)
{
    for (bytes_t line; bytes_split(&output, '\n', &line);) {
        json_auto_t *object = json_loadb(line.data, line.size, 0, NULL);
        if (json_object_get(object, "failure"))
            return json_incref(object);
    }
    return NULL;
}

static int command_doctor(invocation_t *invocation)
{
    CLEANUP(memory_free) char *worker = process_installed_path("bin/reflex-worker");
    CLEANUP(buffer_free) buffer_t output = {0};
    if (access(invocation->session.layout.work, F_OK) == 0)
        setenv("REFLEX_WORK_DIR", invocation->session.layout.work, false);
    child_t child = {.arguments = (char *[]){worker, "--probe", NULL}, .environment = environ};
    CLEANUP(scope_free) scope_t scope = {0};
    scope_wrap(&scope, &invocation->session.settings, &child);
    if (child_run(&child, &output, &invocation->fault) < 0)
        return fault_code(&invocation->fault);
    json_auto_t *probe = find_report(buffer_bytes(&output));
    if (!probe)
        return fault_set(&invocation->fault, -EIO, "%s --probe failed: %.*s", worker,
                         BYTES_FORMAT(output));

    findings_t findings = {invocation->json};
    check_isolation(&findings, &invocation->session, probe);
    check_programs(&findings, &invocation->session, probe);
    return findings.worst == BROKEN ? STATUS_FAILED : STATUS_OK;
}

COMMAND(doctor) = {
    .name = "doctor",
    .summary = "Say which isolation this host gives, and how to get the rest",
    .help = "  reflex doctor\n",
    .position = 850,
    .run = command_doctor,
};
