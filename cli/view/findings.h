/* Prints what the checks of evidence have found, for patches and promotions alike. A finding is an
 * item of their `findings[]`. */
#pragma once
#include <jansson.h>

#include "cli/view/terminal.h"
#include "proto/wire.h"

/* Returns the findings of a reply of patch.get or promotion.get, as a new JSON array. */
json_t *findings_of(wire_t *subject);
/* Returns a member that is a number, such as `line`, or 0. */
json_int_t findings_number(const json_t *finding, const char *key);

/* Prints "PATH:LINE: MESSAGE". */
void findings_print_message(const char *indent, const json_t *finding);
/* Prints a finding with its advice, as it is shown in a diff. */
void findings_print_in_full(const char *indent, const json_t *finding);
/* Ends the line that has a check's name. Prints the check's detail, and then its first few findings
 * with their numbers. */
void findings_print_check(const char *indent, style_t style, wire_t *check, const json_t *findings);
/* Prints the warnings. Unless `in_full`, only a few are of what was not checked. */
void findings_print_warnings(const json_t *warnings, bool in_full);
/* Says which commands replay the findings and, unless `has_diff`, show them in the diff. */
void findings_print_commands(const json_t *findings, int64_t id, bool has_diff);
