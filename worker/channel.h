/* What a slot says to its zygote and its cells. Both ends are from one build.
 *
 *     reflex-worker        unprivileged; has no way into the database
 *       slot thread ─────────────── control socket ──┬──────────────┐   channel, stdout, stderr
 *         launcher         waits for the zygote      │              │             │
 *           zygote         PID 1 of its namespaces; never sees a job's bytes      │
 *             init         PID 1 of a cell; times, measures, kills ─┘             │
 *               job process   PID 2: the reflex, with no capabilities ───────────────┘
 *
 * For boxes and services, one zygote serves many cells at once. Each is split off with a control
 * socket, a user namespace and a cgroup of its own, and its job process is an agent that stays.
 *
 * The control socket is trusted: the job process closes it before any of its job runs. All that
 * comes over the channel is hostile. */
#pragma once
#include "base/bytes.h"

typedef enum {
    CONTROL_READY,  /* from a new job process, with its descriptors */
    CONTROL_START,  /* to init: the clock starts */
    CONTROL_LATE,   /* to init: the job was sent only at `started_us`, so the clock starts then */
    CONTROL_KILL,   /* to init */
    CONTROL_FAILED, /* from a job process that could not take up its job */
    CONTROL_ENDED,  /* from init: every process of the cell is dead */
    CONTROL_SPLIT,  /* to a zygote of residents, with a control socket and a way into a cgroup */
    CONTROL_BUSY,   /* to a resident's init: work has come, so look at its memory often again */
    CONTROL_SAMPLE, /* to a resident's init, and back with what is in use now */
} control_kind_t;

/* The descriptors of CONTROL_READY. */
enum {
    CELL_SANDBOX,
    CELL_STDOUT,
    CELL_STDERR,
    CELL_CHANNEL,
    CELL_TAP, /* only with the network; or else -1, and not sent */
    CELL_FD_COUNT,
};

typedef enum {
    ENDING_BY_ITSELF,
    ENDING_TIMEOUT,
    ENDING_MEMORY,
    ENDING_KILLED,
    /* These are the host's fault. */
    ENDING_KILLED_OUTSIDE, /* by a SIGKILL that nothing in the cell sent */
    ENDING_STARVED,        /* it waited for a core until its deadline */
} ending_t;

typedef struct {
    control_kind_t kind;
    int landlock_abi; /* READY; 0 for none */

    int64_t started_us;       /* START; init may get to read it only once the job has ended */
    int64_t timeout_ms;       /* START */
    int64_t memory_bytes_max; /* START; 0 when a cgroup sees to it */
    int64_t given_bytes;      /* START; how much of its files the job came with */

    int64_t files_mb; /* SPLIT */

    ending_t ending; /* ENDED, as is the rest */
    int wait_status;
    int64_t wall_us, cpu_us, memory_peak_bytes;
    int64_t core_wait_us;    /* see worker/core_wait.h */
    bool host_lacked_memory; /* the slot's finding: the kernel killed a process of the worker's */
} control_t;

/* `fds` has CELL_FD_COUNT entries, with any -1 last; or is NULL. Receiving returns -EPIPE at the
 * end. */
int control_send(int fd, const control_t *control, const int *fds);
int control_receive(int fd, control_t *ret_control, int *ret_fds);

/* The channel, in a cell. Above the numbers that a program gets or picks for itself, and below
 * where the kernel would grow the table of descriptors. */
#define CHANNEL_FD 63

/* The channel carries frames: a header, then `size` bytes. */
typedef enum {
    /* To the job process, all inside one FRAME_JOB. */
    FRAME_JOB,
    FRAME_ENTRY, /* ENTRY_FUNCTION, ENTRY_SCRIPT, or one of our modules whose run() is the job */
    FRAME_NAME,
    FRAME_SOURCE,
    FRAME_INPUTS,
    FRAME_ENVIRONMENT, /* its name; its files are in ENVIRONMENT_FOLDER */
    /* Bytecode, either way. From the job process it counts only as the first frame, which is
     * written before any of the reflex has run. */
    FRAME_CODE,
    /* From the job process. */
    FRAME_WARNING,
    FRAME_OUTPUT,
    FRAME_ERROR_TYPE,
    FRAME_ERROR_MESSAGE,
    FRAME_TRACEBACK,
    FRAME_OUTCOME, /* the last */
    /* For the model. The slot replies to each question with one of the other two. */
    FRAME_QUESTION,
    FRAME_ANSWER,
    FRAME_NO_ANSWER, /* why not */
    /* Part of a job. Who answers llm(): MODEL_BY_WORKER or MODEL_SIMULATED; if absent, nobody. */
    FRAME_MODEL,
    /* With a resident's agent; reflex_cell/resident/agent.py has their forms. */
    FRAME_CALL,
    FRAME_REPLY,
    FRAME_STANDING,
    FRAME_KIND_COUNT,
} frame_kind_t;

#define MODEL_BY_WORKER "worker"
#define MODEL_SIMULATED "simulated"

/* Where the job's source is, which the job cannot write to. */
#define SOURCE_FOLDER "/reflex"
#define ENVIRONMENT_FOLDER SOURCE_FOLDER "/environment"

/* A job on a repository finds the repository's tar stream under this name in /sandbox. */
#define TARBALL_FILE "tarball"

/* A networked cell's own address, and the one at which it finds its gateway and name server. */
#define CELL_ADDRESS "169.254.77.2"
#define CELL_GATEWAY "169.254.77.1"
#define CELL_NETMASK "255.255.255.252"

/* reflex-cell's arguments. */
enum {
    ARGUMENT_FILES_MB = 1,
    ARGUMENT_FILE_MB, /* for any one file */
    ARGUMENT_PROCESSES_MAX,
    ARGUMENT_NETWORK, /* a network_t */
    ARGUMENT_SPLITS,  /* 1 for a zygote of residents */
    ARGUMENT_SAMPLED, /* 1 if no cgroup limits its cells' memory */
    ARGUMENT_MODULES,
    ARGUMENT_MEMORY_FOLDER, /* these may be empty */
    ARGUMENT_RUNTIME_FOLDER,
    ARGUMENT_BINARIES,   /* paths, separated by colons */
    ARGUMENT_TOOLCHAINS, /* folders, likewise */
    ARGUMENT_COUNT,
};

/* All but the first give each cell a network namespace of its own. */
typedef enum {
    NETWORK_NONE,
    NETWORK_LOOPBACK,
    NETWORK_EXTERNAL,
} network_t;

#define ENTRY_FUNCTION "function"
#define ENTRY_SCRIPT "script"
#define CODE_BYTES_MAX (16 * MIB)
#define QUESTION_BYTES_MAX MIB

typedef struct {
    uint32_t kind;
    uint32_t size;
} frame_header_t;

/* Adds nothing for absent bytes. */
void frame_add(buffer_t *out, frame_kind_t kind, bytes_t body);
/* Takes a whole frame off the front. False if there is not one yet; `ret_header` is then filled if
 * at least that much has come, and zeroed if not. */
bool frame_take(bytes_t *rest, frame_header_t *ret_header, bytes_t *ret_body);
