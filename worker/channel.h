/* The messages between a slot and its zygote and cells. reflex-worker and reflex-cell both include
 * this header, and always come from one build. These are their processes, each started by the one
 * above it:
 *
 *     reflex-worker        unprivileged; has no way into the database
 *       slot thread ─────────────── control socket ──┬──────────────┐   channel, stdout, stderr
 *         launcher         waits for the zygote      │              │             │
 *           zygote         PID 1 of its namespaces; never sees a job's bytes      │
 *             init         PID 1 of a cell; times, measures, kills ─┘             │
 *               job process  PID 2: the reflex, with no capabilities ─────────────┘
 *
 * For boxes and services, one zygote serves many cells at once. Each is split off with a control
 * socket, a user namespace and a cgroup of its own, and its job process is an agent that stays.
 *
 * The control socket is trusted: the job process closes it before any of its job runs. All that
 * comes over the channel is hostile. */
#pragma once
#include "base/bytes.h"

/* The folders of a worker's disk (disk/work_folder.h) that init makes a cell's overlay from. */
#define DISK_JOBS "jobs"
#define DISK_KEPT "kept"
#define DISK_ID "%016" PRIx64
#define DISK_FILES "files"
#define DISK_UPPER "upper"
#define DISK_WORK "work"
#define DISK_TMP "tmp"

/* The ids of those folders. The first is in DISK_JOBS. The rest are in DISK_KEPT, and may be 0. */
typedef struct {
    uint64_t job;
    uint64_t tree_changes, tree, caches, layer;
} overlay_t;

typedef enum {
    CONTROL_MOUNT,  /* To the init of a cell on disk, which forks its job process only then. */
    CONTROL_READY,  /* A new job process sends this, with its descriptors. */
    CONTROL_START,  /* To init: start the clock. */
    CONTROL_LATE,   /* To init: the job was sent only at `started_us`, so count from then. */
    CONTROL_KILL,   /* To init: end the cell. */
    CONTROL_FAILED, /* From a job process that could not take up its job. */
    CONTROL_ENDED,  /* From init: every process of the cell is dead. */
    /* To a zygote of residents: fork a cell. It comes with a control socket and a way into a
     * cgroup. */
    CONTROL_SPLIT,
    /* To a resident's init: work has come, so sample its memory often again. */
    CONTROL_BUSY,
    CONTROL_SAMPLE, /* To a resident's init, which replies with what is in use now. */
} control_kind_t;

/* The descriptors of CONTROL_READY. */
enum {
    CELL_SANDBOX,
    CELL_STDOUT,
    CELL_STDERR,
    CELL_CHANNEL,
    /* An unused TCP socket of the cell's network namespace, on which a proxy can listen. It is -1
     * for NETWORK_NONE. */
    CELL_SOCKET,
    CELL_TAP, /* Only a cell with the network sends this; otherwise it is -1. */
    CELL_FD_COUNT,
};

typedef enum {
    ENDING_BY_ITSELF,
    ENDING_TIMEOUT,
    ENDING_MEMORY,
    ENDING_KILLED,
    /* The next two endings are the host's fault, and not the job's. */
    ENDING_KILLED_OUTSIDE, /* It died of a SIGKILL that nothing in the cell sent. */
    ENDING_STARVED,        /* It was still waiting for a core at its deadline. */
} ending_t;

/* A message on the control socket. Each member's comment names the kind of message that uses it. */
typedef struct {
    control_kind_t kind;
    int landlock_abi; /* READY: 0 if there is no Landlock. */

    int64_t started_us;       /* START: init may get to read this only once the job has ended. */
    int64_t timeout_ms;       /* START */
    int64_t memory_bytes_max; /* START: 0 when a cgroup enforces the limit. */
    int64_t given_bytes;      /* START: the size of the files that the job came with. */

    int64_t files_mb;  /* SPLIT */
    overlay_t overlay; /* MOUNT */

    ending_t ending; /* ENDED, as are the members below. */
    int wait_status;
    int64_t wall_us, cpu_us, memory_peak_bytes;
    int64_t core_wait_us; /* see worker/core_wait.h */
    /* The slot sets this if the kernel killed one of the worker's processes for memory. */
    bool host_lacked_memory;
} control_t;

/* `fds` is NULL, or has CELL_FD_COUNT entries with any -1 last. control_receive() returns -EPIPE
 * when the other end has closed. */
int control_send(int fd, const control_t *control, const int *fds);
int control_receive(int fd, control_t *ret_control, int *ret_fds);

