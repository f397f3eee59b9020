/* `mcp`: serves the Model Context Protocol on standard input and output. */
#include <signal.h>

#include "cli/command.h"
#include "cli/interrupt.h"
#include "cli/mcp/stdio_server.h"
#include "cli/view/terminal.h"

static int command_mcp(invocation_t *invocation)
{
    session_t *session = &invocation->session;
    fault_t *fault = &invocation->fault;
    /* Any other command without a token acts as the owner, who could approve its own code. */
    const char *token = session->settings.token ? session->settings.token : token_of_local_bot;
    if (session_connect(session, fault) < 0)
        return fault_code(fault);
    client_set_token(session->client, token);

    /* A wrong token or address ends the command now, which an assistant shows to its user. */
    CLEANUP(message_destroy) message_t *who = NULL;
    if (session_call(session, OP_session_show, NULL, &who, fault) < 0)
        return fault_code(fault);
    terminal_note("serving MCP on standard input and output, as the %.*s '%.*s'",
                  WIRE_FORMAT(message_body(who), "role"), WIRE_FORMAT(message_body(who), "name"));
    signal(SIGPIPE, SIG_IGN);
    interrupt_catch(SIGINT);
    interrupt_catch(SIGTERM);
    return stdio_server_run(session, token, fault);
}

COMMAND(mcp) = {
    .name = "mcp",
    .summary = "Offer the verified reflexes to an assistant, as MCP tools",
    .help = "An assistant starts this command, and speaks the Model Context Protocol to it on "
            "standard input and output. It has the rights of REFLEX_TOKEN. Without a token it is "
            "the bot '" LOCAL_BOT_NAME "', and never the owner. SANDBOX_REPO_PATH names the "
            "workspace, if the assistant starts it in another folder.\n\n"
            "  reflex mcp\n",
    .position = 845,
    .run = command_mcp,
};
