/* The words that the protocol, the rules and the database share. */
#pragma once
#include "base/kind.h"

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

/* The error type of a job that was past one of the fleet's limits. */
#define ERROR_LIMIT_EXCEEDED "LimitExceeded"
/* Of one whose inputs do not fit `run`. */
#define ERROR_INPUT_MISMATCH "InputMismatch"
/* Of one that needs what a worker lacks. From a worker, it asks that another be tried. */
#define ERROR_UNAVAILABLE "Unavailable"

/* A reflex's suite, in a workspace and in a job's tree, is FOLDER/NAME and the suffix. */
#define SUITE_FOLDER "tests/reflex"
#define SUITE_SUFFIX "_tests.py"

/* What a job may need of its worker, and a worker may offer. */
#define NEED_NETWORK "network"
#define NEED_MEMORY "memory"
#define NEED_MODEL "model"
#define NEED_BINARY "binary:" /* and its name */
#define NEED_LABEL "label:"   /* likewise */

/* Whether a job with these needs, separated by spaces, can change anything outside its cell. */
bool needs_have_effects(bytes_t needs);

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

/* A worker's description of its isolation ends with this and its way of limiting memory: a kind of
 * cgroup, or MEMORY_BY_SAMPLING. */
#define ISOLATION_MEMORY_LABEL "memory by "
#define MEMORY_BY_SAMPLING "sampling"

/* Each of a client's roles may do all that the ones before it may. */
typedef enum {
    ROLE_NONE,
    ROLE_BOT,
    ROLE_OPERATOR,
    ROLE_ADMIN,
    ROLE_COUNT,
} role_t;

const char *role_name(role_t role);
role_t role_parse(bytes_t name);

/* Numbered as their descriptors are. */
enum {
    STREAM_STDOUT = 1,
    STREAM_STDERR = 2,
};

static inline const char *stream_name(int64_t stream)
{
    return stream == STREAM_STDOUT ? "stdout" : "stderr";
}

/* Begins the refusal to start a service that is running. */
#define ALREADY_STARTED "already_started"
