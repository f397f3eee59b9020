/* A promotion, as people and scripts see it. */
#pragma once
#include "cli/session.h"

/* A reply of promotion.get; with `wait`, once it has ended or waits for a person. */
int promotion_fetch(session_t *session, int64_t id, bool wait, message_t **ret_reply,
                    fault_t *fault);

/* The object's members, without its closing brace. */
void promotion_add_json(wire_t *promotion, buffer_t *out);
/* With `in_full`, also the findings, rejections and tests that the stages only count. */
void promotion_print(wire_t *promotion, bool in_full);

/* In the form that the command was asked for. Returns its exit status. */
int promotion_show(wire_t *promotion, bool as_json);
