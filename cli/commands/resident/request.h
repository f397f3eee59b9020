/* The requests that the `box` and `service` commands make. A resident is a box or a service: a cell
 * that stays alive on one worker. These commands take the resident's id as their first argument.
 *
 * A command calls request_begin(), adds its own fields to `arguments`, and calls request_finish().
 */
#pragma once
#include "base/json_scan.h"
#include "cli/invocation.h"
#include "cli/view/json.h"

/* resident_print_list() reads these. */
static const option_t option_first = {"limit", "N", "only the first N"};
static const option_t option_offset = {"offset", "N", "leave out the first N"};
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
/* Adds a value of any size. A large value is uploaded first. */
int request_pack(resident_request_t *self, const char *key, bytes_t value);
/* Adds the variables of --setenv, as a JSON object. */
int request_pack_variables(resident_request_t *self, const char *key);
/* Adds --timeout, if it was given, rounded up to the unit that the operation counts in. */
int request_pack_timeout(resident_request_t *self, int64_t unit_ms);
/* Makes the request. With --json, also prints the reply. */
int request_finish(resident_request_t *self);
/* Makes the request, and prints nothing. */
int request_finish_quietly(resident_request_t *self);

/* Each of the rest is all that a simple command has to do, and returns its exit status. */

/* Sends the second argument as the field `key`, unless that is NULL. Prints the member `shown` of
 * the reply, or every member if that is NULL. */
int resident_ask(invocation_t *invocation, op_t op, const char *key, const char *shown);
/* Prints the rows of an operation that pages by offset, as a table for each page. */
int resident_print_list(invocation_t *invocation, op_t op, const bytes_t *columns, size_t width);
/* Prints the latest output of the resident `id`. */
int resident_print_logs(invocation_t *invocation, bytes_t id);
