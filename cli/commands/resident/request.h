/* What the commands for boxes and services share. The first argument is the resident's id. */
#pragma once
#include "base/json_scan.h"
#include "cli/invocation.h"
#include "cli/view/json.h"
#include "cli/view/terminal.h"

/* Starts as {0}. */
typedef struct {
    invocation_t *invocation;
    op_t op;
    packer_t arguments; /* an open map */
    message_t *reply;
    buffer_t json; /* the reply, as --json prints it */
} resident_request_t;

void request_free(resident_request_t *self);

/* Connects, and names the resident if the operation takes one. */
int request_begin(resident_request_t *self, invocation_t *invocation, op_t op);
/* Adds a value of any size. */
int request_pack(resident_request_t *self, const char *key, bytes_t value);
/* Adds --setenv, as a JSON object. */
int request_pack_variables(resident_request_t *self, const char *key);
/* Makes the call. With --json it prints the reply too. */
int request_finish(resident_request_t *self);
/* The same, and never prints. */
int request_finish_quietly(resident_request_t *self);

/* A member of `object`, or with no `name` that value itself, for as long as `scratch`: a string's
 * text, or else the JSON. */
bytes_t json_member_text(bytes_t object, const char *name, buffer_t *scratch);
/* For a person: each member of the reply on a line. */
void request_print_fields(const resident_request_t *self);
/* What a resident has printed lately. */
int resident_print_logs(invocation_t *invocation, bytes_t id);
