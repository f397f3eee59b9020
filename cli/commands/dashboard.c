/* `dashboard`: has the fleet issue a ticket that signs in one browser, prints the link that holds
 * it, and opens that link. */
#include "base/file.h"
#include "base/spawn.h"
#include "cli/command.h"
#include "cli/view/json.h"
#include "cli/view/terminal.h"

/* The characters that a gateway's URL may have. None is special in the HTML page that redirects to
 * it. */
#define URL_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~:/[]%"

static const option_t option_no_open = {"no-open", NULL, "only print the link"};

static int find_gateway(session_t *session, buffer_t *url, fault_t *fault)
{
    const settings_t *settings = &session->settings;
    if (session_connect(session, fault) < 0)
        return fault_code(fault);
    bool is_local = string_is(session_route(session).addresses, session->layout.client_endpoint);
    json_auto_t *state = is_local ? layout_read_state(&session->layout) : NULL;
    const char *found = settings->url ? settings->url : json_text_of(state, "http_url");
    if ((strncmp(found, "http://", 7) != 0 && strncmp(found, "https://", 8) != 0) ||
        found[strspn(found, URL_CHARACTERS)])
        return fault_set(fault, -EINVAL,
                         "set REFLEX_URL to the address of this fleet's gateway, such as "
                         "https://fleet.example:7451");
    buffer_format(url, "%s%s", found, found[strlen(found) - 1] == '/' ? "" : "/");
    return 0;
}

/* The browser is given a page that only this user can read, and that redirects to the link. The
 * link itself would show its ticket in the process list. */
static int open_browser(const session_t *session, const char *link, fault_t *fault)
{
    CLEANUP(memory_free) char *path = string_format("%s/dashboard.html", session->layout.data);
    CLEANUP(memory_free)
    char *page = string_format("<!doctype html><title>Reflex Fleet</title>"
                               "<meta http-equiv=\"refresh\" content=\"0;url=%s\">\n",
                               link);
    if (layout_make_data(&session->layout, fault) < 0 ||
        file_replace(path, 0600, bytes_of(page), fault) < 0)
        return fault_code(fault);
    const char *browser = getenv("BROWSER");
    if (!browser || !browser[0])
        browser = getenv("DISPLAY") || getenv("WAYLAND_DISPLAY") ? "xdg-open" : NULL;
    if (!browser)
        return fault_set(fault, -ENOENT, "there is no display here");
    CLEANUP(fd_close) int null_fd = open("/dev/null", O_RDWR | O_CLOEXEC);
    int r = spawn(browser, (char *[]){(char *)browser, path, NULL}, environ,
                  (int[]){null_fd, null_fd, null_fd}, &(pid_t){0});
    return r < 0 ? fault_set(fault, r, "cannot start %s: %s", browser, strerror(-r)) : 0;
}

static int warn_if_bot(invocation_t *invocation)
{
    CLEANUP(message_destroy) message_t *who = NULL;
    int r = session_call(&invocation->session, OP_session_show, NULL, &who, &invocation->fault);
    if (r == 0 && role_parse(wire_bytes(message_body(who), "role")) == ROLE_BOT)
        terminal_note("this signs in as the bot %.*s, which cannot approve; unset REFLEX_TOKEN, or "
                      "set it to an operator's",
                      WIRE_FORMAT(message_body(who), "name"));
    return r;
}

static int command_dashboard(invocation_t *invocation)
{
    CLEANUP(buffer_free) buffer_t link = {0};
    CLEANUP(packer_free) packer_t arguments = {0};
    credential_t ticket = credential_make(CREDENTIAL_TOKEN);
    token_hash_t hash = credential_hash(bytes_of(ticket.secret));
    pack_map(&arguments, NULL);
    pack_binary(&arguments, "secret_hash", token_hash_bytes(hash));
    pack_bool(&arguments, "ticket", true);
    if (find_gateway(&invocation->session, &link, &invocation->fault) < 0 ||
        warn_if_bot(invocation) < 0 ||
        invocation_call(invocation, OP_session_start, &arguments, NULL) < 0)
        return fault_code(&invocation->fault);

    buffer_format(&link, "#ticket=%s", ticket.secret);
    printf(invocation->json ? "{\"url\":\"%s\"}\n" : "%s\n", link.data);
    fflush(stdout);
    fault_t why;
    if (!invocation->json && !invocation_option(invocation, &option_no_open) &&
        open_browser(&invocation->session, link.data, &why) < 0)
        terminal_note("%s; open that link yourself. It signs in once, within five minutes",
                      why.message);
    return STATUS_OK;
}

COMMAND(dashboard) = {
    .name = "dashboard",
    .options = OPTIONS(&option_no_open),
    .summary = "Open the dashboard, signed in",
    .help = "The link signs in one browser, within five minutes. For another host's fleet, set "
            "REFLEX_URL.\n\n"
            "  reflex dashboard\n",
    .position = 840,
    .run = command_dashboard,
};
