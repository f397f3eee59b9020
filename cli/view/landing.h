/* Fetches and prints landings, for the commands in commands/landing.c and for a patch's verdict. A
 * landing is named by its patch's id, and so is the revert of that patch. */
#pragma once
#include "cli/invocation.h"

/* Gives a reply of landing.get, once the landing has ended or needs a person. With `until_final`,
 * it also waits for that person. */
int landing_await(invocation_t *invocation, int64_t id, bool is_revert, bool until_final,
                  message_t **ret_reply);

/* Returns STATUS_OK if it has landed, STATUS_WAITING if it has not ended, and otherwise
 * STATUS_FAILED. */
int landing_status(wire_t *landing);

/* Prints a landing's state, and all that is known of why it failed. */
void landing_print(wire_t *landing);
/* Prints why a project's remote holds up a patch, a CI run or a landing, if it does. */
void landing_print_hold(wire_t *work);
/* Prints the items of landing.list as a table. */
void landing_print_list(wire_t *const *landings, size_t count);
/* Prints one project of landing.queue. */
void landing_print_queue(wire_t *queue);
