/* Where a command runs, and its way to the fleet. */
#pragma once
#include "cli/local/layout.h"
#include "proto/client.h"

typedef struct {
    settings_t settings;
    char *root; /* the workspace, or where one would be */
    layout_t layout;
    client_t *client;
    bool knows_it_is_down;
} session_t;

/* With `settings` loaded. Starts nothing. */
int session_open(session_t *self, fault_t *fault);
void session_close(session_t *self);

/* To REFLEX_BROKER, or else to the local fleet. */
route_t session_route(const session_t *self);
/* Connects by that. Starts the local fleet if that is the one, and is down. */
int session_connect(session_t *self, fault_t *fault);
/* As client_call(), connecting first if need be. */
int session_call(session_t *self, op_t op, const packer_t *arguments, message_t **ret_reply,
                 fault_t *fault);
