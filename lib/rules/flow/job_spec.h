/* What to run. Every job but those that a user submits as runs is queued from one of these, by
 * job_queue() in store/job.h. A spec only asks: admission decides what the job gets.
 *
 * `inputs` and `files` are JSON text of any length, or a payload (base/payload.h) of such text. */
#pragma once
#include "base/kind.h"

/* A job in a repository finds its other files in this folder. */
#define GIVEN_FOLDER "given/"

/* What is put into the job's cell. */
typedef struct {
    int64_t reflex_id, source_id; /* The reflex that it runs or reads, if it has one. */
    bytes_t tarball;              /* The payload of the repository that it works in, if any. */
    bytes_t files;                /* A manifest of other files (base/tree.h). */
    bytes_t environment;          /* The name of a sandbox environment. */
    bytes_t environment_files;    /* The payload of that environment's manifest. */
} mounts_t;

/* What a job in a repository asks for. A reflex's own file declares what the reflex asks for. */
typedef struct {
    bytes_t packages;  /* A requirement on each line. */
    bytes_t variables; /* A JSON object for the environment. It is erased when the job ends. */
    bytes_t setup;     /* What its layer is made from, as plan_setup_field() writes it. */
    bytes_t hosts;     /* The names that its tests may reach, separated by spaces. */
} wants_t;

/* A limit of 0 leaves the choice to admission. */
typedef struct {
    int64_t timeout_ms, memory_mb, processes_max;
} job_limits_t;

/* Which bot may read a job or a flow. Operators and admins may read all of them. */
typedef struct {
    enum {
        AUDIENCE_OWNER,     /* The token that asked for it. */
        AUDIENCE_BOT,       /* The token that is named `bot`, whoever asked for it. */
        AUDIENCE_OPERATORS, /* No bot, not even the one that asked for it. */
    } kind;
    bytes_t bot;
} audience_t;

typedef enum {
    CACHE_NEVER,
    CACHE_USE,   /* An equal job of the same token stands in for this one, if there is one. */
    CACHE_RENEW, /* This job runs, and takes the place of that equal job from now on. */
} cache_mode_t;

typedef struct {
    kind_t kind;
    mounts_t mounts;
    wants_t wants;
    job_limits_t limits;
    bytes_t inputs;
    audience_t audience;
    cache_mode_t cache;
    int64_t cache_variant; /* It tells apart jobs that are equal but must each run, as reruns. */
} job_spec_t;
