/* The enums and strings that the protocol, the rules and the database share. Each enum's values
 * travel and are stored by name: X_name() gives the name, and X_parse() gives the value, or X_NONE
 * for an unknown name. */
#pragma once
#include "base/kind.h"

/* How a job ended. */
typedef enum {
    OUTCOME_NONE, /* unfinished, or a word that we do not know */
    OUTCOME_OK,
    OUTCOME_ERROR,
    OUTCOME_TIMEOUT,
    OUTCOME_MEMORY,
    OUTCOME_VIOLATION,
    OUTCOME_CRASHED,
    OUTCOME_REJECTED,
    OUTCOME_REFUSED,
    OUTCOME_CANCELLED,
    OUTCOME_LOST,
    OUTCOME_COUNT,
} outcome_t;

const char *outcome_name(outcome_t outcome);
outcome_t outcome_parse(bytes_t name);

/* This error type marks a job that exceeded one of the fleet's limits. */
#define ERROR_LIMIT_EXCEEDED "LimitExceeded"
/* This error type marks a job whose inputs do not fit the parameters of `run`. */
#define ERROR_INPUT_MISMATCH "InputMismatch"
/* This error type marks a job that lacks a secret or a host which its reflex declares, and which an
 * operator has yet to grant. */
#define ERROR_NOT_GRANTED "NotGranted"
/* A job that asked for a declared host before a person allowed it has a warning that begins so. */
#define WARNING_HOST_WITHHELD "the sandbox does not yet let it reach "
/* This error type marks a job that needs something that a worker lacks. When a worker reports it,
 * the job is tried on another worker. */
#define ERROR_UNAVAILABLE "Unavailable"

/* The tests of the reflex NAME are in SUITE_FOLDER/NAME followed by SUITE_SUFFIX, both in a
 * workspace and among a job's files. */
#define SUITE_FOLDER "tests/reflex"
#define SUITE_SUFFIX "_tests.py"

/* What a job may need of its worker, and a worker may offer. */
#define NEED_NETWORK "network"
#define NEED_HOSTS "hosts" /* those that its reflex names, through the proxy */
#define NEED_MEMORY "memory"
#define NEED_MODEL "model"
#define NEED_BINARY "binary:" /* followed by the program's name */
#define NEED_LABEL "label:"   /* followed by the label */

/* Whether a job with these needs, separated by spaces, can change anything outside its cell. */
bool needs_have_effects(bytes_t needs);

/* A version's class, which rules/access.h uses to decide who may run and approve it. */
typedef enum {
    CLASS_NONE,
    CLASS_TRUSTED,
    CLASS_RESTRICTED,
    CLASS_ADMIN_ONLY,
    CLASS_AUTO_GENERATED,
    CLASS_COUNT,
} class_t;

const char *class_name(class_t class);
class_t class_parse(bytes_t name);

/* A worker's description of its isolation ends with this label and then its way of limiting memory,
 * which is either a kind of cgroup or MEMORY_BY_SAMPLING. */
#define ISOLATION_MEMORY_LABEL "memory by "
#define MEMORY_BY_SAMPLING "sampling"

/* A token's role. Each role may do everything that the roles before it may, so roles can be
 * compared with < and >=. */
typedef enum {
    ROLE_NONE,
    ROLE_BOT,
    ROLE_OPERATOR,
    ROLE_ADMIN,
    ROLE_COUNT,
} role_t;

const char *role_name(role_t role);
role_t role_parse(bytes_t name);

/* A job's output streams have the numbers of their file descriptors. */
enum {
    STREAM_STDOUT = 1,
    STREAM_STDERR = 2,
};

static inline const char *stream_name(int64_t stream)
{
    return stream == STREAM_STDOUT ? "stdout" : "stderr";
}

/* The broker's refusal to start a service that is already running begins with this, and the command
 * recognises it. */
#define ALREADY_STARTED "already_started"

/* Why a service's start has ended. Workers report these numbers. */
typedef enum {
    PARTING_FAILED, /* The service has failed by itself. */
    PARTING_LEFT,   /* Its worker was drained or is stopping, and has handed it over. */
    PARTING_LOST,   /* Its worker, or the worker's zygote, has died or been cut off. */
} parting_t;
