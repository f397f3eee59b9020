/* The words that the protocol, the rules and the database share. */
#pragma once
#include "base/bytes.h"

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
