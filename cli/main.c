/* reflex: the command that people and scripts run. It is a client of a broker, with one thread.
 * Each command is declared in a file under commands/, and dispatch.c finds and runs it. The same
 * program also serves as the supervisor of a local fleet (local/supervisor.h). */
#include <signal.h>
#include <stdio.h>

#include "base/process.h"
#include "cli/dispatch.h"
#include "cli/local/supervisor.h"
#include "cli/view/terminal.h"

/* Returns the exit status for the code of a fault. */
static int status_for(int code)
{
    switch (code) {
    case -ENOTCONN:
        return STATUS_UNREACHABLE;
    case -EINTR:
        return STATUS_INTERRUPTED;
    case -EIO:
    case -ETIME:
    case -EOWNERDEAD:
        return STATUS_FAILED;
    default:
        return STATUS_REFUSED;
    }
}

int main(int argc, char **argv)
{
    CLEANUP(invocation_free) invocation_t invocation = {0};
    int r = process_start(&invocation.session.settings, &invocation.fault);
    if (r == 0 && argc == 3 && string_is(argv[1], SUPERVISOR_ARGUMENT))
        return supervisor_main(&invocation.session.settings, argv[2]);

    signal(SIGPIPE, SIG_DFL); /* This lets `reflex ... | head` end quietly. */
    if (r == 0)
        r = dispatch_command_line(&invocation, argc, argv);
    if (r >= 0 && (fflush(stdout) != 0 || ferror(stdout)))
        r = fault_set(&invocation.fault, -EIO, "cannot write to standard output");
    if (r >= 0)
        return r;
    terminal_note("%s", invocation.fault.message);
    return invocation.passes_on_status && r != -EINTR ? STATUS_OWN_FAULT : status_for(r);
}