/* The channel's descriptor inside a cell. It is above the numbers that a program gets or picks for
 * itself, and below the number at which the kernel would grow the table of descriptors. */
#define CHANNEL_FD 63

/* The channel carries frames: a header, then `size` bytes. */
typedef enum {
    /* The slot sends these to the job process, all inside one FRAME_JOB. */
    FRAME_JOB,
    FRAME_ENTRY, /* ENTRY_FUNCTION, ENTRY_SCRIPT, or one of our modules whose run() is the job */
    FRAME_NAME,
    FRAME_SOURCE,
    FRAME_INPUTS,
    /* The name of the run's --env, whose files are in ENVIRONMENT_FOLDER. */
    FRAME_ENVIRONMENT,
    /* Bytecode travels both ways. From the job process it counts only as the first frame, which is
     * written before any of the reflex has run. */
    FRAME_CODE,
    /* The job process sends these, and FRAME_OUTCOME last. */
    FRAME_WARNING,
    FRAME_OUTPUT,
    FRAME_ERROR_TYPE,
    FRAME_ERROR_MESSAGE,
    FRAME_TRACEBACK,
    FRAME_OUTCOME,
    /* These carry llm(). The slot replies to each question with one of the other two. */
    FRAME_QUESTION,
    FRAME_ANSWER,
    FRAME_NO_ANSWER, /* Its body says why there is no answer. */
    /* This is part of a job, and says who answers llm(): MODEL_BY_WORKER or MODEL_SIMULATED. If it
     * is absent, nobody does. */
    FRAME_MODEL,
    /* This is part of the job of a reflex that declares secrets or hosts. reflex_cell/grants.py
     * describes its body. */
    FRAME_GRANTS,
    /* These pass between the worker and a resident's agent. reflex_cell/resident/agent.py describes
     * their bodies. */
    FRAME_CALL,
    FRAME_REPLY,
    FRAME_STANDING,
    /* This is part of a job whose source declares files. It has a line with the path of each, which
     * is in SOURCE_FOLDER. */
    FRAME_FILES,
    FRAME_KIND_COUNT,
} frame_kind_t;

#define MODEL_BY_WORKER "worker"
#define MODEL_SIMULATED "simulated"

/* Where the job's source is, which the job cannot write to. */
#define SOURCE_FOLDER "/reflex"
#define ENVIRONMENT_FOLDER SOURCE_FOLDER "/environment"
/* reflex_cell/grants.py writes the certificate of a reflex's proxy here. */
#define PROXY_CERTIFICATE "/tmp/.proxy.pem"
/* In a cell with toolchains, the files here stand in for those of /proc (cell/machine.h). */
#define OWN_PROC_FOLDER SOURCE_FOLDER "/.proc"
#define MEMINFO_FILE OWN_PROC_FOLDER "/meminfo"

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
    ARGUMENT_MEMORY_FOLDER, /* This and the following may be empty. */
    ARGUMENT_RUNTIME_FOLDER,
    ARGUMENT_DISK_FOLDER, /* the worker's folder, if the cells work on disk */
    ARGUMENT_BINARIES,    /* paths, separated by colons */
    ARGUMENT_TOOLCHAINS,  /* folders, likewise */
    ARGUMENT_COUNT,
};

/* With this as its first argument, reflex-cell starts a program instead (cell/owner.h). */
#define AS_OWNER_OPTION "--as-owner"

/* Each value but NETWORK_NONE gives every cell a network namespace of its own. */
typedef enum {
    NETWORK_NONE,
    NETWORK_LOOPBACK,
    NETWORK_EXTERNAL,
} network_t;

#define ENTRY_FUNCTION "function"
#define ENTRY_SCRIPT "script"
#define ENTRY_EVIDENCE "reflex_cell.evidence.reflex_job"
#define CODE_BYTES_MAX (16 * MIB)
#define QUESTION_BYTES_MAX MIB

typedef struct {
    uint32_t kind;
    uint32_t size;
} frame_header_t;

/* Appends a frame to `out`. If `body` is absent, it appends nothing. */
void frame_add(buffer_t *out, frame_kind_t kind, bytes_t body);
/* Takes a whole frame off the front of `rest`, or returns false if there is none yet. In that case
 * `ret_header` is filled if the header has come, and zeroed if not. */
bool frame_take(bytes_t *rest, frame_header_t *ret_header, bytes_t *ret_body);
