/* The command line: one table of commands, one of options, and the help that they make. */
#pragma once
#include "cli/session.h"

enum {
    STATUS_OK = 0,
    STATUS_FAILED = 1,
    STATUS_REFUSED = 2, /* or bad usage */
    STATUS_WAITING = 3,
    STATUS_UNREACHABLE = 4,
    STATUS_INTERRUPTED = 130,
};

typedef enum {
    OPTION_INPUT,
    OPTION_INPUTS,
    OPTION_ENV,
    OPTION_TIMEOUT,
    OPTION_NO_WAIT,
    OPTION_KEY,
    OPTION_JUNIT,
    OPTION_WAIT,
    OPTION_FILES,
    OPTION_FOLLOW,
    OPTION_SUMMARY,
    OPTION_FORCE,
    OPTION_SKIP,
    OPTION_CLASS,
    OPTION_ROLE,
    OPTION_REASON,
    OPTION_SLOTS,
    OPTION_JSON,
    OPTION_HELP,
    OPTION_COUNT,
} option_t;

typedef struct {
    session_t session;
    char *options[OPTION_COUNT]; /* NULL if not given; "" for a flag; repeats joined by commas */
    char **arguments;
    size_t argument_count;
    bool json;
    fault_t fault;
} invocation_t;

/* Returns an exit status, or a negative code with `fault` filled. */
typedef int command_run_t(invocation_t *invocation);

typedef struct {
    const char *name; /* one or two words; NULL ends the table */
    command_run_t *run;
    const char *arguments; /* a word for each; "[X]" may be left out, and "X..." repeated */
    unsigned options;      /* a bit for each option_t, besides --json and --help */
    const char *summary;
    const char *help; /* more, with examples */
} command_t;

extern const command_t commands[];

command_run_t command_up, command_down, command_status, command_doctor, command_init, command_run,
    command_test, command_result, command_logs, command_cancel, command_list, command_show,
    command_metrics, command_rate, command_quarantine, command_release, command_simulate,
    command_diff, command_promote, command_approvals, command_approve, command_deny, command_allow,
    command_edit, command_history, command_rollback, command_sync, command_run_verified,
    command_regression_add, command_regression_list, command_regression_remove,
    command_token_create, command_token_list, command_token_revoke;

/* Finds the command, reads its options and runs it. */
int command_dispatch(invocation_t *invocation, int argc, char **argv);
void invocation_free(invocation_t *self);

/* Adds --reason to `arguments`, an open map, closes that and makes the call. */
int invocation_call(invocation_t *self, op_t op, packer_t *arguments, message_t **ret_reply);
/* The first argument, as an id. */
int invocation_id(invocation_t *self, int64_t *ret_id);
