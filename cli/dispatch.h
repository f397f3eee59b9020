/* Reads the command line: finds the command that it names, parses that command's options with popt,
 * checks the number of arguments, and runs the command. main() is the only caller. */
#pragma once
#include "cli/invocation.h"

/* Returns an exit status, or a negative code with the invocation's fault filled. */
int dispatch_command_line(invocation_t *invocation, int argc, char **argv);
