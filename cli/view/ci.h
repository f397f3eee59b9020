/* Fetches a CI run and prints it: as text, as JSON, or as a JUnit report. The fleet has already
 * merged the results of the run's shards. The `ci` commands and `reflex result` use this module. */
#pragma once
#include "cli/invocation.h"

/* How long to wait before a CI run is fetched. */
typedef enum {
    CI_AS_IT_IS,
    CI_ONCE_SURVEYED, /* until it has its set-ups or its shards, or has ended without any */
    CI_ONCE_STARTED,  /* until it has its shards, or has ended without any */
    CI_ONCE_ENDED,
} ci_wait_t;

/* Gives a reply of ci.get, which the functions below take as `run`. */
int ci_fetch(invocation_t *invocation, int64_t id, ci_wait_t wait, message_t **ret_reply);
bool ci_is_in(wire_t *run, const char *state);
/* Appends the run's command, as a shell would take it. */
void ci_add_command(buffer_t *out, wire_t *run);

/* Tells the user the results of a run that has passed or failed, if no one job printed them all. */
int ci_note_summary(invocation_t *invocation, wire_t *run);
/* Serves --junit and --artifacts, for a run that has ended. */
int ci_write_files(invocation_t *invocation, wire_t *run);

/* Fetches a run, prints it as text or as JSON, and writes its files. Returns STATUS_OK if the run
 * has passed, STATUS_WAITING if it has not ended, and otherwise STATUS_FAILED. */
int ci_show(invocation_t *invocation, int64_t id, ci_wait_t wait);
/* Prints the items of ci.list as a table. */
void ci_print_list(wire_t *const *runs, size_t count);

/* Cancels a run. `ret_changed` is false if the run had ended already. */
int ci_request_cancel(invocation_t *invocation, int64_t id, bool *ret_changed);
