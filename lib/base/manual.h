/* A manual page, in roff, on standard output. The build makes each program's from its help. */
#pragma once

void manual_begin(const char *name, int section, const char *summary);
void manual_section(const char *title);
void manual_subsection(const char *title);
/* Prose is filled; an indented line keeps its spaces, and a line of its own. */
void manual_lines(const char *text);
void manual_end(void);
