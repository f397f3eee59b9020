/* One call of the `reflex` command: its options, its arguments and its session with the fleet.
 * dispatch.c fills this in and hands it to the command's function, which uses the functions here to
 * turn options into a request, make the request, and print the reply. */
#pragma once
#include "cli/options.h"
#include "cli/session.h"

/* The exit statuses, which docs/commands.md describes. */
enum {
    STATUS_OK = 0,
    STATUS_FAILED = 1,
    STATUS_REFUSED = 2, /* or bad usage */
    STATUS_WAITING = 3,
    STATUS_UNREACHABLE = 4,
    STATUS_OWN_FAULT = 125, /* any fault of a command that passes on another program's status */
    STATUS_INTERRUPTED = 130,
};

/* An option that the command line gave. */
typedef struct {
    const option_t *option;
    buffer_t joined; /* its values, with commas between them */
    buffer_t values; /* its values, with a NUL after each */
} given_option_t;

/* Starts as {0}. */
typedef struct {
    session_t session;
    given_option_t *given;
    size_t given_count;
    char **arguments; /* the words that are not options; a NULL follows the last */
    size_t argument_count;
    bool json;
    bool passes_on_status; /* copied from the command */
    fault_t fault;
} invocation_t;

void invocation_free(invocation_t *self);

/* Records one use of an option. `value` is NULL for a flag. Fails if the option takes one value
 * and has been given before. */
int invocation_add_option(invocation_t *self, const option_t *option, const char *value);

/* Returns the option's value, "" for a flag, or NULL if the option was not given. The values of an
 * option that repeats are joined by commas. */
const char *invocation_option(const invocation_t *self, const option_t *option);
/* Returns the option's values with a NUL after each, for values that may hold commas. */
bytes_t invocation_values(const invocation_t *self, const option_t *option);

/* Reads the first argument as an id. */
int invocation_id(invocation_t *self, int64_t *ret_id);
/* Reads --timeout, and gives 0 if it was left out. */
int invocation_timeout(invocation_t *self, int64_t *ret_ms);
/* Checks --slots and --label, which become a worker's settings. */
int invocation_check_worker_options(invocation_t *self);

/* Each of these adds an option's value to the open map `out`, if the option was given. */
int invocation_pack_real(invocation_t *self, const option_t *option, const char *key,
                         packer_t *out);
int invocation_pack_number(invocation_t *self, const option_t *option, int64_t min, int64_t max,
                           const char *key, packer_t *out);
/* Adds the values of an option that repeats, as an array. */
void invocation_pack_values(const invocation_t *self, const option_t *option, const char *key,
                            packer_t *out);
/* Checks the labels in `option` (--on or --label), and adds them to the open map as `labels`. */
int invocation_pack_labels(invocation_t *self, const option_t *option, packer_t *out);

/* Adds --reason to the open map `arguments`, closes the map, and makes the request. */
int invocation_call(invocation_t *self, op_t op, packer_t *arguments, message_t **ret_reply);
/* Adds a wait to the open map `arguments`, closes the map, and repeats the request until the reply
 * is no longer pending. */
int invocation_await(invocation_t *self, op_t op, packer_t *arguments, message_t **ret_reply);
/* Prints a reply for --json, with its payloads fetched. */
int invocation_print(invocation_t *self, op_t op, wire_t *reply);
/* Tells the user if the reply to a submission says that no worker matches --on. */
void invocation_note_unplaced(const invocation_t *self, wire_t *reply);
