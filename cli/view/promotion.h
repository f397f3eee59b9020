/* Fetches a promotion and prints its stages, as text or as JSON, for `promote` and the commands
 * that approve and deny. */
#pragma once
#include "cli/invocation.h"

/* Gives a reply of promotion.get. With `wait`, it first waits until the promotion has ended or
 * needs a person. */
int promotion_fetch(invocation_t *invocation, int64_t id, bool wait, message_t **ret_reply);

/* Prints the promotion as text. Unless `diff` is absent, it also prints that with the evidence
 * beside it, and lists the rejections and tests that the stages only count. */
void promotion_print(wire_t *promotion, bytes_t diff);

/* Prints the promotion as text or as JSON, and returns the exit status for its state. */
int promotion_show(invocation_t *invocation, wire_t *promotion);
