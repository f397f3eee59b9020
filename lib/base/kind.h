/* The kinds of job, and what sets each apart. base/kinds.def is the table. The broker reads it to
 * admit a job, a worker to build the job's cell, and a flow to decode the job's report. */
#pragma once
#include "base/bytes.h"

typedef enum {
    KIND_NONE, /* a name that this release does not know */
#define KIND(identifier, ...) KIND_##identifier,
#include "base/kinds.def"
#undef KIND
    KIND_COUNT,
} kind_t;

/* Kinds that come in quick succession share a zygote, which has imported all their modules. */
typedef enum {
    ZYGOTE_OF_ITS_OWN,
    ZYGOTE_OF_READERS,
    ZYGOTE_OF_REPOSITORIES,
} zygote_group_t;

typedef struct {
    const char *name;
    /* The job is a call of run() in this module of worker/python/. NULL runs the reflex itself. */
    const char *module;
    const char *preload; /* More modules for its zygote to import, separated by spaces; or NULL. */
    /* The files in this folder of /sandbox are stored with the result. NULL keeps none. */
    const char *kept_folder;
    zygote_group_t zygote;
    bool executes;   /* It runs a user's code. The other kinds only read it. */
    bool runs_tests; /* Its report opens with whether the tests `passed`. */
    /* It works on a repository and has no reflex. Its cell has the toolchains and loopback. */
    bool in_repository;
    /* It holds a task's hidden tests. Its flow is not told its error or its warnings, and it is in
     * no list or figure that a bot may read. */
    bool is_hidden;
    /* It reaches nothing outside its cell, whatever its version has been allowed. */
    bool is_sealed;
    bool reads_memory;    /* Its cell has the main memory, so it must run nothing of a user's. */
    bool has_loopback;    /* Its cell has a loopback interface, for tests that start a server. */
    bool warms_promotion; /* A slot that gets it starts the zygotes of a promotion's other jobs. */
} kind_traits_t;

extern const kind_traits_t kinds[KIND_COUNT];

kind_t kind_parse(bytes_t name);

/* Adds the modules that this kind's zygote imports to a list that is separated by spaces. */
void kind_add_preloads(const kind_traits_t *kind, buffer_t *modules);
