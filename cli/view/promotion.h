/* A promotion, as people and scripts see it. */
#pragma once
#include "cli/invocation.h"

/* A reply of promotion.get; with `wait`, once it has ended or waits for a person. */
int promotion_fetch(invocation_t *invocation, int64_t id, bool wait, message_t **ret_reply);

/* With `in_full`, also the findings, rejections and tests that the stages only count. */
void promotion_print(wire_t *promotion, bool in_full);

/* In the form that the command was asked for. Returns its exit status. */
int promotion_show(invocation_t *invocation, wire_t *promotion);
