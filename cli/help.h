/* What the tables of commands and options say to people: help, the manual page and completion. */
#pragma once
#include <stdio.h>

#include "cli/command.h"

void help_overview(FILE *out);
void help_command(FILE *out, const command_t *command);

/* Whether commands begin with these words, and a list of those. */
bool help_is_group(const char *words);
void help_list(FILE *out, const char *words);

/* These print to standard output, and return an exit status. */
int help_manual(void);
/* A line for each thing that the last of a command line's words could become. */
int help_complete(char **words, int count);
