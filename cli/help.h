/* Describes the commands to people, from their declarations: as --help, as the manual page, and as
 * words for a shell to complete. dispatch.c calls these functions in place of a command. */
#pragma once
#include <stdio.h>

#include "cli/command.h"

void help_overview(FILE *out);
void help_command(FILE *out, const command_t *command);
/* Lists the commands of a group. If `group` is NULL, lists those that the overview shows. */
void help_list(FILE *out, const char *group);

/* The next two print to standard output, and return an exit status. */
int help_manual(void);
/* Prints a line for each word that the last of `words` could become. */
int help_complete(char **words, int count);
