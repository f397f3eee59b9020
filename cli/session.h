/* A session holds what every command needs: the settings, the workspace, and the connection to the
 * fleet. It connects at the first request, and starts the local fleet then if that is down. */
#pragma once
#include "cli/local/layout.h"
#include "proto/client.h"

typedef struct {
    settings_t settings;
    char *root; /* the workspace, or where one would be */
    layout_t layout;
    client_t *client;
    int empty_waits;
    bool knows_it_is_down, knows_of_trouble, knows_of_hold; /* whether the user has been told so */
} session_t;

/* Finds the workspace and the local fleet's paths. `settings` must be loaded. It starts nothing. */
int session_open(session_t *self, fault_t *fault);
void session_close(session_t *self);

/* Returns the route to REFLEX_BROKER if that is set, and otherwise to the local fleet. */
route_t session_route(const session_t *self);
/* Starts the local fleet, if that route leads to it and it is down. */
int session_start_fleet(session_t *self, fault_t *fault);
/* Connects by that route, after session_start_fleet(). */
int session_connect(session_t *self, fault_t *fault);
/* Makes a request as client_call() does, and connects first if need be. */
int session_call(session_t *self, op_t op, const packer_t *arguments, message_t **ret_reply,
                 fault_t *fault);

/* Call this when a request has waited and brought nothing. After every few such waits it asks
 * whether the fleet is in trouble, as when its disk is full, and tells the user once if it is. */
void session_count_empty_wait(session_t *self);
/* Tells the user, once, that a project's remote holds up their work. `why` is absent if it does
 * not. */
void session_note_hold(session_t *self, bytes_t why);
