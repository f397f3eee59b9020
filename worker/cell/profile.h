/* What every cell of one zygote is given: its limits, its network and its folders. cell/main.c
 * fills the profile in from reflex-cell's arguments, and the other modules of reflex-cell read it.
 * worker/channel.h shows how the processes of reflex-cell fit together. */
#pragma once
#include "base/bytes.h"
#include "base/fault.h"
#include "worker/channel.h"

/* Paths inside a cell. The first holds the fleet's own Python, and only a box has the last. */
#define SUPPORT_FOLDER "/fleet"
#define MEMORY_FOLDER "/memory"
#define RUNTIME_FOLDER "/runtime"
#define BINARIES_FOLDER "/usr/bin"
#define HOME_FOLDER "/home/user"
/* The id of the only user and the only group inside a cell. */
#define CELL_ID 1000
/* The job process's id inside its cell, where init is 1. */
#define JOB_PID 2

typedef struct {
    int control_fd;
    int64_t files_mb, file_mb; /* The limits on all files together, and on any one file. */
    int64_t processes_max;
    network_t network;
    const char *memory_folder, *runtime_folder, *binaries; /* Paths on the host, or NULL. */
    /* Folders of programs for a repository's cell or a box, which may start any program; or NULL.
     */
    const char *toolchains;
    /* The worker's folder on the host, for a repository's cell (overlay.h); or NULL. */
    const char *disk_folder;
    bool is_resident; /* The cell holds a box or a service. */
    bool is_sampled;  /* No cgroup limits the cell's memory, so init samples it. */
    int landlock_abi;
    int listener_fd;      /* The seccomp listener of intercept.h, or -1. */
    int64_t socket_bytes; /* The most that a socket's buffers can hold. */
} cell_profile_t;

static inline bool profile_is_box(const cell_profile_t *profile)
{
    return profile->is_resident && profile->toolchains;
}
