/* Writes a manual page in roff to standard output. The build runs each program to make its page, so
 * the page always has the same text as the program's help. */
#pragma once

void manual_begin(const char *name, int section, const char *summary);
void manual_section(const char *title);
void manual_subsection(const char *title);
/* Writes text whose paragraphs roff may fill. An indented line stays on a line of its own, and
 * keeps its spaces. */
void manual_lines(const char *text);
void manual_end(void);
