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
} asking_t;

void asking_free(asking_t *self);

/* Connects, and names the resident if the operation takes one. */
int asking_begin(asking_t *self, invocation_t *invocation, op_t op);
/* Adds a value of any size. */
int asking_pack(asking_t *self, const char *key, bytes_t value);
/* Adds --setenv, as a JSON object. */
int asking_pack_variables(asking_t *self, const char *key);
/* Makes the call. With --json it prints the reply too. */
int asking_finish(asking_t *self);
/* The same, and never prints. */
int asking_finish_quietly(asking_t *self);

/* A member of `object`, or with no `name` that value itself, for as long as `scratch`: a string's
 * text, or else the JSON. */
bytes_t asking_text(bytes_t object, const char *name, buffer_t *scratch);
/* For a person: each member of the reply on a line. */
void asking_print_fields(const asking_t *self);
/* What a resident has printed lately. */
int asking_print_logs(invocation_t *invocation, bytes_t id);
